"""Fetches a bounded number of rows, and says whether an answer's are a gold query's."""

import math
import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from contextlib import closing
from decimal import Decimal
from itertools import islice
from typing import Any, NamedTuple

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import Loader

Row = tuple[Hashable, ...]

_MAX_STEPS = 20_000_000  # Cells looked at in the search for a mapping of columns: a few seconds.
_MIDNIGHT = re.compile(r" 00:00:00([+-][\d:]+)?$")


class TooLargeError(Exception):
    """The rows cannot be held or compared."""


class _Text(Loader):
    """The server's own text. Python has no form for some values, such as infinite dates."""

    def load(self, data: Buffer) -> Hashable:
        return self.read(bytes(data).decode(errors="replace"))

    def read(self, text: str) -> Hashable:
        return text


class _Padded(_Text):
    def read(self, text: str) -> Hashable:
        return text.rstrip(" ")


class _Timestamp(_Text):
    def read(self, text: str) -> Hashable:
        return _MIDNIGHT.sub("", text)  # As in SQL, it equals the date.


class _Number(_Text):
    def read(self, text: str) -> Hashable:
        if not math.isfinite(number := float(text)):
            return text
        return int(text) if text.lstrip("-").isdigit() else number


class _Float(_Number):
    def read(self, text: str) -> Hashable:
        return float(number) if isinstance(number := super().read(text), int) else number


_LOADERS = {"bpchar": _Padded, "timestamp": _Timestamp, "timestamptz": _Timestamp, "float4": _Float, "float8": _Float}
_LOADERS |= dict.fromkeys(("int2", "int4", "int8", "numeric"), _Number)


def comparing_cursor(connection: psycopg.Connection[Any]) -> psycopg.Cursor[Row]:
    cursor = connection.cursor()
    for kind in psycopg.postgres.types:
        cursor.adapters.register_loader(kind.oid, _LOADERS.get(kind.name, _Text))
        cursor.adapters.register_loader(kind.array_oid, _Text)
    return cursor


def fetch(cursor: psycopg.Cursor[Row], statement: str, max_rows: int) -> list[Row]:
    """A stream takes a single statement, and cancels it when we stop reading."""
    with closing(cursor.stream(statement.encode())) as stream:  # type: ignore[type-var]
        rows = list(islice(stream, max_rows + 1))
    if len(rows) > max_rows:
        raise TooLargeError(f"it gives more than {max_rows:,} rows (--max-rows)")
    return rows


def same_rows(gold: Sequence[Row], answer: Sequence[Row], *, ordered: bool) -> bool:
    """Whether some of the answer's columns, in some order, give the gold's rows. Duplicate rows do not count."""
    if not (gold and answer and gold[0]):
        return bool(gold) == bool(answer)
    # Identical columns are one choice that can be made several times.
    copies = Counter(zip(*answer, strict=True))
    given, spare = [_Column.of(values) for values in copies], list(copies.values())
    wanted = map(_Column.of, zip(*gold, strict=True))
    choices = sorted((list(_pairings(column, given)) for column in wanted), key=len)

    # Depth first. Rows that agree on the columns mapped so far share a class, and the two sides' classes must agree.
    steps, stack = 0, [(iter(choices[0]), list[int](), [0] * len(gold), [0] * len(answer))]
    while stack:
        remaining, used, gold_classes, answer_classes = stack[-1]
        if not (choice := next((each for each in remaining if used.count(each[0]) < spare[each[0]]), None)):
            stack.pop()
            continue
        if (steps := steps + len(gold) + len(answer) + len(given) * len(stack)) > _MAX_STEPS:
            raise TooLargeError("it has too many look-alike columns to match with the gold's")
        number, gold_column, answer_column = choice
        classes: dict[tuple[int, Hashable], int] = {}
        left = [classes.setdefault(key, len(classes)) for key in zip(gold_classes, gold_column, strict=True)]
        right = [classes.get(key, -1) for key in zip(answer_classes, answer_column, strict=True)]
        if (list(dict.fromkeys(right)) if ordered else sorted(set(right))) == list(range(len(classes))):
            if len(stack) == len(choices):
                return True
            stack.append((iter(choices[len(stack)]), [*used, number], left, right))
    return False


class _Column(NamedTuple):
    exact: Row | None  # Integers on both sides are counts and keys, where a sixth digit matters.
    rounded: Row
    distinct: frozenset[Hashable]

    @classmethod
    def of(cls, values: Row) -> "_Column":
        rounded = _rounded(values)
        return cls(None if any(isinstance(value, float) for value in values) else values, rounded, frozenset(rounded))


def _pairings(gold: _Column, given: Sequence[_Column]) -> Iterator[tuple[int, Row, Row]]:
    """The answer's columns that hold this one's values, each with the forms in which the two are compared."""
    for number, column in enumerate(given):
        if column.distinct == gold.distinct:
            yield (
                (number, gold.exact, column.exact)
                if gold.exact and column.exact
                else (number, gold.rounded, column.rounded)
            )


def _rounded(column: Row) -> Row:
    # First to the digits that any float has, so that a value on a boundary rounds alike whatever its type.
    return tuple(
        f"{Decimal(f'{value:.6e}'):.4e}".encode() if isinstance(value, int | float) and value else value
        for value in column
    )
