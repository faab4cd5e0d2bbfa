"""Conditions that run, and that no row can meet as they are written."""

import re

from sqlglot import exp

from ask_engine.analysis.query import Query
from ask_engine.analysis.shapes import compared, strings
from ask_engine.lexer import Edit, quote_literal


async def null_comparison(query: Query) -> list[Edit]:
    return [
        query.put(node, f"{query.text(tested)} IS {'NOT ' * isinstance(node, exp.NEQ)}NULL")
        for node, tested, others in compared(query.tree)
        if isinstance(node, exp.EQ | exp.NEQ) and isinstance(others[0], exp.Null)
    ]


async def folded_case(query: Query) -> list[Edit]:
    """`lower(city) = 'Oslo'`."""
    edits = []
    for node, tested, others in compared(query.tree):
        if isinstance(tested, exp.Lower | exp.Upper) and isinstance(node, exp.EQ | exp.In | exp.Like):
            fold = str.lower if isinstance(tested, exp.Lower) else str.upper
            unlike = [literal for literal in strings(others) if fold(literal.name) != literal.name]
            edits += [query.put(literal, quote_literal(fold(literal.name))) for literal in unlike]
    return edits


async def whole_day(query: Query) -> list[Edit]:
    """A timestamp equals a date only at midnight."""
    return [
        query.put(tested, f"CAST({query.text(tested)} AS date)")
        for node, tested, others in compared(query.tree)
        if isinstance(node, exp.EQ) and (ref := query.ref(tested)) and ref.column.type.startswith("timestamp")
        if not query.evidence.request.says("midnight|00 00")
        if isinstance(others[0], exp.CurrentDate) or re.fullmatch(r"'\d{4}-\d\d-\d\d'", others[0].sql())
    ]
