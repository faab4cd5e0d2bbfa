"""Read a database's catalog into a snapshot."""

import asyncio
from collections import defaultdict
from types import MappingProxyType
from typing import NamedTuple

from asyncpg import Record

from schema_sync import catalog_queries as queries
from schema_sync.catalog import Catalog, Column, ForeignKey, Table, TableKind, TableName
from schema_sync.connections import Database

_KINDS: dict[str, TableKind] = {
    "r": "table",
    "v": "view",
    "m": "materialized view",
    "f": "foreign table",
    "p": "partitioned table",
}


class Snapshot(NamedTuple):
    catalog: Catalog
    fingerprint: str


class CatalogReader:
    """Needs no privilege and nothing installed in the database that it reads."""

    def __init__(self, url: str) -> None:
        self._database = Database(url, max_size=2)

    async def fingerprint(self) -> str:
        """Return a text that differs once DDL has changed anything that a snapshot holds."""
        async with self._database.connection() as connection:
            return str(await connection.fetchval(queries.FINGERPRINT))

    async def read(self, known: Snapshot | None = None) -> Snapshot:
        """Read the catalog as of one moment, or return `known` if that is still true."""
        async with (
            self._database.connection() as connection,
            connection.transaction(isolation="repeatable_read", readonly=True),
        ):
            fingerprint = await connection.fetchval(queries.FINGERPRINT)
            if known is not None and known.fingerprint == fingerprint:
                return known
            relations = await connection.fetch(queries.RELATIONS)
            columns = await connection.fetch(queries.COLUMNS)
            unique_keys = await connection.fetch(queries.UNIQUE_KEYS)
            foreign_keys = await connection.fetch(queries.FOREIGN_KEYS)
            functions = await connection.fetch(queries.FUNCTIONS)
            keywords = await connection.fetch(queries.KEYWORDS)
        catalog = Catalog(
            MappingProxyType(await asyncio.to_thread(_tables, relations, columns, unique_keys, foreign_keys)),
            MappingProxyType({name: frozenset(schemas) for name, schemas, *_ in functions}),
            frozenset(name for name, _, by_user, _ in functions if by_user),
            frozenset(name for name, *_, unary in functions if unary),
            frozenset(word for (word,) in keywords),
        )
        return Snapshot(catalog, fingerprint)

    def close(self) -> None:
        self._database.close()


def _tables(
    relation_rows: list[Record], column_rows: list[Record], unique_rows: list[Record], foreign_rows: list[Record]
) -> dict[TableName, Table]:
    names = {oid: TableName(schema, name) for oid, schema, name, *_ in relation_rows}

    columns = defaultdict(list)
    for oid, name, type_name, category, not_null, comment, labels in column_rows:
        columns[oid].append(Column(name, type_name, category, not_null, comment, tuple(labels or ())))

    primary_keys = {oid: tuple(key) for oid, is_primary, key in unique_rows if is_primary}
    unique_keys: defaultdict[int, list[tuple[str, ...]]] = defaultdict(list)
    for oid, _, key in unique_rows:
        if tuple(key) not in (primary_keys.get(oid), *unique_keys[oid]):
            unique_keys[oid].append(tuple(key))

    foreign_keys = defaultdict(list)
    for oid, key, target, target_key in foreign_rows:
        if target in names:
            foreign_keys[oid].append(ForeignKey(tuple(key), names[target], tuple(target_key)))

    return {
        names[oid]: Table(
            oid=oid,
            name=names[oid],
            kind=_KINDS[kind],
            columns=tuple(columns[oid]),
            comment=comment,
            primary_key=primary_keys.get(oid, ()),
            unique_keys=tuple(unique_keys[oid]),
            foreign_keys=tuple(foreign_keys[oid]),
        )
        for oid, _, _, kind, comment in relation_rows
    }
