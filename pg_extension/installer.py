"""Run the extension's scripts over a connection, for servers to which its files cannot be copied.

A fresh install runs the first script and then each upgrade, as CREATE EXTENSION does, so it equals an upgraded one.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import psycopg
from psycopg import sql

from pg_extension.connecting import (
    PREAMBLE,
    Connection,
    InstallError,
    admin_transaction,
    finds,
    first_line,
    has_extension,
    installed_version,
)

__all__ = ["VERSION", "InstallError", "InstallReport", "extension_files", "install", "install_script"]

VERSION = "0.1"
FOLDER = Path(__file__).parent

_FIRST = "0.1"
_REPEATABLE_STEPS = "-- Repeatable steps"
_TRIGGERS, _AFTER_TRIGGERS = "-- Event triggers\n", "-- ask() without the proxy\n"
_ADD_PGVECTOR = "CREATE EXTENSION IF NOT EXISTS vector SCHEMA public;"
_NOTE_PGVECTOR = "INSERT INTO ask.facts (name, value) VALUES ('pgvector_installed_by', 'pgask');"
_DROP_TRIGGERS = "DROP EVENT TRIGGER IF EXISTS pgask_ddl;\nDROP EVENT TRIGGER IF EXISTS pgask_drop;"


@dataclass(frozen=True)
class InstallReport:
    created: bool
    warnings: list[str]
    upgraded_from: str | None = None


def extension_files() -> list[Path]:
    """List what to copy into the server's extension folder for CREATE EXTENSION pgask."""
    return [FOLDER / "pgask.control", *sorted(FOLDER.glob("pgask--*.sql"))]


def install(url: str, service_role: str | None = None, *, triggers: bool = True) -> InstallReport:
    """Create or upgrade schema ask, or add what an earlier install had no right to, in one transaction."""
    with admin_transaction(url, "install") as connection:
        version, warnings = installed_version(connection), list[str]()
        steps = list(_steps(connection, version, service_role, triggers))
        connection.add_notice_handler(lambda notice: warnings.append(notice.message_primary or ""))
        for step in steps:
            try:
                connection.execute(step)
            except (psycopg.errors.InsufficientPrivilege, psycopg.errors.InvalidSchemaName) as error:
                if step != _ADD_PGVECTOR:
                    raise
                raise InstallError(
                    f"cannot install pgask without pgvector: {first_line(error)}; "
                    "have a superuser run CREATE EXTENSION vector in this database"
                ) from error
    return InstallReport(version is None, warnings, version if version != VERSION else None)


def install_script(url: str | None, service_role: str | None = None, *, triggers: bool = True) -> str:
    """What `install` would run in that database, or in any that lacks pgask."""
    if url is None:
        steps = list(_steps(None, None, service_role, triggers))
    else:
        with admin_transaction(url, "install") as connection:
            steps = list(_steps(connection, installed_version(connection), service_role, triggers))
    return "\n\n".join(["BEGIN ISOLATION LEVEL READ COMMITTED;", PREAMBLE, *map(str.strip, steps), "COMMIT;"])


def _steps(connection: Connection | None, version: str | None, service: str | None, triggers: bool) -> Iterator[str]:
    adds_pgvector = version is None and connection is not None and _lacks_pgvector(connection)
    if adds_pgvector or connection is None:
        yield _ADD_PGVECTOR
    first, mark, repeatable = _read(FOLDER / f"pgask--{_FIRST}.sql").partition(_REPEATABLE_STEPS)
    upgrades = list(_upgrades(version or _FIRST))
    if version is None:
        yield first
    if upgrades and connection is not None and has_extension(connection, "pgask"):
        yield f"ALTER EXTENSION pgask UPDATE TO '{VERSION}';"
    else:
        yield from upgrades
    if not triggers:
        repeatable = repeatable[: repeatable.index(_TRIGGERS)] + repeatable[repeatable.index(_AFTER_TRIGGERS) :]
    yield mark + repeatable
    if version and not triggers:
        yield _DROP_TRIGGERS
    if adds_pgvector:
        yield _NOTE_PGVECTOR
    if service is not None:
        if connection is not None and not finds(connection, "SELECT FROM pg_roles WHERE rolname = %s", service):
            raise InstallError(
                f'cannot grant to the service login: role "{service}" does not exist; create it with CREATE ROLE'
            )
        yield sql.SQL("SELECT ask.grant_service(quote_ident({})::regrole);").format(service).as_string()


def _upgrades(version: str) -> Iterator[str]:
    scripts, reached = {path.stem.split("--")[1]: path for path in FOLDER.glob("pgask--*--*.sql")}, version
    while reached != VERSION:
        if not (script := scripts.pop(reached, None)):
            raise InstallError(
                f'cannot install version {VERSION} over version {version} of schema "ask": upgrade the pgask package'
            )
        yield _read(script)
        reached = script.stem.split("--")[2]


def _read(script: Path) -> str:
    return script.read_text(encoding="utf-8").partition("\n")[2]  # The first line is for psql.


def _lacks_pgvector(connection: Connection) -> bool:
    if has_extension(connection, "vector"):
        return False
    if not finds(connection, "SELECT FROM pg_available_extensions WHERE name = 'vector'"):
        raise InstallError(
            'cannot install pgask: extension "vector" is not available; install pgvector 0.5.1 or later on the server'
        )
    return True
