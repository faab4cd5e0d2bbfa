"""Logins, one-off statements and the two ways of installing."""

import shutil
import uuid
from typing import Any, NamedTuple

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from pg_extension.installer import extension_files, install


class Login(NamedTuple):
    name: str
    url: str


def run(url: str, statement: str, *parameters: object) -> list[tuple[Any, ...]]:
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement, parameters or None)
        return cursor.fetchall() if cursor.description else []


def new_login(database: str, options: str = "") -> Login:
    name = f"role_{uuid.uuid4().hex[:12]}"
    run(database, f"CREATE ROLE {name} LOGIN PASSWORD 'secret' {options}")
    return Login(name, make_conninfo(database, user=name, password="secret"))


def new_owner(database: str) -> Login:
    """Set up as a managed service does: the owner is no superuser, and pgvector has a schema of its own."""
    owner = new_login(database)
    run(database, f"ALTER DATABASE {conninfo_to_dict(database)['dbname']} OWNER TO {owner.name}")
    run(database, 'CREATE SCHEMA "Ext ensions"; CREATE EXTENSION vector SCHEMA "Ext ensions"')
    run(database, f'GRANT USAGE ON SCHEMA "Ext ensions" TO {owner.name}')
    return owner


def create_extension(database: str) -> None:
    [(share,)] = run(database, "SELECT setting FROM pg_config WHERE name = 'SHAREDIR'")
    for file in extension_files():
        shutil.copy(file, f"{share}/extension")
    run(database, "CREATE EXTENSION pgask CASCADE")


WAYS = {"installer": install, "extension": create_extension}
