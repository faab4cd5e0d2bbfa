"""The engine's settings, and the part of them that a connection may change."""

from collections.abc import Mapping
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from ask_engine.errors import INVALID_PARAMETER, AskError


class Options(BaseModel):
    """What `SET ask.<name>` can change for one connection or role."""

    max_retries: int = Field(3, ge=0, le=10, description="Further drafts to ask for after one fails.")
    pin: Literal["on", "strict", "off"] = Field(
        "on", description="Reuse a question's SQL. With strict, a pin that broke is an error, not a new guess."
    )
    hint: str = Field("", max_length=4000, description="Free text that is added to every question.")


class EngineSettings(Options):
    prompt_tokens: int = Field(1500, ge=300, description="Token budget of a question's first prompt.")
    allow_functions: str = Field(
        "", description="More functions that generated SQL may call: name or schema.name, parted by commas."
    )

    def options_for(self, chosen: Mapping[str, str]) -> Options:
        """Lay a connection's `ask.*` settings over ours."""
        values = {name: getattr(self, name) for name in Options.model_fields}
        values |= {name: value if name == "hint" else value.lower() for name, value in chosen.items()}
        try:
            options = Options.model_validate(values)
        except ValidationError as error:
            problem = error.errors()[0]
            raise AskError(
                f'invalid value for setting "ask.{problem["loc"][0]}"', INVALID_PARAMETER, detail=f"{problem['msg']}."
            ) from None
        if "max_retries" in self.model_fields_set:  # A number that the DBA chose is a limit.
            options.max_retries = min(options.max_retries, self.max_retries)
        return options


class ModelSettings(BaseModel):
    model_url: str | None = Field(
        None, description="Base URL of an OpenAI-compatible endpoint. Without it, the local model is used."
    )
    model: str | None = Field(None, description="Name of the model at that endpoint.")
