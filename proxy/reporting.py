"""ASK SQL, TRACE and their like. A driver may prepare one once and run it often, so each run is given its rows anew."""

from collections.abc import Sequence
from dataclasses import astuple

from ask_engine.lexer import quote_literal, quote_name
from ask_engine.reports import SHAPES, as_json
from ask_engine.trace import Step

_SETTING = "'ask.report'"


def select(report: str) -> str:
    columns = ", ".join(f"{quote_name(name)} pg_catalog.{kind}" for name, kind in SHAPES[report].items())
    rows = f"pg_catalog.current_setting({_SETTING}, true)::pg_catalog.json"
    return f"SELECT * FROM pg_catalog.json_to_recordset({rows}) AS report({columns})"


def fill(rows: str) -> str:
    """To be run just before, in the same savepoint."""
    return f"SELECT pg_catalog.set_config({_SETTING}, {quote_literal(rows)}, true) IS NULL"


def trace_rows(steps: Sequence[Step]) -> str:
    return as_json("trace", ((number, *astuple(step)) for number, step in enumerate(steps, start=1)))
