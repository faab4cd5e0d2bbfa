"""The graph of foreign keys, walked in both directions."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from schema_sync.catalog import Catalog, TableName

MAX_HOPS = 3


class Join(NamedTuple):
    left: TableName
    left_columns: tuple[str, ...]
    right: TableName
    right_columns: tuple[str, ...]
    refers: bool = True  # The left side holds the foreign key, so each of its rows meets at most one row on the right.
    inferred: bool = False  # No constraint declares it.


class KeyGraph:
    def __init__(self, catalog: Catalog) -> None:
        self._joins: dict[TableName, list[Join]] = defaultdict(list)
        for table in catalog.tables.values():
            for key in table.foreign_keys:
                self._joins[table.name].append(Join(table.name, key.columns, key.target, key.target_columns))
                self._joins[key.target].append(Join(key.target, key.target_columns, table.name, key.columns, False))

    def joins(self, table: TableName) -> list[Join]:
        return self._joins.get(table, [])

    def path(self, start: TableName, goals: Collection[TableName]) -> list[Join]:
        """The fewest joins that lead from a table to one of the goals; empty if none is within reach."""
        paths: dict[TableName, list[Join]] = {start: []}
        frontier = [start]
        for _ in range(MAX_HOPS):
            reached = []
            for table in frontier:
                for join in self.joins(table):
                    if join.right in goals and join.right != start:
                        return [*paths[table], join]
                    if join.right not in paths:
                        paths[join.right] = [*paths[table], join]
                        reached.append(join.right)
            frontier = reached
        return []
