"""ASK SQL, TRACE and their like. A driver may prepare one once and run it often, so each run is given its rows anew."""

from collections.abc import Sequence
from dataclasses import astuple
from typing import NamedTuple

from ask_engine.lexer import quote_literal, quote_name
from ask_engine.reports import SHAPES, as_json
from ask_engine.trace import Step
from ask_engine.values import Answer

_SETTING = "'ask.report'"


class LastAsk(NamedTuple):
    role: str = ""
    steps: Sequence[Step] = ()


def select(report: str) -> str:
    columns = ", ".join(f"{quote_name(name)} pg_catalog.{kind}" for name, kind in SHAPES[report].items())
    rows = f"pg_catalog.current_setting({_SETTING}, true)::pg_catalog.json"
    return f"SELECT * FROM pg_catalog.json_to_recordset({rows}) AS report({columns})"


def fill(answer: Answer, last: LastAsk) -> str:
    """To be run just before, in the same savepoint. A pool may since have handed the connection to another role."""
    rows = quote_literal(answer.report)
    if not answer.report:
        steps = as_json("trace", ((number, *astuple(step)) for number, step in enumerate(last.steps, start=1)))
        same = f"CURRENT_USER OPERATOR(pg_catalog.=) {quote_literal(last.role)}"
        rows = f"CASE WHEN {same} THEN {quote_literal(steps)} ELSE '[]' END"
    return f"SELECT pg_catalog.set_config({_SETTING}, {rows}, true) IS NULL"
