"""Write the columns' vectors."""

import asyncio
from collections.abc import Collection, Mapping, Sequence

from schema_sync.catalog import TableName
from schema_sync.connections import Connection
from schema_sync.documents import ColumnKey, Document
from schema_sync.embedders import Vector

_DIGESTS = "SELECT schema_name, table_name, column_name, digest FROM ask.column_index"
_DIGESTS_OF_TABLES = f"""
    SELECT c.* FROM unnest($1::text[], $2::text[]) AS t (s, n),
        LATERAL ({_DIGESTS} WHERE schema_name = t.s AND table_name = t.n OFFSET 0) AS c
"""
_PUT = """
    WITH given (schema_name, table_name, column_name, digest) AS (
        SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::bytea[])
    ),
    vectors AS MATERIALIZED ({vectors}),
    stored AS (
        INSERT INTO ask.column_index (schema_name, table_name, column_name, model, digest, dimensions, embedding)
        SELECT schema_name, table_name, column_name, model, digest, dimensions, embedding
        FROM given JOIN vectors USING (digest) WHERE NOT ask.is_hidden(schema_name, table_name, column_name)
        ON CONFLICT (schema_name, table_name, column_name) DO UPDATE
        SET (model, digest, dimensions, embedding, embedded_at)
            = (excluded.model, excluded.digest, excluded.dimensions, excluded.embedding, now())
    )
    SELECT digest FROM vectors
"""
_STORED = """
    SELECT known.* FROM (SELECT DISTINCT digest FROM given) AS texts, LATERAL (
        SELECT digest, model, dimensions, embedding FROM ask.column_index WHERE digest = texts.digest LIMIT 1
    ) AS known
"""
_NEW = """
    SELECT digest, $5::text AS model, $7::int AS dimensions,
        ask.to_vector(($8::real[])[(place - 1) * $7 + 1 : place * $7]) AS embedding
    FROM unnest($6::bytea[]) WITH ORDINALITY AS texts (digest, place)
"""


class VectorStore:
    """Each change commits by itself, so an interrupted pass keeps what it has embedded."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def drop_other_models(self, model: str, dimensions: int | None) -> None:
        """Delete the vectors that cannot be compared with ours, and if any go, mark the index as incomplete."""
        await self._connection.execute(
            """
            WITH dropped AS (DELETE FROM ask.column_index WHERE model <> $1 OR dimensions <> $2 RETURNING 1)
            UPDATE ask.index_state SET fingerprint = NULL WHERE EXISTS (SELECT FROM dropped)
            """,
            model,
            dimensions,
        )

    async def digests(self, tables: Collection[TableName] | None) -> dict[ColumnKey, bytes]:
        if tables is None:
            rows = await self._connection.fetch(_DIGESTS)
        else:
            rows = await self._connection.fetch(_DIGESTS_OF_TABLES, *zip(*tables, strict=True)) if tables else []
        return await asyncio.to_thread(lambda: {ColumnKey(*row[:3]): row[3] for row in rows})

    async def remove(self, keys: Collection[ColumnKey]) -> None:
        await self._connection.executemany(
            "DELETE FROM ask.column_index WHERE (schema_name, table_name, column_name) = ($1, $2, $3)", keys
        )

    async def reuse(self, documents: Sequence[Document]) -> set[bytes]:
        """Store the columns whose text another column has too, and return the digests of those texts."""
        return await self._put(_STORED, documents)

    async def put(self, model: str, documents: Sequence[Document], vectors: Mapping[bytes, Vector]) -> None:
        """Store columns, given the vector of each digest."""
        elements = [element for vector in vectors.values() for element in vector]
        await self._put(_NEW, documents, model, list(vectors), len(elements) // len(vectors), elements)

    async def _put(self, vectors: str, documents: Sequence[Document], *arguments: object) -> set[bytes]:
        given = zip(*((*each.key, each.digest) for each in documents), strict=True)
        return {digest for (digest,) in await self._connection.fetch(_PUT.format(vectors=vectors), *given, *arguments)}
