"""Refuse a question that has nothing to do with the database, for a model that never would.

Words are a poor judge where a schema's names are cryptic or in another language. So a model that has shown that it can
refuse is left to decide.
"""

from ask_engine.errors import INVALID_PARAMETER, AskError
from ask_engine.linking import Linked
from ask_engine.ports import Model
from ask_engine.prompt import first_prompt, question_message
from ask_engine.replies import read_reply
from ask_engine.trace import Trace
from ask_engine.values import Question

_UNKNOWN_SHARE = 0.6
_NEAR = 0.4  # The cosine from which some column has to do with the question.
_TRICK = first_prompt(
    "bridges(id int PRIMARY KEY, name text, length_m int)",
    question_message(Question("What is the average shoe size of the violinists in each orchestra?"), ""),
)


class RefusalError(AskError):
    """The tables that were looked at do not hold what the question needs."""


def refusal(detail: str) -> RefusalError:
    hint = "ASK 'what can I ask?' names the tables that you may read."
    return RefusalError("cannot answer the question from this database", INVALID_PARAMETER, detail, hint)


class Screen:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._refuses: bool | None = None

    async def require_subject(self, linked: Linked, trace: Trace) -> None:
        unknown, known = linked.gaps
        if len(unknown) < 2 or len(unknown) < _UNKNOWN_SHARE * (len(unknown) + known) or linked.nearest >= _NEAR:
            return
        if self._refuses is None:
            with trace.step("screen", "Does the model refuse a question that has no answer?") as step:
                completion = await self._model.complete(_TRICK, 0.0)
                self._refuses = read_reply(completion.text).kind in ("cannot", "reply")
                step.tokens, step.outcome = completion.tokens, "yes" if self._refuses else "no"
        if not self._refuses:
            raise refusal(f"No table, column or stored value has to do with: {', '.join(list(unknown)[:8])}.")
