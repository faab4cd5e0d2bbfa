"""Where the local model's weights come from: Hugging Face, or a path that the user names."""

import hashlib
import re
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path

from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url
from huggingface_hub.errors import HfHubHTTPError

from pgask.embedded.errors import EmbeddedError

_REFUSALS = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND)
_OTHER_SOURCES = "set PGASK_MODEL_DIR to weights on this machine, or PGASK_MODEL_URL to an endpoint."


@dataclass(frozen=True)
class HubModel:
    name: str
    repository: str
    files: tuple[str, ...]


# Best first. Both were trained on the ChatML prompt format.
DEFAULT_MODELS = (
    HubModel(
        "qwen2.5-coder-1.5b-instruct",
        "Qwen/Qwen2.5-Coder-1.5B-Instruct-GGUF",
        ("qwen2.5-coder-1.5b-instruct-q4_k_m.gguf",),
    ),
    HubModel(
        "smollm2-1.7b-instruct",
        "HuggingFaceTB/SmolLM2-1.7B-Instruct",
        (
            "config.json",
            "generation_config.json",
            "special_tokens_map.json",
            "tokenizer.json",
            "tokenizer_config.json",
            "model.safetensors",
        ),
    ),
)


def first_served() -> HubModel:
    """Only a refusal moves on to the next model: a passing outage must not settle on the weaker one for good."""
    for model in DEFAULT_MODELS:
        try:
            get_hf_file_metadata(hf_hub_url(model.repository, model.files[-1]))
        except Exception as error:  # The errors of the hub's HTTP client share no base class with its own.
            if not (isinstance(error, HfHubHTTPError) and error.response.status_code in _REFUSALS):
                raise _download_failure(model, error) from error
        else:
            return model
    raise EmbeddedError(
        "cannot download the local model: Hugging Face serves none of the defaults",
        detail=f"It refused {' and '.join(model.repository for model in DEFAULT_MODELS)}.",
        hint=f"Check HF_TOKEN and HF_ENDPOINT, or {_OTHER_SOURCES}",
    )


def download(model: HubModel, folder: Path) -> list[Path]:
    """Fetch the model's files into `folder`, keeping those that an earlier try completed."""
    for leftover in folder.rglob("*.incomplete"):
        leftover.unlink()
    try:
        return [Path(hf_hub_download(model.repository, file, local_dir=folder)) for file in model.files]
    except Exception as error:
        raise _download_failure(model, error) from error


def _download_failure(model: HubModel, error: Exception) -> EmbeddedError:
    return EmbeddedError(
        f'could not download model "{model.repository}" from Hugging Face',
        detail=str(error).strip() or type(error).__name__,
        hint=f"Check the network connection and the free disk space, or {_OTHER_SOURCES}",
    )


def user_files(path: Path) -> list[Path]:
    """The files that make up the model at `path`."""
    if path.is_file() and path.suffix == ".gguf":
        return [path]
    gguf, tensors = sorted(path.glob("*.gguf")), sorted(path.glob("*.safetensors"))
    if len(gguf) == 1:
        return gguf
    if tensors and (path / "config.json").exists():
        return [*sorted(path.glob("*.json")), *path.glob("tokenizer.model"), *tensors]
    reason = "it holds several GGUF files" if gguf else "it holds no model" if path.exists() else "it does not exist"
    raise EmbeddedError(
        f'cannot use weights "{path}": {reason}',
        hint="Set PGASK_MODEL_DIR to one .gguf file, or to a folder with config.json and .safetensors files.",
    )


def user_name(files: list[Path]) -> str:
    """A name that the user will recognise and Ollama will accept."""
    source = files[0].stem if files[0].suffix == ".gguf" else files[0].parent.name
    return re.sub(r"[^a-z0-9.]+", "-", source.lower())[:60].strip("-.") or "local"


def fingerprint(files: list[Path]) -> str:
    """Changes when the weights do, without reading gigabytes at every start."""
    facts = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:12]
