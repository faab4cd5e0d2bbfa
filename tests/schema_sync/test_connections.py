from contextlib import closing

import pytest
from psycopg.conninfo import make_conninfo

from schema_sync.connections import Database
from schema_sync.errors import IndexUnavailableError

LIBPQ_ONLY = "?connect_timeout=5&keepalives=1&channel_binding=prefer&sslmode=prefer&application_name=other"
OPTIONS = "&options=-c%20search_path%3Dpublic%20-c%20work_mem%3D5MB"


async def fetch(pool, sql):
    async with pool.connection() as connection:
        return await connection.fetchval(sql)


@pytest.mark.parametrize("spell", [str, make_conninfo])
async def test_pool_takes_what_libpq_takes_and_pins_the_session(database, spell):
    with closing(Database(spell(database + LIBPQ_ONLY + OPTIONS), 1)) as pool:
        shown = [await fetch(pool, f"SHOW {name}") for name in ("application_name", "search_path", "work_mem")]
    assert shown == ["pgask", "pg_catalog, pg_temp", "5MB"]


async def test_pool_connects_on_first_use():
    with closing(Database("postgresql://127.0.0.1:1/db", 1)) as pool, pytest.raises(IndexUnavailableError):
        await fetch(pool, "SELECT 1")


async def test_release_sends_no_reset(database):
    with closing(Database(database, 1)) as pool:
        await fetch(pool, "SET work_mem = '7MB'")
        assert await fetch(pool, "SHOW work_mem") == "7MB"
