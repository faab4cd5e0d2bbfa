"""All settings, composed from those that each package declares."""

import json
import os
from collections.abc import Mapping
from typing import Annotated, Any, Self

import psycopg
import structlog
from dotenv import dotenv_values
from psycopg.conninfo import conninfo_to_dict
from pydantic import (
    AliasChoices,
    Field,
    HttpUrl,
    PrivateAttr,
    SecretStr,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from ask_engine.settings import EngineSettings, ModelSettings
from pgask.embedded.settings import EmbeddedSettings
from pgask.logs import LogSettings
from pgask.monitoring.settings import MonitorSettings
from proxy.settings import ProxySettings
from schema_sync.settings import IndexSettings


class SettingsError(Exception):
    """The message names the setting, and never its value."""


class Settings(
    BaseSettings,
    LogSettings,
    MonitorSettings,
    EmbeddedSettings,
    IndexSettings,
    EngineSettings,
    ModelSettings,
    ProxySettings,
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

    _flags: Mapping[str, Any] = PrivateAttr(default_factory=dict)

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

    @model_validator(mode="after")
    def _one_state(self) -> Self:
        if self.state_database and len(self.database) > 1:
            raise ValueError("state_database holds the state of one database, and several are given")
        return self

    @property
    def flags(self) -> Mapping[str, Any]:
        """What the command line said, which a reload keeps."""
        return self._flags

    @property
    def key(self) -> str | None:
        return self.api_key.get_secret_value() if self.api_key else None


def env_file() -> str:
    return os.environ.get("PGASK_ENV_FILE") or ".env"


def warn_of_unrecognized_variables() -> None:
    """A limit whose name is misspelled would be no limit."""
    known = {f"PGASK_{name.upper()}" for name in (*Settings.model_fields, "env_file")}
    given = (name.upper() for name in (*os.environ, *dotenv_values(env_file(), encoding="utf-8-sig")))
    if names := sorted({name for name in given if name.startswith("PGASK_")} - known):
        structlog.get_logger().warning("these variables name no setting", variables=names)


def load_settings(flags: Mapping[str, Any]) -> Settings:
    try:
        settings = Settings(_env_file=env_file(), **flags)
    except ValidationError as error:
        problem = error.errors()[0]  # Its text would quote the value, which can be a secret.
        name, reason = "".join(map(str, problem["loc"][:1])), problem["msg"].removeprefix("Value error, ")
        named = f"invalid value for --{name.replace('_', '-')} (PGASK_{name.upper()}): " if name else ""
        raise SettingsError(named + reason) from None
    except (UnicodeError, OSError) as error:
        raise SettingsError(f"could not read .env, which must be UTF-8 text: {error}") from None
    settings._flags = flags
    return settings


def database_name(url: str) -> str:
    try:
        given = conninfo_to_dict(url)
    except psycopg.ProgrammingError:  # libpq's message quotes the password.
        raise ValueError("write it as postgresql://user:password@host:port/database") from None
    if not (name := given.get("dbname") or given.get("user")):
        raise ValueError("the URL names no database")
    return str(name)
