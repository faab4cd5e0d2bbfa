"""ASK TRACE. A driver may prepare it once and run it often, so its rows come from a setting that each run fills."""

from collections.abc import Sequence
from dataclasses import astuple

from ask_engine import reports
from ask_engine.trace import Step
from ask_engine.values import Answer

_SETTING = "'ask.last_trace'"

ANSWER = Answer(
    "", "single", report=reports.select_from(reports.TRACE, f"pg_catalog.current_setting({_SETTING}, true)")
)


def fill(steps: Sequence[Step]) -> str:
    rows = reports.rows_literal(reports.TRACE, ((number, *astuple(step)) for number, step in enumerate(steps, 1)))
    return f"SELECT pg_catalog.set_config({_SETTING}, {rows}, true) IS NULL"
