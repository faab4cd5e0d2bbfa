"""Compare vectors with those of the columns, in pgvector."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from asyncpg import DataError, Record

from schema_sync.catalog import Match, TableName
from schema_sync.connections import Database
from schema_sync.embedders import Vector
from schema_sync.errors import IndexUnavailableError

Similarities = Mapping[TableName, Mapping[str, Sequence[float]]]

# No row at all says that the index is not wholly this model's, and a row of nulls that nothing was found.
_CHECKED = """
    SELECT found.* FROM ask.index_state s LEFT JOIN ({query}) AS found ON true
    WHERE s.model = $1 AND s.fingerprint IS NOT NULL
"""
# OFFSET keeps it to one look-up for each table, whatever the planner's statistics say.
_OF_TABLES = """
    SELECT t.*, c.* FROM unnest($2::text[], $3::text[]) AS t (schema_name, table_name), LATERAL (
        SELECT {outputs} FROM ask.column_index WHERE schema_name = t.schema_name AND table_name = t.table_name OFFSET 0
    ) AS c
"""


class ForeignIndexError(IndexUnavailableError):
    """The index is incomplete, or holds the vectors of another model."""


class Search:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def columns(self, model: str, vector: Vector, tables: Collection[TableName], limit: int) -> list[Match]:
        query = _OF_TABLES.format(outputs=f"column_name, {_similarities(1, 5)} AS similarity")
        query += "ORDER BY similarity DESC, 1, 2, 3 LIMIT $4"
        rows = await self._fetch(query, model, [vector], *zip(*tables, strict=True), limit)
        matches = [Match(TableName(schema, table), column, similarity) for schema, table, column, similarity in rows]
        return sorted(matches, key=lambda match: (-match.similarity, match))

    async def tables(
        self, model: str, vectors: Sequence[Vector], among: Collection[TableName], limit: int
    ) -> list[tuple[TableName, float]]:
        query = _OF_TABLES.format(outputs=f"max(greatest({_similarities(len(vectors), 5)})) AS similarity")
        query += "WHERE similarity IS NOT NULL ORDER BY similarity DESC, 1, 2 LIMIT $4"
        rows = await self._fetch(query, model, vectors, *zip(*among, strict=True), limit)
        found = [(TableName(schema, table), similarity) for schema, table, similarity in rows]
        return sorted(found, key=lambda each: (-each[1], each[0]))

    async def similarities(self, model: str, vectors: Sequence[Vector], tables: Collection[TableName]) -> Similarities:
        query = _OF_TABLES.format(outputs=f"column_name, ARRAY[{_similarities(len(vectors), 4)}]")
        found: defaultdict[TableName, dict[str, Sequence[float]]] = defaultdict(dict)
        for schema, table, column, similarities in await self._fetch(query, model, vectors, *zip(*tables, strict=True)):
            found[TableName(schema, table)][column] = similarities
        return dict(found)

    async def _fetch(self, query: str, model: str, vectors: Sequence[Vector], *arguments: object) -> list[Record]:
        async with self._database.connection() as connection:
            try:
                rows = await connection.fetch(_CHECKED.format(query=query), model, *arguments, *vectors)
            except DataError:  # The stored vectors have another size.
                rows = []
        if not rows:
            raise ForeignIndexError("could not search the schema index: another embedding model is rebuilding it")
        return [row for row in rows if row[0] is not None]


def _similarities(count: int, first_parameter: int) -> str:
    """One expression for each vector. The subquery has it converted once, not for every row."""
    numbers = range(first_parameter, first_parameter + count)
    return ", ".join(f"1 - ask.cosine_distance(embedding, (SELECT ask.to_vector(${number})))" for number in numbers)
