"""What a model's reply holds: a draft, small talk, or a refusal."""

import json
import re
from typing import Literal, NamedTuple

from ask_engine.guard.statement import COMMANDS, MAX_LENGTH
from ask_engine.lexer import tokenize

_QUERY = r"""\(*\s*(?:select\b|values\s*\(|with\s+(?:recursive\s+)?(?:\w+|"[^"]+")\s*(?:\([^)]*\)\s*)?as\s*(?:not\s+)?(?:materialized\s*)?\()"""  # noqa: E501
_COMMAND = "(?:" + "|".join(sorted(COMMANDS | {"table"})) + r")\b"
# A sentence can begin with "Do" or "Create", so a command counts only in capitals or, at the very start, in none.
_STATEMENT = re.compile(rf"(?i:{_QUERY})|{_COMMAND}|{_COMMAND.upper()[:-2]}\b")
_WITHIN_PROSE = re.compile(
    rf"(?:^|:)[ \t]*`?(?P<line>(?i:{_QUERY})|{_COMMAND.upper()[:-2]}\b)|(?P<word>\b(?=SELECT|WITH)(?i:{_QUERY}))",
    re.MULTILINE,
)
_FENCE = re.compile(r"```(?:[\w-]*[ \t]*\r?\n|(?i:sql)\s)?(.*?)(?:```|\Z)", re.DOTALL)
_MARK = re.compile(r"^\W{0,4}(REPLY|CANNOT|WRITE)\W{0,2}(?::\**|$)(.*)", re.DOTALL | re.MULTILINE)
_SENTENCE = re.compile(r"\n\s*\n\s*(?:[*#]+\s*)?([A-Z][a-z]+)[ ,:]")
_CLAUSES = frozenset(
    """and cross except fetch from full group having inner intersect join left limit offset on or order right select
    union where window""".split()  # noqa: SIM905
)
_THOUGHT_OPENS = re.compile(r"\s*<think(?:ing)?>")
_THOUGHT_CLOSES = re.compile(r"</think(?:ing)?>")


class Reply(NamedTuple):
    kind: Literal["sql", "reply", "cannot", "write", "nothing"]
    text: str = ""


def read_reply(content: str) -> Reply:
    *thoughts, text = _THOUGHT_CLOSES.split(content)
    if _THOUGHT_OPENS.match(text) or (not thoughts and len(text) > 2 * MAX_LENGTH):
        return Reply("nothing")
    text = text.strip()[: 2 * MAX_LENGTH]
    if _starts_statement(text) and not re.search(r"^```", text, re.MULTILINE):
        return Reply("sql", _without_afterword(text))
    blocks = [block.strip() for block in _FENCE.findall(text)]
    statements = [block for block in map(_unwrap_json, (*blocks, text)) if _starts_statement(block)]
    if mark := _MARK.match(text) or (None if statements else _MARK.search(text)):
        if mark[1] == "WRITE":
            return Reply("write")
        return Reply("reply" if mark[1] == "REPLY" else "cannot", mark[2].strip())
    if statements:
        # A model may restate a table's definition before it writes the query.
        queries = [block for block in statements if not block.lower().startswith("create table")]
        return Reply("sql", _without_afterword((queries or statements)[0]))
    if found := _WITHIN_PROSE.search(text):
        start = found.start("line") if found["line"] else found.start("word")
        sql = text[start:].partition("`")[0] if text[start - 1] == "`" else text[start:]
        return Reply("sql", _without_afterword(sql))
    return Reply("nothing")


def _starts_statement(text: str) -> bool:
    first = next(tokenize(text), None)
    return first is not None and _STATEMENT.match(text, first.start) is not None


def _unwrap_json(text: str) -> str:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return text
    sql = value.get("sql") if isinstance(value, dict) else None
    return sql if isinstance(sql, str) else text


def _without_afterword(sql: str) -> str:
    """Cut the prose that follows a query. A second statement stays, for the guard to refuse."""
    end = 0
    for token in tokenize(sql):
        if token.key == ";" and not _starts_statement(sql[token.end :]):
            return sql[: token.start]
        sentence = _SENTENCE.search(sql, end, token.end + 1)
        if sentence and sentence.start(1) == token.start and token.key not in _CLAUSES:
            return sql[:end]
        end = token.end
    return sql
