"""Reads the question file: one JSON object a line."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError, field_validator

from pgask.evaluation.errors import EvalError

_Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Reads(BaseModel):
    """What one gold query names, as `table` and `table.column`, with or without the schema."""

    model_config = ConfigDict(extra="forbid")

    tables: list[_Text] = []
    columns: list[_Text] = []


class Case(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True, extra="allow")

    id: str
    question: _Text = Field(max_length=4000)
    gold: list[_Text]  # Any one is right. With none, the question should be refused.
    db: str = ""
    instructions: str = Field("", max_length=4000)
    category: str = ""
    ordered: bool = False
    tie_at_limit: bool = False
    reads: list[Reads] = []

    @field_validator("gold", mode="before")
    @classmethod
    def _one_or_several(cls, gold: object) -> object:
        return ([gold] if gold.strip() else []) if isinstance(gold, str) else gold

    @field_validator("*")
    @classmethod
    def _without_nul(cls, value: object) -> object:
        if any(isinstance(each, str) and "\0" in each for each in (value if isinstance(value, list) else [value])):
            raise ValueError("PostgreSQL's text cannot hold a NUL character")
        return value


def read_cases(path: Path) -> list[Case]:
    cases: list[Case] = []
    lines: dict[str, int] = {}
    try:
        with path.open(encoding="utf-8-sig") as file:
            for number, line in enumerate(file, 1):
                if not line.strip():
                    continue
                try:
                    cases.append(case := _parse(line, number))
                    if lines.setdefault(case.id, number) != number:
                        raise ValueError(f'id "{case.id}" is already used on line {lines[case.id]}')
                except ValueError as error:
                    raise EvalError(f'invalid question in "{path}", line {number}: {error}') from None
    except UnicodeError:
        raise EvalError(f'cannot read "{path}": it is not UTF-8 text; save it as UTF-8') from None
    except OSError as error:
        raise EvalError(f'could not read "{path}": {error.strerror}') from None
    if not cases:
        raise EvalError(f'there is no question in "{path}"')
    return cases


def pick(cases: list[Case], ids: Sequence[str], categories: Sequence[str], limit: int | None) -> list[Case]:
    for field, wanted in (("id", set(ids)), ("category", set(categories))):
        if unknown := wanted - {getattr(case, field) for case in cases}:
            raise EvalError(f'no {"chosen " * bool(ids and field != "id")}question has {field} "{min(unknown)}"')
        cases = [case for case in cases if not wanted or getattr(case, field) in wanted]
    return cases[:limit]


def _parse(line: str, number: int) -> Case:
    form = 'write one object a line, such as {"question": "How many orders?", "gold": "SELECT count(*) FROM orders"}'
    try:
        given = json.loads(line, object_pairs_hook=_fields)
    except json.JSONDecodeError as error:
        raise ValueError(
            f"it is not JSON ({error.msg.removesuffix(' at')} at column {error.pos + 1}); {form}"
        ) from None
    except RecursionError:
        given = None
    if not isinstance(given, dict):
        raise ValueError(form)
    try:
        return Case.model_validate({"id": number} | given)
    except ValidationError as error:
        problem = error.errors()[0]
        name, reason = ".".join(map(str, problem["loc"])), problem["msg"].removeprefix("Value error, ")
        raise ValueError(f'"{name}" is missing' if problem["type"] == "missing" else f'"{name}": {reason}') from None


def _fields(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for written, value in pairs:
        if (name := written.strip().lower()) in fields:
            raise ValueError(f"{json.dumps(name)} is given twice")
        fields[name] = value
    # Exports write null or "" for an empty cell.
    return {name: value for name, value in fields.items() if value not in (None, "") or name in ("question", "gold")}
