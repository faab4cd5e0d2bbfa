"""All settings, composed from those that each package declares."""

import json
from typing import Annotated, Self

import psycopg
from psycopg.conninfo import conninfo_to_dict
from pydantic import AliasChoices, Field, HttpUrl, SecretStr, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from ask_engine.settings import EngineSettings, ModelSettings
from pgask.embedded.settings import EmbeddedSettings
from pgask.logs import LogSettings
from proxy.settings import ProxySettings
from schema_sync.settings import IndexSettings


class Settings(
    BaseSettings, LogSettings, EmbeddedSettings, IndexSettings, EngineSettings, ModelSettings, ProxySettings
):
    """Each comes from a flag, else from PGASK_<NAME>, else from .env."""

    model_config = SettingsConfigDict(
        env_prefix="PGASK_", env_file=".env", env_file_encoding="utf-8-sig", env_ignore_empty=True, extra="ignore"
    )

    database: Annotated[list[str], NoDecode] = Field(
        default_factory=list,
        description="URL of the service login, once for each database that answers ASK. "
        "In the environment, write several as a JSON list.",
    )
    api_key: SecretStr | None = Field(
        default=None,
        validation_alias=AliasChoices("PGASK_API_KEY", "OPENAI_API_KEY"),
        description="Key for the model and embedding endpoints; OPENAI_API_KEY if unset. It has no flag.",
    )

    @field_validator("database", mode="before")
    @classmethod
    def _one_or_several(cls, value: object) -> object:
        if isinstance(value, str):
            return json.loads(value) if value.startswith("[") else [value]
        return value

    @field_validator("database")
    @classmethod
    def _readable(cls, urls: list[str]) -> list[str]:
        names = [database_name(url) for url in urls]
        if len(set(names)) < len(names):
            raise ValueError("a database is given twice")
        return urls

    @field_validator("model_url", "embedding_url")
    @classmethod
    def _http(cls, url: str | None) -> str | None:
        if url:
            HttpUrl(url)
        return url

    @model_validator(mode="after")
    def _suit_the_local_model(self) -> Self:
        # The first ASK may wait for downloads, and a small CPU takes a minute over a prompt.
        # A small model that writes a long reply is repeating itself, and its plans seldom work out.
        for name, value in {"deadline": 600, "reply_tokens": 320, "auto_views": "off"}.items():
            if not self.model_url and name not in self.model_fields_set:
                setattr(self, name, value)
        return self

    @property
    def key(self) -> str | None:
        return self.api_key.get_secret_value() if self.api_key else None


def database_name(url: str) -> str:
    try:
        given = conninfo_to_dict(url)
    except psycopg.ProgrammingError:  # libpq's message quotes the password.
        raise ValueError("write it as postgresql://user:password@host:port/database") from None
    if not (name := given.get("dbname") or given.get("user")):
        raise ValueError("the URL names no database")
    return str(name)
