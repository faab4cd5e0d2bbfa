"""Run the extension's script over a connection, for servers to which its files cannot be copied."""

from dataclasses import dataclass
from pathlib import Path

import psycopg
from psycopg.rows import TupleRow

VERSION = "0.1"

_CONTROL = Path(__file__).with_name("pgask.control")
_SCRIPT = Path(__file__).with_name(f"pgask--{VERSION}.sql")
_REPEATABLE_STEPS = "-- Repeatable steps"
_INSTALL_LOCK = int.from_bytes(b"pgask:in")

_Connection = psycopg.Connection[TupleRow]


class InstallError(Exception):
    """Nothing was changed. The message names the fix."""


@dataclass(frozen=True)
class InstallReport:
    created: bool
    warnings: list[str]


def extension_files() -> list[Path]:
    """List what to copy into the server's extension folder for CREATE EXTENSION pgask."""
    return [_CONTROL, *sorted(_CONTROL.parent.glob("pgask--*.sql"))]


def install(url: str, service_role: str | None = None) -> InstallReport:
    """Create schema ask, or add what an earlier install had no right to, in one transaction."""
    try:
        connection = psycopg.connect(url, fallback_application_name="pgask", client_encoding="UTF8")
    except psycopg.ProgrammingError:
        # libpq's message quotes the URL, password included.
        raise InstallError("invalid database URL: write it as postgresql://user:password@host:port/database") from None
    except psycopg.OperationalError as error:
        raise InstallError(f"could not connect, check the URL and the server: {_first_line(error)}") from error
    try:
        with connection:
            return _install(connection, service_role)
    except psycopg.errors.InsufficientPrivilege as error:
        raise InstallError(
            f"cannot install pgask: {_first_line(error)}; connect as a superuser, or as the role that owns "
            'the database and schema "ask"'
        ) from error
    except psycopg.errors.ReadOnlySqlTransaction as error:
        raise InstallError("cannot install pgask over a read-only connection: connect to the primary") from error
    except psycopg.Error as error:
        raise InstallError(f"could not install pgask: {_first_line(error)}") from error


def _install(connection: _Connection, service_role: str | None) -> InstallReport:
    if connection.info.server_version < 15_00_00:
        raise InstallError("cannot install pgask on this server: upgrade it to PostgreSQL 15 or later")
    # An installer that waited for the lock must see what the one before it committed.
    connection.isolation_level = psycopg.IsolationLevel.READ_COMMITTED
    connection.execute("SET LOCAL search_path = pg_catalog, pg_temp; SET LOCAL client_min_messages = warning")
    connection.execute("SELECT pg_advisory_xact_lock(%s)", [_INSTALL_LOCK])

    script = _SCRIPT.read_text(encoding="utf-8").partition("\n")[2]  # The first line is for psql.
    created = not _is_installed(connection)
    if created:
        _create_pgvector(connection)
    else:
        script = script[script.index(_REPEATABLE_STEPS) :]

    warnings: list[str] = []
    connection.add_notice_handler(lambda notice: warnings.append(notice.message_primary or ""))
    connection.execute(script)
    if service_role is not None:
        _grant_service(connection, service_role)
    return InstallReport(created, warnings)


def _is_installed(connection: _Connection) -> bool:
    if not _finds(connection, "SELECT FROM pg_namespace WHERE nspname = 'ask'"):
        return False
    if _finds(connection, "SELECT WHERE to_regclass('ask.pinned') IS NULL OR to_regprocedure('ask.version()') IS NULL"):
        raise InstallError(
            'cannot install pgask: schema "ask" exists and is not pgask\'s; '
            "rename it with ALTER SCHEMA ask RENAME TO another_name"
        )
    [(version,)] = connection.execute("SELECT ask.version()")
    if version != VERSION:
        raise InstallError(
            f'cannot install version {VERSION} over version {version} of schema "ask": upgrade the pgask package'
        )
    return True


def _create_pgvector(connection: _Connection) -> None:
    if _finds(connection, "SELECT FROM pg_extension WHERE extname = 'vector'"):
        return
    if not _finds(connection, "SELECT FROM pg_available_extensions WHERE name = 'vector'"):
        raise InstallError(
            'cannot install pgask: extension "vector" is not available; install pgvector 0.5.1 or later on the server'
        )
    try:
        connection.execute("CREATE EXTENSION vector SCHEMA public")
    except (psycopg.errors.InsufficientPrivilege, psycopg.errors.InvalidSchemaName) as error:
        raise InstallError(
            f"cannot install pgask without pgvector: {_first_line(error)}; "
            "have a superuser run CREATE EXTENSION vector in this database"
        ) from error


def _grant_service(connection: _Connection, role: str) -> None:
    granted = connection.execute("SELECT ask.grant_service(oid) FROM pg_roles WHERE rolname = %s", [role])
    if granted.rowcount == 0:
        raise InstallError(
            f'cannot grant to the service login: role "{role}" does not exist; create it with CREATE ROLE'
        )


def _finds(connection: _Connection, query: str) -> bool:
    return connection.execute(query).rowcount > 0


def _first_line(error: psycopg.Error) -> str:
    return str(error).partition("\n")[0]
