"""The index's tables in schema ask."""

import asyncio
import time
from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import NamedTuple
from uuid import UUID

from schema_sync.connections import Connection, Database, discard
from schema_sync.documents import ColumnKey, Document
from schema_sync.embedders import Vector
from schema_sync.errors import IndexUnavailableError
from schema_sync.search import Search

INDEX_LOCK = int.from_bytes(b"pgask:ix")
# Seconds for which the lock's holder may store nothing before those who wait for it give up.
STALL_TIMEOUT = 30.0
_LOCK_RETRY = 0.05

_STATE = """
    SELECT s.model, s.fingerprint, EXISTS (SELECT FROM ask.change_log), ask.trigger_stamp()
    FROM (SELECT) AS always LEFT JOIN ask.index_state s ON true
"""


_PUT = """
    WITH given (schema_name, table_name, column_name, digest) AS (
        SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::bytea[])
    ),
    vectors AS MATERIALIZED ({vectors}),
    stored AS (
        INSERT INTO ask.column_index (schema_name, table_name, column_name, model, digest, dimensions, embedding)
        SELECT schema_name, table_name, column_name, model, digest, dimensions, embedding
        FROM given JOIN vectors USING (digest)
        ON CONFLICT (schema_name, table_name, column_name) DO UPDATE
        SET (model, digest, dimensions, embedding, embedded_at)
            = (excluded.model, excluded.digest, excluded.dimensions, excluded.embedding, now())
    )
    SELECT digest FROM vectors
"""


class IndexState(NamedTuple):
    model: str | None
    fingerprint: str | None
    pending: bool
    trigger_stamp: str | None  # None where DDL has to be found by polling.


class Store:
    def __init__(self, url: str) -> None:
        self._database = Database(url, max_size=4)
        self.search = Search(self._database)

    async def state(self) -> IndexState:
        async with self._database.connection() as connection:
            return await _state(connection)

    @asynccontextmanager
    async def writer(self) -> AsyncIterator["Writer"]:
        """Become the one process that indexes this database.

        The lock belongs to the session, so it needs no open transaction and is freed when its holder is killed.
        """
        async with self._database.connection() as connection:
            try:
                await _take_lock(connection)
                yield Writer(connection)
                await connection.execute("SELECT pg_advisory_unlock($1)", INDEX_LOCK)
            except BaseException:
                discard(connection)
                raise

    def close(self) -> None:
        self._database.close()


class Writer:
    """Each change commits by itself, so an interrupted pass keeps what it has embedded."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def state(self) -> IndexState:
        return await _state(self._connection)

    async def logged_changes(self) -> list[UUID]:
        return [change for (change,) in await self._connection.fetch("SELECT id FROM ask.change_log")]

    async def drop_other_models(self, model: str, dimensions: int | None) -> None:
        """Delete the vectors that cannot be compared with ours, and if any go, mark the index as incomplete."""
        await self._connection.execute(
            """
            WITH dropped AS (DELETE FROM ask.column_index WHERE model <> $1 OR dimensions <> $2 RETURNING 1)
            UPDATE ask.index_state SET model = $1, fingerprint = NULL WHERE EXISTS (SELECT FROM dropped)
            """,
            model,
            dimensions,
        )

    async def digests(self) -> dict[ColumnKey, bytes]:
        rows = await self._connection.fetch("SELECT schema_name, table_name, column_name, digest FROM ask.column_index")
        return await asyncio.to_thread(lambda: {ColumnKey(*row[:3]): row[3] for row in rows})

    async def remove(self, keys: Collection[ColumnKey]) -> None:
        await self._connection.executemany(
            "DELETE FROM ask.column_index WHERE (schema_name, table_name, column_name) = ($1, $2, $3)", keys
        )

    async def reuse(self, documents: Sequence[Document]) -> set[bytes]:
        """Store the columns whose text another column has too, and return the digests of those texts."""
        found = """
            SELECT known.* FROM (SELECT DISTINCT digest FROM given) AS texts, LATERAL (
                SELECT digest, model, dimensions, embedding FROM ask.column_index WHERE digest = texts.digest LIMIT 1
            ) AS known
        """
        return await self._put(found, documents)

    async def put(self, model: str, documents: Sequence[Document], vectors: Mapping[bytes, Vector]) -> None:
        """Store columns, given the vector of each digest."""
        made = """
            SELECT digest, $5::text AS model, $7::int AS dimensions,
                ask.to_vector(($8::real[])[(place - 1) * $7 + 1 : place * $7]) AS embedding
            FROM unnest($6::bytea[]) WITH ORDINALITY AS texts (digest, place)
        """
        elements = [element for vector in vectors.values() for element in vector]
        await self._put(made, documents, model, list(vectors), len(elements) // len(vectors), elements)

    async def _put(self, vectors: str, documents: Sequence[Document], *arguments: object) -> set[bytes]:
        rows = await self._connection.fetch(
            _PUT.format(vectors=vectors),
            *zip(*((*each.key, each.digest) for each in documents), strict=True),
            *arguments,
        )
        return {digest for (digest,) in rows}

    async def finish(self, model: str, fingerprint: str, columns: int, changes: list[UUID]) -> None:
        """Consume the changes and publish the fingerprint at once, so that other proxies always see one of them.

        The count falls short if schema ask was reinstalled during the pass. The index then stays marked as incomplete.
        """
        await self._connection.execute(
            """
            WITH consumed AS (DELETE FROM ask.change_log WHERE id = ANY ($3::uuid[]))
            INSERT INTO ask.index_state (model, fingerprint, indexed_at)
            SELECT $1, CASE WHEN count(*) = $4 THEN $2 END, now() FROM ask.column_index
            ON CONFLICT (only_row) DO UPDATE SET (model, fingerprint, indexed_at) = ($1, excluded.fingerprint, now())
            """,
            model,
            fingerprint,
            changes,
            columns,
        )


async def _state(connection: Connection) -> IndexState:
    [row] = await connection.fetch(_STATE)
    return IndexState(*row)


async def _take_lock(connection: Connection) -> None:
    # A blocking call would hold a snapshot all the while, and CREATE INDEX CONCURRENTLY waits for those.
    progress, deadline = None, time.monotonic() + STALL_TIMEOUT
    while not await connection.fetchval("SELECT pg_try_advisory_lock($1)", INDEX_LOCK):
        if time.monotonic() > deadline:
            before, progress = progress, await connection.fetchval("SELECT max(embedded_at) FROM ask.column_index")
            if progress == before:
                raise IndexUnavailableError("could not update the schema index: another session holds its lock")
            deadline = time.monotonic() + STALL_TIMEOUT
        await asyncio.sleep(_LOCK_RETRY)
