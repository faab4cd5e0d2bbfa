"""Ask the model for a query until one passes the guard and the probe."""

from collections.abc import Callable
from dataclasses import dataclass

from ask_engine import guard
from ask_engine.errors import INVALID_PARAMETER, READ_ONLY, SYNTAX_ERROR, AskError, DraftError
from ask_engine.intent import asks_to_write
from ask_engine.keys import KeyGraph
from ask_engine.lexer import quote_literal
from ask_engine.outputs import name_outputs
from ask_engine.ports import Caller, Model, Values
from ask_engine.probing import describe_for_model, raise_unless_drafts_fault
from ask_engine.prompt import retry_prompt
from ask_engine.replies import Reply, read_reply
from ask_engine.settings import EngineSettings, Options
from ask_engine.trace import Trace
from ask_engine.values import Answer, Completion, Message, Probe, Question, Verdict
from schema_sync.catalog import TableName

_TEXT_LENGTH = 1000  # Of a model's own words, where we pass them on.
_DRAFT_LENGTH = 4000


@dataclass(frozen=True, slots=True)
class Failure:
    sqlstate: str
    for_caller: str
    for_model: str

    @classmethod
    def of(cls, error: DraftError) -> "Failure":
        return cls(error.sqlstate, error.message, f"{error.message} (SQLSTATE {error.sqlstate}). {error.hint}".strip())


@dataclass(frozen=True, slots=True)
class Passed:
    sql: str
    empty: bool


@dataclass(frozen=True, slots=True)
class Trial:
    """Puts SQL through the guard and the probe, for one question of one caller."""

    question: Question
    policy: guard.Policy
    caller: Caller
    trace: Trace
    check: Callable[[str, guard.Policy], guard.Draft] = guard.check

    async def run(self, sql: str, *, execute: bool = True) -> Passed | Failure:
        try:
            draft, probe = await self._attempt(sql, execute)
            if probe.columns or probe.verdict is not Verdict.ERROR:
                final = name_outputs(draft, probe.columns, self.question.shape, self.policy.catalog.keywords)
                if final != draft.sql:
                    draft, probe = await self._attempt(final, execute)
        except DraftError as error:
            return Failure.of(error)
        if probe.verdict is Verdict.ERROR:
            raise_unless_drafts_fault(probe)
            return Failure(probe.sqlstate, probe.message, describe_for_model(probe, draft.sql))
        return Passed(draft.sql, probe.verdict is Verdict.EMPTY)

    async def _attempt(self, sql: str, execute: bool) -> tuple[guard.Draft, Probe]:
        with self.trace.step("guard"):
            draft = self.check(sql, self.policy)
        with self.trace.step("probe", draft.sql) as step:
            probe = await self.caller.probe(draft.sql, execute)
            step.outcome = probe.verdict.name.lower() + f": {probe.message}" * bool(probe.message)
        return draft, probe


@dataclass(frozen=True, slots=True)
class Job:
    """What is known about one question by the time that a model is asked."""

    trial: Trial
    options: Options
    settings: EngineSettings
    graph: KeyGraph
    values: Values | None
    shown: tuple[TableName, ...]  # The tables of the prompt, likeliest first.

    @property
    def trace(self) -> Trace:
        return self.trial.trace


async def draft_answer(prompt: list[Message], job: Job, model: Model, first: Completion | None = None) -> Answer:
    """`first` is a reply to the prompt that has already been fetched."""
    messages, temperature, trial, calls = prompt, 0.0, job.trial, 0
    failures: dict[str, Failure] = {}
    while True:
        if (completion := None if calls else first) is None:
            with job.trace.step("draft") as step:
                completion = await model.complete(messages, temperature)
                step.detail, step.tokens = completion.text, completion.tokens
        calls += 1
        reply = Reply("failure", "was cut off") if completion.truncated else read_reply(completion.text)
        _raise_if_refusal(reply)
        if reply.kind == "reply":
            return small_talk(reply.text[:_TEXT_LENGTH])
        draft = reply.text if reply.kind == "sql" else completion.text
        repeated = draft in failures
        if reply.kind == "failure":
            outcome: Passed | Failure = Failure.of(DraftError(f"the model's reply {reply.text}", SYNTAX_ERROR))
        else:
            outcome = failures.get(draft) or await trial.run(draft)
        if isinstance(outcome, Passed):
            return Answer(outcome.sql, "single", empty=outcome.empty)
        if outcome.sqlstate == READ_ONLY and asks_to_write(trial.question.text, model_wrote=True):
            raise write_refused()
        draft = draft.encode(errors="replace").decode()
        if calls > job.options.max_retries:
            raise AskError(
                f"could not generate a valid query: {outcome.for_caller}",
                outcome.sqlstate,
                detail=f"The last of {calls} drafts was: {draft[:_DRAFT_LENGTH]}",
                hint="Reword the question, or name the tables and columns that you mean.",
            )
        failures[draft] = outcome
        messages = retry_prompt(prompt, draft, outcome.for_model)
        if repeated:  # The prompt alone did not move the model.
            temperature = min(1.0, temperature + 0.4)


def _raise_if_refusal(reply: Reply) -> None:
    if reply.kind == "write":
        raise write_refused()
    if reply.kind == "cannot":
        raise AskError(
            "cannot answer the question from this database",
            INVALID_PARAMETER,
            detail=reply.text[:_TEXT_LENGTH] or "The model found no tables or columns for it.",
            hint="ASK 'what can I ask?' names the tables that you may read.",
        )


def write_refused() -> AskError:
    return AskError(
        "cannot answer a request to change the database",
        READ_ONLY,
        detail="ASK only reads.",
        hint="Make the change in SQL, or ask which rows it would affect.",
    )


def small_talk(text: str) -> Answer:
    sql = f"SELECT {quote_literal(text)}::pg_catalog.text AS reply"
    return Answer(sql, "single", small_talk=True)
