"""The one transaction in which schema ask is installed, upgraded or removed."""

from collections.abc import Iterator
from contextlib import contextmanager

import psycopg
from psycopg.rows import TupleRow

Connection = psycopg.Connection[TupleRow]

PREAMBLE = f"""SET LOCAL search_path = pg_catalog, pg_temp;
SET LOCAL client_min_messages = warning;
SELECT pg_advisory_xact_lock({int.from_bytes(b"pgask:in")});"""


class InstallError(Exception):
    """Nothing was changed. The message names the fix."""


@contextmanager
def admin_transaction(url: str, verb: str) -> Iterator[Connection]:
    try:
        connection = psycopg.connect(url, fallback_application_name="pgask", client_encoding="UTF8")
    except psycopg.ProgrammingError:
        # libpq's message quotes the URL, password included.
        raise InstallError("invalid database URL: write it as postgresql://user:password@host:port/database") from None
    except psycopg.OperationalError as error:
        raise InstallError(f"could not connect, check the URL and the server: {first_line(error)}") from error
    try:
        with connection:
            if connection.info.server_version < 15_00_00:
                raise InstallError(f"cannot {verb} pgask on this server: upgrade it to PostgreSQL 15 or later")
            # Whoever has waited for the lock must see what the one before has committed.
            connection.isolation_level = psycopg.IsolationLevel.READ_COMMITTED
            connection.execute(PREAMBLE)
            yield connection
    except psycopg.errors.InsufficientPrivilege as error:
        raise InstallError(
            f"cannot {verb} pgask: {first_line(error)}; connect as a superuser, or as the role that owns "
            'the database and schema "ask"'
        ) from error
    except psycopg.errors.ReadOnlySqlTransaction as error:
        raise InstallError(f"cannot {verb} pgask over a read-only connection: connect to the primary") from error
    except psycopg.Error as error:
        raise InstallError(f"could not {verb} pgask: {first_line(error)}") from error


def installed_version(connection: Connection) -> str | None:
    if not finds(connection, "SELECT FROM pg_namespace WHERE nspname = 'ask'"):
        return None
    if finds(connection, "SELECT WHERE to_regclass('ask.pinned') IS NULL OR to_regprocedure('ask.version()') IS NULL"):
        raise InstallError(
            'schema "ask" exists and is not pgask\'s: first rename it with ALTER SCHEMA ask RENAME TO another_name'
        )
    [(version,)] = connection.execute("SELECT ask.version()")
    return str(version)


def has_extension(connection: Connection, name: str) -> bool:
    return finds(connection, "SELECT FROM pg_extension WHERE extname = %s", name)


def finds(connection: Connection, query: str, *parameters: str) -> bool:
    return connection.execute(query, parameters or None).rowcount > 0


def first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]
