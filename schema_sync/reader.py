"""Read a database's catalog into a snapshot, or only what differs from the last one."""

from collections.abc import Awaitable, Callable, Mapping, Set
from dataclasses import replace
from types import MappingProxyType

from schema_sync import catalog_queries, version_queries
from schema_sync.catalog import Catalog, Table, TableName
from schema_sync.connections import Connection, Database
from schema_sync.snapshot import Entry, Notes, Snapshot
from schema_sync.tables import read_tables
from schema_sync.version_queries import SHARED_OBJECT

# Gives the relations that DDL has named since the known snapshot, or None if anything may have changed.
Suspects = Callable[[], Awaitable[Set[int] | None]]


class CatalogReader:
    """Needs no privilege and nothing installed in the database that it reads."""

    def __init__(self, url: str) -> None:
        self._database = Database(url, max_size=2)

    async def version(self) -> int:
        """Return the version that a snapshot would have now. It differs once DDL has changed what one holds."""
        async with self._database.connection() as connection:
            return int(await connection.fetchval(version_queries.WHOLE))

    async def read(
        self, known: Snapshot | None = None, notes: Notes | None = None, suspects: Suspects | None = None
    ) -> Snapshot:
        """Read the catalog as of one moment. A table stays the same object unless it or the rights on it changed."""
        known = known or Snapshot(Catalog({}))
        notes = notes or known.notes
        async with (
            self._database.connection() as connection,
            connection.transaction(isolation="repeatable_read", readonly=True),
        ):
            if suspects is not None:
                await connection.execute("SELECT")  # Fixes the moment first, so that the suspects cover all up to it.
                if (named := await suspects()) is not None:
                    versions = await _some_versions(connection, known, named)
                    snapshot = await _update(connection, known, notes, versions)
                    if _is_sound(snapshot, known):
                        return snapshot
            return await _update(connection, known, notes, await _pairs(connection, version_queries.ALL))

    def close(self) -> None:
        self._database.close()


async def _pairs(connection: Connection, query: str, *arguments: object) -> dict[int, int]:
    return {oid: version for oid, version in await connection.fetch(query, *arguments)}  # noqa: C416


async def _some_versions(connection: Connection, known: Snapshot, named: Set[int]) -> dict[int, int]:
    reached = known.reach({oid for (oid,) in await connection.fetch(version_queries.RELATED, named)})
    versions = dict(known.versions)
    for oid in reached:
        versions.pop(oid, None)
    return versions | await _pairs(connection, version_queries.SOME, reached)


async def _update(connection: Connection, known: Snapshot, notes: Notes, versions: Mapping[int, int]) -> Snapshot:
    changed = {oid for oid, version in versions.items() if known.versions.get(oid) != version}
    changed |= known.versions.keys() - versions.keys()
    stale = changed | known.owners(changed) | known.users(changed)
    stale |= {root for (root,) in await connection.fetch(version_queries.ROOTS, changed) if root}
    catalog = known.catalog
    if SHARED_OBJECT in changed:
        catalog = await _with_functions_and_schemas(connection, catalog)
    if notes.digest != known.notes.digest:
        stale |= {
            table.oid
            for name, table in catalog.tables.items()
            if notes.hidden != known.notes.hidden or table.description != notes.descriptions.get(name, "")
        }
        described = {schema: text for (schema, table), text in notes.descriptions.items() if not table}
        catalog = replace(catalog, schema_descriptions=MappingProxyType(described))

    entries = dict(known.entries)
    before = {oid: entries.pop(oid) for oid in stale if oid in entries}
    after = {
        oid: _keep_same(before.get(oid), new) for oid, new in (await read_tables(connection, stale, notes)).items()
    }
    if before.keys() != after.keys() or any(before[oid].table is not after[oid].table for oid in after):
        catalog = replace(catalog, tables=MappingProxyType(_swap(catalog.tables, before, after)))
    return Snapshot(catalog, notes, entries | after, versions)


def _keep_same(old: Entry | None, new: Entry) -> Entry:
    return new._replace(table=old.table) if old and (old.table, old.rights) == (new.table, new.rights) else new


def _swap(
    tables: Mapping[TableName, Table], before: Mapping[int, Entry], after: Mapping[int, Entry]
) -> dict[TableName, Table]:
    """Return the tables in order of their names."""
    new = {entry.table.name: entry.table for entry in after.values()}
    swapped = dict(tables.items()) | new
    for name in {entry.table.name for entry in before.values()} - new.keys():
        del swapped[name]
    return swapped if new.keys() <= tables.keys() else dict(sorted(swapped.items()))


def _is_sound(snapshot: Snapshot, known: Snapshot) -> bool:
    """DDL that the log missed can leave two tables with one name, or a key without its target."""
    tables = snapshot.catalog.tables
    new = (entry.table for oid, entry in snapshot.entries.items() if known.entries.get(oid) is not entry)
    return len(tables) == len(snapshot.entries) and all(
        key.target in tables for each in new for key in each.foreign_keys
    )


async def _with_functions_and_schemas(connection: Connection, catalog: Catalog) -> Catalog:
    functions = await connection.fetch(catalog_queries.FUNCTIONS)
    comments = await connection.fetch(catalog_queries.SCHEMA_COMMENTS)
    return replace(
        catalog,
        functions=MappingProxyType({name: frozenset(schemas) for name, schemas, *_ in functions}),
        user_functions=frozenset(name for name, _, by_user, _ in functions if by_user),
        unary_functions=frozenset(name for name, *_, unary in functions if unary),
        keywords=frozenset(word for (word,) in await connection.fetch(catalog_queries.KEYWORDS)),
        schema_comments=MappingProxyType({row["nspname"]: row["comment"] for row in comments}),
    )
