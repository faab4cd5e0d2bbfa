"""One database's way from a question to checked SQL."""

import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache

from ask_engine import guard, reports
from ask_engine.drafting import Failure, Job, Passed, Trial, draft_answer, small_talk, write_refused
from ask_engine.emptiness import explain_empty
from ask_engine.errors import INVALID_PARAMETER, NOT_INSTALLED, SYSTEM_ERROR, AskError
from ask_engine.flights import Flights
from ask_engine.intent import asks_to_write, is_greeting
from ask_engine.keys import KeyGraph
from ask_engine.linking import link
from ask_engine.listing import Listing, count_tokens
from ask_engine.ports import Caller, Index, Memory, Model
from ask_engine.prompt import first_prompt
from ask_engine.settings import EngineSettings, Options
from ask_engine.trace import Trace
from ask_engine.values import Answer, Identity, Pin, Pinned, Question
from ask_engine.visibility import readable_part
from schema_sync.catalog import Catalog
from schema_sync.errors import IndexUnavailableError, NotInstalledError

_MIN_SCHEMA_SHARE = 0.25  # Of the prompt's budget. A long question is never cut, so it may overrun the rest.
_TABLES_NAMED = 12


class Engine:
    def __init__(self, settings: EngineSettings, index: Index, model: Model, memory: Memory) -> None:
        self._settings = settings
        self._index = index
        self._model = model
        self._memory = memory
        self._functions = frozenset(settings.allow_functions.replace(",", " ").split())
        self._flights = Flights()

    async def answer(self, question: Question, identity: Identity, caller: Caller) -> Answer:
        options = self._settings.options_for(identity.settings)
        _require_placeholders(question)
        if asks_to_write(question.text):
            raise write_refused()
        trace = Trace(caller.report)
        with _index_errors():
            if options.pin == "off" or question.wants not in ("rows", "sql"):
                answer = await self._draft(question, identity, options, caller, trace)
            else:
                answer = await self._pinned_or_new(question, identity, options, caller, trace)
        answer = replace(answer, model_calls=trace.model_calls, tokens=trace.tokens)
        if question.wants == "sql":
            row = (answer.sql, answer.path, answer.model_calls, answer.tokens)
            return replace(answer, report=reports.select_rows(reports.SQL, [row]))
        return answer

    async def explain_empty(self, sql: str, identity: Identity, caller: Caller) -> str:
        with _index_errors():
            catalog = self._index.latest or await self._index.current()
        return await explain_empty(sql, self._policy(catalog, catalog, identity, 0), caller)

    async def _pinned_or_new(
        self, question: Question, identity: Identity, options: Options, caller: Caller, trace: Trace
    ) -> Answer:
        key = _pin_key(question, identity, options.hint)
        rejected: str | None = None

        async def reuse() -> Answer | None:
            nonlocal rejected
            pinned = await self._memory.pinned(key)
            if pinned is None or pinned.sql == rejected:
                return None
            rejected = pinned.sql
            return await self._check_pin(pinned, question, identity, options, caller, trace)

        if answer := await reuse():
            return answer
        async with self._flights.turn(key):
            if answer := await reuse():
                return answer
            answer = await self._draft(question, identity, options, caller, trace)
            pin = Pin(key, identity, question.text, options.hint, answer.sql, self._model.name)
            if answer.small_talk or await self._memory.pin(pin, replacing=rejected):
                return answer
        return await reuse() or answer  # Another proxy pinned this question while we drafted.

    async def _check_pin(
        self, pinned: Pinned, question: Question, identity: Identity, options: Options, caller: Caller, trace: Trace
    ) -> Answer | None:
        """The pinned SQL if it still passes the guard and plans. The server decides what the caller may read."""

        async def attempt(catalog: Catalog) -> Passed | Failure:
            policy = self._policy(catalog, catalog, identity, question.arguments)
            return await Trial(question, policy, caller, trace, _check_pinned).run(pinned.sql, execute=False)

        latest = self._index.latest or await self._index.current()
        outcome = await attempt(latest)
        if isinstance(outcome, Failure) and (current := await self._index.current()) is not latest:
            outcome = await attempt(current)
        if isinstance(outcome, Passed):
            return Answer(outcome.sql, "pinned", stamp=pinned.stamp)
        if options.pin == "strict":
            raise AskError(
                f"cannot run pinned query: {outcome.for_caller}",
                outcome.sqlstate,
                detail=f"The pinned query is: {pinned.sql}",
                hint="Ask once with ask.pin set to on, or have the pin deleted from ask.pins.",
            )
        return None

    async def _draft(
        self, question: Question, identity: Identity, options: Options, caller: Caller, trace: Trace
    ) -> Answer:
        catalog = await self._index.current()
        readable = readable_part(catalog, await caller.privileges())
        listing = Listing(readable, identity.search_path)
        if is_greeting(question.text):
            return small_talk(_welcome(listing))
        if not readable.tables:
            raise AskError(
                "cannot answer the question from this database",
                INVALID_PARAMETER,
                detail=f'There is no table that role "{identity.role}" may read.',
                hint="Have SELECT granted on the tables that you want to ask about.",
            )
        budget = self._settings.prompt_tokens
        frame = sum(count_tokens(message.content) + 1 for message in first_prompt("", question, options.hint))
        room = max(budget - frame, budget * _MIN_SCHEMA_SHARE)
        with trace.step("link"):
            selection = await link(f"{question.text} {options.hint}".strip(), listing, self._index, room)
        prompt = first_prompt(listing.render(selection), question, options.hint)
        if question.wants == "prompt":
            return Answer("", "single", report=reports.select_rows(reports.PROMPT, prompt))
        if question.wants == "context":
            rows = [(*table, column, "ranked") for table in selection for column in selection[table]]
            return Answer("", "single", report=reports.select_rows(reports.CONTEXT, rows))
        if question.wants == "columns":
            return Answer("", "single", report=reports.select_rows(reports.COLUMNS, []))
        trial = Trial(question, self._policy(catalog, readable, identity, question.arguments), caller, trace)
        job = Job(trial, options, self._settings, KeyGraph(readable), None, tuple(selection))
        return await draft_answer(prompt, job, self._model)

    def _policy(self, catalog: Catalog, readable: Catalog, identity: Identity, arguments: int) -> guard.Policy:
        return guard.Policy(catalog, readable, identity.search_path, self._functions, arguments)


