"""A parsed draft, and what it is checked against."""

from collections.abc import Collection
from dataclasses import dataclass

import sqlglot
from sqlglot import exp
from sqlglot.errors import ParseError

from ask_engine.errors import SYNTAX_ERROR, DraftError
from ask_engine.lexer import Edit, Token, apply_edits, fold, tokenize
from schema_sync.catalog import Catalog


@dataclass(frozen=True, slots=True)
class Policy:
    catalog: Catalog
    readable: Catalog  # The part of the catalog that the caller may read.
    search_path: tuple[str, ...]
    extra_functions: frozenset[str] = frozenset()
    arguments: int = 0


@dataclass(frozen=True, slots=True)
class Draft:
    sql: str
    tokens: list[Token]
    tree: exp.Expr

    @classmethod
    def parse(cls, sql: str) -> "Draft":
        try:
            return cls(sql, list(tokenize(sql)), sqlglot.parse_one(sql, read="postgres"))
        except Exception as error:  # On some malformed calls sqlglot fails with errors that are not its own.
            near = error.errors[0].get("highlight") if isinstance(error, ParseError) and error.errors else None
            raise DraftError(f'syntax error at or near "{near}"' if near else "syntax error", SYNTAX_ERROR) from None

    def edited(self, edits: Collection[Edit]) -> "Draft":
        return Draft.parse(apply_edits(self.sql, edits)) if edits else self


def name_of(node: exp.Expr | None) -> str:
    """The name that PostgreSQL takes an identifier for; empty for no identifier."""
    if isinstance(node, exp.ColumnDef | exp.TableAlias):
        node = node.this
    if node is None:
        return ""
    return node.name if node.args.get("quoted") else fold(node.name)


def visible_name(item: exp.Expr) -> str:
    """What the rest of the query calls a table or an output: its alias, or else its own name."""
    return name_of(item.args.get("alias") or item.this)


def start_of(node: exp.Expr) -> int:
    """Where an identifier or a star begins in the text."""
    start = node.meta.get("start")
    if not isinstance(start, int):
        raise DraftError(f'syntax error at or near "{node.name}"', SYNTAX_ERROR)
    return start
