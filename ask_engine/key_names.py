"""What the names of tables and columns say about keys. Names are compared without case or separators."""

from collections.abc import Iterator
from functools import lru_cache
from os.path import commonprefix
from typing import NamedTuple

from schema_sync.catalog import Column, Table
from schema_sync.words import split_words

IDENTITIES = ("uuid", "guid", "id", "key", "fk", "pk", "sk", "ref", "编号")  # These stand for whatever the key is.
_MARKERS = (*IDENTITIES, "code", "cd", "number", "num", "nr", "no", "name", "代码", "编码", "名称")
_WORDS_ONLY = ("fk", "pk", "sk", "ref", "cd", "nr")  # Too many words end in these letters.
_FILLERS = ("dim", "tbl", "table", "list", "data", "master", "info", "lookup", "表")
_PLURALS = (("s", ""), ("es", ""), ("ies", "y"), ("ves", "f"), ("people", "person"), ("children", "child"), ("表", ""))
_CACHED = 1 << 16


class Reading(NamedTuple):
    """billing_address_id has the stem ("billing", "address") and the marker "id"."""

    stem: tuple[str, ...]
    marker: str


class Key(NamedTuple):
    """A column that could hold a key or refer to one."""

    name: str
    family: str  # Columns of one family can be compared with =.
    readings: tuple[Reading, ...]


class Names:
    """A table, as join inference sees it."""

    __slots__ = ("forms", "heads", "keys", "own", "table", "tail", "unique")

    def __init__(self, table: Table) -> None:
        self.table = table
        words = core = _words(table.name.name)
        while len(core) > 1 and (core[-1].isdigit() or core[-1] in _FILLERS):
            core = core[:-1]
        self.tail = "".join(words[len(core) :])
        # The name in the singular and as it is; then the same without its first word, and so on.
        self.forms = tuple(_forms("".join(core[start:])) for start in range(len(core)))
        prefix = _column_prefix(table)
        self.keys = tuple(
            Key(column.name, family, _readings(column.name, prefix))
            for column in table.columns
            if (family := _family(column))
        )
        self.unique = frozenset(key[0] for key in (table.primary_key, *table.unique_keys) if len(key) == 1)
        self.heads = (*core[:-1], prefix or "".join(core[-1:]))
        self.own = tuple(key for key in self.keys if self._owns(key, core))

    @property
    def keyless(self) -> bool:
        return not self.table.primary_key and not self.table.unique_keys

    def prefixes(self) -> Iterator[str]:
        """What the names of this table's kin may start with, longest first: "ci" for ci_builds, "tbl" for tblorder."""
        whole = "".join(self.heads)
        return (whole[:end] for end in range(len(whole), 0, -1))

    def _owns(self, key: Key, core: tuple[str, ...]) -> bool:
        """Whether the column is named after the table: id, customer_id, cust_no or cid in customers."""
        initials = "".join(word[0] for word in core)
        for stem, marker in key.readings:
            text = "".join(stem)
            if marker and (
                not text
                or text == initials
                or any(text in forms for forms in self.forms)
                or (len(core) == 1 and len(text) > 2 and core[0].startswith(text))
            ):
                return True
        return False


@lru_cache(_CACHED)
def _words(name: str) -> tuple[str, ...]:
    return tuple(split_words(name))


@lru_cache(_CACHED)
def _forms(name: str) -> tuple[str, ...]:
    singulars = (name.removesuffix(plural) + ending for plural, ending in _PLURALS if name.endswith(plural))
    return (name, *filter(None, singulars))


def _family(column: Column) -> str:
    if column.category in "NS":
        return "" if column.type == "money" or column.type.startswith(("reg", "oid")) else column.category
    return column.type if column.category == "E" or column.type in ("uuid", "date", "bytea") else ""


def _column_prefix(table: Table) -> str:
    """What all of a table's columns start with, as in o_orderkey, o_custkey and o_comment."""
    names = [column.name for column in table.columns]
    return "".join(_words(commonprefix(names))) if len(names) > 2 else ""  # noqa: RUF071


@lru_cache(_CACHED)
def _readings(name: str, prefix: str) -> tuple[Reading, ...]:
    """The name as it is, without the prefix of its table's columns, and without a number, as in player2_id."""
    words = rest = _words(name)
    while rest and prefix:
        rest, prefix = (*filter(None, [rest[0][len(prefix) :]]), *rest[1:]), prefix[len(rest[0]) :]
    spellings = (words, rest, tuple(word for word in rest if not word.isdigit()))
    return tuple(dict.fromkeys(_reading(each) for each in spellings if each))


def _reading(words: tuple[str, ...]) -> Reading:
    first, last = words[0], words[-1]
    if last in _MARKERS:
        return Reading(words[:-1], last)
    if first in ("id", "fk", "code"):
        return Reading(words[1:], first)
    for marker in _MARKERS:  # An unquoted customerId has lost its capital.
        if last.endswith(marker) and marker not in _WORDS_ONLY:
            return Reading((*words[:-1], last.removesuffix(marker)), marker)
    return Reading(words, "")
