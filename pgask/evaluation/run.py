"""Takes each variant through the questions that it has no result for yet."""

import hashlib
import json
import sys
import time
from collections.abc import Mapping
from contextlib import ExitStack, closing
from dataclasses import astuple
from importlib.metadata import version

import psycopg

from pgask.evaluation.asking import Asker, Rules
from pgask.evaluation.errors import EvalError, NotAskedError
from pgask.evaluation.questions import Case
from pgask.evaluation.results import Journal, Result
from pgask.evaluation.targets import PrivateProxies, RunningProxy, connect
from pgask.evaluation.variants import COMPARABLE, Variant

_GIVE_UP_AFTER = 3  # Failures in a row that are not the questions'.
_PROGRESS_SECONDS = 5
_IMMATERIAL = {"home", "log_level", "pin"}


class Run:
    def __init__(
        self,
        cases: list[Case],
        databases: Mapping[str, str],
        variants: list[Variant],
        target: RunningProxy | PrivateProxies,
        rules: Rules,
    ) -> None:
        self.cases = cases
        self.results: list[tuple[str, dict[str, Result]]] = [(variant.label, {}) for variant in variants]
        self._databases = databases  # By the id of the question.
        self._variants = variants
        self._target = target
        self._rules = rules

    @property
    def key(self) -> str:
        return _digest([self._key(case, variant) for variant in self._variants for case in self.cases])

    def complete(self, journal: Journal) -> None:
        for variant, (_, results) in zip(self._variants, self.results, strict=True):
            kept = {case.id: journal.results.get(self._key(case, variant)) for case in self.cases}
            results |= {name: result for name, result in kept.items() if result}
            if results:
                _say(f"{variant.label}: {len(results)} of {len(self.cases)} results are from an earlier run")
            if len(results) < len(self.cases):
                self._ask_the_rest(variant, results, journal)

    def _ask_the_rest(self, variant: Variant, results: dict[str, Result], journal: Journal) -> None:
        _say(f"{variant.label}: starting")
        # Which model the local runtime serves shows only once it has started.
        model = "none" if self._rules.linking_only else self._target.model_name(variant)
        for name in [name for name, result in results.items() if result.model != model]:
            del results[name]
        pending = [case for case in self.cases if case.id not in results]
        with ExitStack() as running:
            names = sorted({self._databases[case.id] for case in pending})
            askers = {}
            for name, url in running.enter_context(self._target.logins(variant, names)).items():
                try:
                    askers[name] = Asker(running.enter_context(closing(connect(url))), variant.options, self._rules)
                except (NotAskedError, psycopg.Error) as error:
                    raise EvalError(f'could not ask in database "{name}": {error}') from None
            failures, started = 0, time.monotonic()
            said = started
            for done, case in enumerate(pending, 1):
                result = askers[self._databases[case.id]].evaluate(case)
                result.key, result.id = self._key(case, variant), case.id
                result.variant, result.model = variant.label, model
                results[case.id] = result
                journal.add(result)
                failures = failures + 1 if result.outcome == "not asked" else 0
                if failures == _GIVE_UP_AFTER:
                    raise EvalError(f"stopped after {failures} failures in a row: {result.detail}")
                if (now := time.monotonic()) - said >= _PROGRESS_SECONDS or done == len(pending):
                    said, left = now, (now - started) / done * (len(pending) - done)
                    right = sum(each.outcome == "right" for each in results.values())
                    score = "" if self._rules.linking_only else f", {right} right"
                    _say(f"{variant.label}: {len(results)} of {len(self.cases)} done{score}, {left:.0f} s to go")

    def _key(self, case: Case, variant: Variant) -> str:
        settings = variant.settings.model_dump(mode="json", include=set(COMPARABLE) - _IMMATERIAL)
        place = self._target.place(self._databases[case.id])
        return _digest(
            [version("pgask"), case.model_dump(include=set(Case.model_fields)), settings, place, astuple(self._rules)]
        )


def _digest(parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
