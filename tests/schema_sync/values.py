"""Small helpers for the value index's tests."""

from contextlib import closing

from schema_sync.reader import CatalogReader
from tests.extension.support import run


async def catalog_of(database):
    with closing(CatalogReader(database)) as reader:
        return (await reader.read()).catalog


async def sync(values, database):
    return await values.refresh(await catalog_of(database))


async def found(values, *keys):
    return [each.value for each in await values.find(keys)]


def kept(database):
    return {value for (value,) in run(database, "SELECT value FROM ask.value_index")}
