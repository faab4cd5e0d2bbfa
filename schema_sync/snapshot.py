"""A catalog, with what it takes to bring it up to date by reading only a part."""

import hashlib
import json
import operator
from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import NamedTuple

from schema_sync.catalog import Catalog, Table, TableName


@dataclass(frozen=True)
class Notes:
    """What schema ask adds to the catalog."""

    hidden: tuple[str, ...] = ()
    descriptions: Mapping[TableName, str] = field(default_factory=dict)  # A schema's has an empty table name.

    @cached_property
    def digest(self) -> str:
        text = json.dumps([self.hidden, sorted(self.descriptions.items())])
        return hashlib.blake2b(text.encode(), digest_size=8).hexdigest()


class Entry(NamedTuple):
    table: Table
    rights: int  # A hash of the owners and ACLs of the table, its columns and its schema.
    parts: frozenset[int]  # Itself, its partitions and its unique indexes.
    uses: frozenset[int]  # The types of its columns, and the targets of its foreign keys.


@dataclass(frozen=True, eq=False)
class Snapshot:
    catalog: Catalog
    notes: Notes = field(default_factory=Notes)
    entries: Mapping[int, Entry] = field(default_factory=dict)
    versions: Mapping[int, int] = field(default_factory=dict)

    @cached_property
    def version(self) -> int:
        return reduce(operator.xor, self.versions.values(), 0)

    @property
    def fingerprint(self) -> str:
        """Equal in all proxies that hold the same snapshot."""
        return f"{self.version}/{self.notes.digest}"

    def owners(self, objects: Set[int]) -> set[int]:
        return {oid for oid, entry in self.entries.items() if not entry.parts.isdisjoint(objects)}

    def users(self, objects: Set[int]) -> set[int]:
        return {oid for oid, entry in self.entries.items() if not entry.uses.isdisjoint(objects)}

    def reach(self, relations: Set[int]) -> set[int]:
        """All whose version DDL on these relations can have changed: it may detach a partition or cascade to a key."""
        named = relations | self.owners(relations)
        tables = (named | self.users(named)) & self.entries.keys()
        return set(named).union(*(self.entries[oid].parts for oid in tables))

    def differing(self, other: "Snapshot") -> set[TableName]:
        ours, theirs = self.catalog.tables, other.catalog.tables
        return {name for name, table in ours.items() if theirs.get(name) is not table} | (theirs.keys() - ours.keys())
