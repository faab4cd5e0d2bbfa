"""A connection's latest pinned ASKs, so that asking one again costs a single look and no work of the engine's."""

import time
from dataclasses import replace
from typing import NamedTuple

from ask_engine.errors import NOT_INSTALLED, AskError
from ask_engine.lexer import quote_literal
from proxy import messages as wire
from proxy.caller import IDENTITY
from proxy.encodings import Reading
from proxy.scanner import Statement
from proxy.server_side import ServerSide
from proxy.tracking import Plan
from proxy.transaction import Transaction

_KEPT = 16
_LONGEST = 8192  # Characters of a query that we keep.
_SECONDS = 5.0  # No trigger reports a change of role membership, so a plan is checked in full this often.
_SCHEMA_GONE = ("3F000", "42883")


class _Entry(NamedTuple):
    plan: Plan
    check: bytes  # A query that returns the caller's identity while every pin of the plan stands.
    expires: float


class Recall:
    def __init__(self, server: ServerSide) -> None:
        self._server = server
        self._entries: dict[tuple[str, int, Reading], _Entry] = {}

    def keep(self, sql: str, plan: Plan) -> None:
        stamps = [answer.stamp for answer in plan.answers if answer.stamp]
        if len(stamps) < len(plan.answers) or len(sql) > _LONGEST:
            return
        stand = " AND ".join(
            f"ask.pin_stands({quote_literal(_bytea(stamp.key))}, {quote_literal(stamp.value)})" for stamp in stamps
        )
        if len(self._entries) >= _KEPT:
            del self._entries[next(iter(self._entries))]
        entry = _Entry(replace(plan, seconds=0), f"{IDENTITY} WHERE {stand}".encode(), time.monotonic() + _SECONDS)
        self._entries[sql, plan.statement.start, self._server.state.reading] = entry

    def clear(self) -> None:
        self._entries.clear()

    async def plan(self, sql: str, statement: Statement, reading: Reading) -> Plan | None:
        """The plan as it was, if the caller is the same, and neither its pins nor the catalog have changed."""
        key = sql, statement.start, reading
        entry = self._entries.pop(key, None)
        if entry is None or entry.plan.who is None or time.monotonic() > entry.expires:
            return None
        reply = self._server.run(entry.check)
        await self._server.settle()
        if reply.sqlstate in _SCHEMA_GONE:
            raise AskError("pgask is not installed in this database", NOT_INSTALLED, hint="Run pgask install.")
        Transaction(self._server).require(reply)
        if wire.read_first_value(reply.row) != entry.plan.who.report:
            return None
        self._entries[key] = entry
        return entry.plan


def _bytea(value: bytes) -> str:
    return "\\x" + value.hex()