_check_pinned = lru_cache(maxsize=256)(guard.check)  # Its verdict follows from the text and the snapshot alone.


def _pin_key(question: Question, identity: Identity, hint: str) -> bytes:
    parts = [question.text.strip(), hint, identity.role, identity.search_path, question.arguments, question.shape]
    return hashlib.sha256(json.dumps(parts).encode()).digest()


def _require_placeholders(question: Question) -> None:
    for number in range(1, question.arguments + 1):
        if not re.search(rf"\${number}(?![0-9])", question.text):
            raise AskError(
                f"the question does not use argument {number}",
                INVALID_PARAMETER,
                hint=f"Write ${number} in the question where that value belongs.",
            )


def _welcome(listing: Listing) -> str:
    tables = listing.catalog.tables
    names = sorted(tables, key=lambda name: (name.schema not in listing.search_path, name))
    if not names:
        return "Hello. There is no table here that you may read."
    shown = ", ".join(map(listing.table_name, names[:_TABLES_NAMED]))
    more = f" and {len(names) - _TABLES_NAMED} more" if len(names) > _TABLES_NAMED else ""
    return f"Hello. Ask me about the data in {shown}{more}."


@contextmanager
def _index_errors() -> Iterator[None]:
    try:
        yield
    except NotInstalledError as error:
        raise AskError(str(error), NOT_INSTALLED) from None
    except IndexUnavailableError as error:
        raise AskError(str(error), SYSTEM_ERROR, hint="Ask again in a moment.") from None
