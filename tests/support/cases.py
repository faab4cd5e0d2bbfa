"""Rule cases kept as data: `-- case: name`, the input, then `-- expect:` and the output, or `-- expect: verdict`."""

import re

import pytest


def read_cases(*paths):
    cases = []
    for path in paths:
        for block in re.split(r"^-- case: ", path.read_text(encoding="utf-8"), flags=re.MULTILINE)[1:]:
            name, _, body = block.partition("\n")
            given, _, expected = body.partition("\n-- expect:")
            cases.append(pytest.param(given, expected.strip(), id=f"{path.stem}: {name}"))
    return cases
