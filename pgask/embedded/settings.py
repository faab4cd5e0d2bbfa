"""Settings of the embedded PostgreSQL and the local model."""

import os
from pathlib import Path

from pydantic import BaseModel, Field


def default_home() -> Path:
    # PostgreSQL refuses to run as root, and the user that it runs as instead cannot enter root's home.
    if os.geteuid() == 0:
        return Path("/var/cache/pgask")
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "pgask"


class EmbeddedSettings(BaseModel):
    home: Path = Field(
        default_factory=default_home,
        description="Folder for the embedded PostgreSQL, the local model and the demo's data. "
        "Default: ~/.cache/pgask, or /var/cache/pgask for root.",
    )
    model_dir: Path | None = Field(
        default=None,
        description="Weights for the local model: a GGUF file, or a folder with one GGUF file or with safetensors. "
        "Default: fetched from Hugging Face.",
    )
