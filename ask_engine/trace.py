"""The steps of one ASK, for ASK TRACE and the history."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

_DETAIL_LENGTH = 4000


@dataclass(slots=True)
class Step:
    stage: str
    detail: str = ""
    outcome: str = "ok"
    ms: float = 0.0
    tokens: int = 0  # Only a model call has any.


class Trace:
    def __init__(self) -> None:
        self.steps: list[Step] = []

    @property
    def model_calls(self) -> int:
        return sum(step.tokens > 0 for step in self.steps)

    @property
    def tokens(self) -> int:
        return sum(step.tokens for step in self.steps)

    @contextmanager
    def step(self, stage: str, detail: str = "") -> Iterator[Step]:
        """Time the work inside, which may fill in the rest. Steps do not nest, so that their times add up."""
        step, started = Step(stage, detail), time.monotonic()
        self.steps.append(step)
        try:
            yield step
        except BaseException as error:
            step.outcome = f"error: {error}"
            raise
        finally:
            step.ms = round((time.monotonic() - started) * 1000, 3)
            step.detail = step.detail[:_DETAIL_LENGTH].replace("\0", "").encode(errors="replace").decode()
