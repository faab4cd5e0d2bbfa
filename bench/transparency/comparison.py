"""How a run through the proxy differs from the direct one."""

from difflib import unified_diff
from itertools import islice

from bench.transparency.suite import Outcome, Run

_DIFF_LINES = 30


def differences(direct: Run, proxied: Run) -> dict[str, str]:
    """Describe each test whose status or output differs, or that only one run has."""
    names = sorted(direct.outcomes.keys() | proxied.outcomes.keys())
    pairs = {name: (direct.outcomes.get(name), proxied.outcomes.get(name)) for name in names}
    return {name: _describe(before, after) for name, (before, after) in pairs.items() if before != after}


def _describe(direct: Outcome | None, proxied: Outcome | None) -> str:
    before, after = (outcome.status if outcome else "missing" for outcome in (direct, proxied))
    lines = [f"{before} directly, {after} through the proxy"]
    if direct and proxied:
        diff = unified_diff(_lines(direct), _lines(proxied), "direct", "proxied", lineterm="")
        lines += islice(diff, _DIFF_LINES)
    return "\n    ".join(lines)


def _lines(outcome: Outcome) -> list[str]:
    return outcome.output.decode(errors="backslashreplace").split("\n")
