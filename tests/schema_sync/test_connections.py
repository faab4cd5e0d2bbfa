import pytest
from psycopg.conninfo import make_conninfo

from schema_sync.connections import open_pool

LIBPQ_ONLY = "?connect_timeout=5&keepalives=1&channel_binding=prefer&sslmode=prefer&application_name=other"
OPTIONS = "&options=-c%20search_path%3Dpublic%20-c%20work_mem%3D5MB"


@pytest.mark.parametrize("spell", [str, make_conninfo])
async def test_pool_takes_what_libpq_takes_and_pins_the_session(database, spell):
    async with await open_pool(spell(database + LIBPQ_ONLY + OPTIONS), 1) as pool:
        shown = [await pool.fetchval(f"SHOW {name}") for name in ("application_name", "search_path", "work_mem")]
    assert shown == ["pgask", "pg_catalog, pg_temp", "5MB"]


async def test_pool_connects_on_first_use():
    async with await open_pool("postgresql://127.0.0.1:1/db", 1) as pool:
        with pytest.raises(ConnectionRefusedError):
            await pool.fetchval("SELECT 1")


async def test_release_sends_no_reset(database):
    async with await open_pool(database, 1) as pool:
        await pool.execute("SET work_mem = '7MB'")
        assert await pool.fetchval("SHOW work_mem") == "7MB"
