"""Rows of our own, as SQL that selects them, so that the server formats them as it does any result."""

import json
from collections.abc import Iterable, Mapping, Sequence

from ask_engine.lexer import quote_literal, quote_name

Shape = Mapping[str, str]  # Each column's name and built-in type.

SQL: Shape = {"sql": "text", "path": "text", "model_calls": "int4", "tokens": "int4"}
COLUMNS: Shape = {"rank": "int4", "score": "float8", "columns": "text[]", "joins": "text[]", "sketch": "text"}
CONTEXT: Shape = {"schema_name": "text", "table_name": "text", "column_name": "text", "reason": "text"}
PROMPT: Shape = {"role": "text", "content": "text"}
TRACE: Shape = {"step": "int4", "stage": "text", "detail": "text", "outcome": "text", "ms": "float8", "tokens": "int4"}


def select_rows(shape: Shape, rows: Iterable[Sequence[object]]) -> str:
    return select_from(shape, rows_literal(shape, rows))


def rows_literal(shape: Shape, rows: Iterable[Sequence[object]]) -> str:
    return quote_literal(json.dumps([dict(zip(shape, row, strict=True)) for row in rows], ensure_ascii=False))


def select_from(shape: Shape, expression: str) -> str:
    """The rows of an expression that gives the text of a `rows_literal`."""
    columns = ", ".join(f"{quote_name(name)} pg_catalog.{kind}" for name, kind in shape.items())
    return f"SELECT * FROM pg_catalog.json_to_recordset({expression}::pg_catalog.json) AS report({columns})"
