"""An answer's SQL in another engine's dialect, for ASK SQL. It is shown, never run."""

import sqlglot
from sqlglot.dialects.dialect import Dialects
from sqlglot.errors import ErrorLevel, SqlglotError

from ask_engine.errors import FEATURE_NOT_SUPPORTED, INVALID_PARAMETER, AskError
from ask_engine.lexer import Edit, apply_edits, tokenize

DIALECTS = sorted(dialect.value for dialect in Dialects if dialect.value)
_OTHER_NAMES = {"postgresql": "postgres", "mssql": "tsql", "sqlserver": "tsql", "mariadb": "mysql"}


def require_dialect(name: str) -> str:
    """sqlglot's name for the dialect."""
    dialect = _OTHER_NAMES.get(name.lower(), name.lower())
    if dialect not in DIALECTS:
        raise AskError(
            f'invalid value for setting "ask.dialect": "{name}"',
            INVALID_PARAMETER,
            hint=f"The dialects are {', '.join(DIALECTS)}.",
        )
    return dialect


def render(sql: str, name: str) -> str:
    if (dialect := require_dialect(name)) == "postgres":
        return sql
    tokens = list(tokenize(sql))
    built_in = [  # No other engine has that schema, and sqlglot translates only the bare name of a function or type.
        Edit(token.start, dot.end, "")
        for token, dot, following in zip(tokens, tokens[1:], tokens[2:], strict=False)
        if (token.key, dot.key) == ("pg_catalog", ".") and not following.key.startswith("pg_")
    ]
    try:
        return sqlglot.transpile(apply_edits(sql, built_in), "postgres", dialect, unsupported_level=ErrorLevel.RAISE)[0]
    except (SqlglotError, RecursionError) as error:
        raise AskError(
            f'cannot write the query in dialect "{dialect}"',
            FEATURE_NOT_SUPPORTED,
            detail=f"{str(error).splitlines()[0].rstrip('.')}. The query is: {sql}",
            hint="RESET ask.dialect to get it as PostgreSQL runs it.",
        ) from None
