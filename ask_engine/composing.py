"""A question that has no pin: link its columns, then answer it directly, from one prompt, or by exploring."""

from dataclasses import dataclass, replace
from functools import partial

from ask_engine import notes, reports
from ask_engine.drafting import draft_answer
from ask_engine.errors import INVALID_PARAMETER, UNDEFINED_TABLE, AskError, RefusalError
from ask_engine.explorer import Explorer
from ask_engine.linking import Linked, Linker
from ask_engine.linking.direct import doubt_about
from ask_engine.linking.lead import DRAFT
from ask_engine.linking.sketch import Sketch
from ask_engine.listing import Listing, Shown, count_tokens
from ask_engine.ports import Model, Values
from ask_engine.prompt import first_prompt, question_message
from ask_engine.screening import Screen
from ask_engine.settings import EngineSettings, Options
from ask_engine.trial import Job, Passed, Trial
from ask_engine.values import Answer, Message
from ask_engine.visibility import View

_MIN_SCHEMA_SHARE = 0.25  # Of the prompt's budget. A long question is never cut, so it may overrun the rest.
_UNSURE = 0.4
_VALUE_TOKENS, _SAMPLE_TOKENS = 50, 200  # Kept free for stored values.
_SAMPLES = 3
_SAMPLED_TABLES = 5


@dataclass(frozen=True)
class Parts:
    """What serves every question of one database."""

    settings: EngineSettings
    linker: Linker
    values: Values
    shows_samples: bool
    model: Model
    screen: Screen


@dataclass(frozen=True)
class Composer:
    parts: Parts
    options: Options
    view: View
    listing: Listing
    trial: Trial

    async def answer(self) -> Answer:
        question, trace = self.trial.question, self.trial.trace
        with trace.step("link") as step:
            linked, prompt = await self._link()
            step.detail = ", ".join(map(self.listing.table_name, linked.selection))
        if question.wants not in ("rows", "sql"):
            return Answer("", "single", report=self._report(linked, prompt))
        if self.options.strategy != "explore" and (answer := await self._direct(linked)):
            return answer
        await self.parts.screen.require_subject(linked, trace)
        job = Job(
            self.trial,
            self.options,
            self.parts.settings,
            self.listing.graph,
            self.parts.values,
            tuple(linked.likeliest),
            partial(self.parts.screen.require_name, linked, trace),
        )
        may_explore = self.options.strategy == "auto" and not linked.whole
        if self.options.strategy == "explore" or (may_explore and linked.confidence < _UNSURE):
            return await self._explore(linked, prompt[-1], job)
        try:
            return await self._draft(prompt, job)
        except AskError as error:
            if not may_explore or error.sqlstate not in (INVALID_PARAMETER, UNDEFINED_TABLE):
                raise
        return await self._explore(linked, prompt[-1], job)

    async def _draft(self, prompt: list[Message], job: Job) -> Answer:
        system, question = prompt
        plain = "\n".join(line for line in question.content.split("\n") if not line.startswith(DRAFT))
        try:
            return await draft_answer(prompt, job, self.parts.model)
        except RefusalError:
            if plain == question.content or not self.options.max_retries:
                raise
        # A small model that is shown a query is apt to say that it cannot be done.
        return await draft_answer([system, question._replace(content=plain)], job, self.parts.model)

    async def _link(self) -> tuple[Linked, list[Message]]:
        question, hint, budget = self.trial.question, self.options.hint, self.parts.settings.prompt_tokens
        spare = _SAMPLE_TOKENS if self.parts.shows_samples else _VALUE_TOKENS
        frame = _size(first_prompt("", question_message(question, hint)))
        room = max(budget - frame - spare, budget * _MIN_SCHEMA_SHARE)
        linked = await self.parts.linker.link(question.text, hint, self.view, self.listing, room)
        samples = []
        if self.parts.shows_samples:
            sampled = linked.likeliest[:_SAMPLED_TABLES]
            samples = self.view.readable_values(await self.parts.values.commonest(sampled, _SAMPLES))
            samples.sort(key=lambda value: sampled.index(value.table))
        lines = notes.value_notes(linked, samples, self.listing, spare) if self.parts.settings.linking == "sets" else []
        tables = self.listing.render(linked.selection)
        if linked.lead and count_tokens(tables + linked.lead) <= room:
            lines.append(linked.lead.rstrip())
        return linked, first_prompt(tables, question_message(question, hint, lines))

    def _report(self, linked: Linked, prompt: list[Message]) -> str:
        if self.trial.question.wants == "prompt":
            return reports.as_json("prompt", prompt)
        if self.trial.question.wants == "context":
            tables = self.view.catalog.tables
            shown = [
                (name, c.name, reasons) for name, (reasons, _) in linked.selection.items() for c in tables[name].columns
            ]
            return reports.as_json("context", ((*t, c, reasons[c]) for t, c, reasons in shown if c in reasons))
        rows = []
        for rank, found in enumerate(linked.distinct_sets[: self.parts.settings.column_sets], start=1):
            sketch = Sketch(found, self.listing)
            columns = [".".join((*table, column)) for table, column in found.columns]
            rows.append((rank, round(found.score, 3), columns, sketch.joins(), sketch.sql()))
        return reports.as_json("columns", rows)

    async def _direct(self, linked: Linked) -> Answer | None:
        question = self.trial.question
        if self.options.direct == "off":
            return None
        with self.trial.trace.step("direct") as step:
            instructed = self.options.hint or question.arguments or question.shape
            doubt = (
                "there is a hint, an argument or a column list"
                if instructed
                else doubt_about(linked.sets, linked.field)
            )
            if doubt:
                step.outcome = f"left to the model: {doubt}"
                return None
            sql = step.detail = Sketch(linked.sets[0], self.listing).sql()
        outcome = await self.trial.run(sql)
        return Answer(outcome.sql, "direct", empty=outcome.empty) if isinstance(outcome, Passed) else None

    async def _explore(self, linked: Linked, question: Message, job: Job) -> Answer:
        async def search(words: str, budget: float) -> Linked:
            return await self.parts.linker.link(words, "", self.view, self.listing, budget)

        explorer = Explorer(self.view, self.listing, linked, search)
        messages, reply = await explorer.explore(self.trial.question.text, question, self.parts.model, job.trace)
        if reply is None:  # Its steps are spent, so it gets all that it saw and a plain request for the query.
            seen = {table: Shown(columns) for table, columns in explorer.seen.items()}
            messages = first_prompt(self.listing.render(seen), question)
        answer = await draft_answer(messages, replace(job, shown=tuple(explorer.seen)), self.parts.model, reply)
        return replace(answer, path="explore")


def _size(messages: list[Message]) -> float:
    return sum(count_tokens(message.content) + 1 for message in messages)
