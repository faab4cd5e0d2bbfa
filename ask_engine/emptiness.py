"""Which part of a query left it without rows."""

from collections.abc import Iterator

from sqlglot import exp

from ask_engine import guard
from ask_engine.errors import DraftError
from ask_engine.ports import Caller
from ask_engine.values import Verdict

_MAX_PROBES = 12


async def explain_empty(sql: str, policy: guard.Policy, caller: Caller) -> str:
    """Build the query up a piece at a time, and name the first piece after which no row is left."""
    for _, (query, reason) in zip(range(_MAX_PROBES), _steps(guard.Draft.parse(sql).tree), strict=False):
        try:
            checked = guard.check(query.sql("postgres"), policy)
        except DraftError:
            continue
        if (await caller.probe(checked.sql)).verdict is Verdict.EMPTY:
            return reason
    return "The query as a whole matches nothing."


def _steps(tree: exp.Expr) -> Iterator[tuple[exp.Expr, str]]:
    ctes = tree.ctes if isinstance(tree, exp.Query) else []
    bodies = [(cte.this, ctes[: index + 1]) for index, cte in enumerate(ctes)]
    for body, visible in (*bodies, (tree, ctes)):
        for query, reason in _pieces(body):
            if visible:
                recursive = tree.args["with_"].args.get("recursive")
                query.set("with_", exp.With(expressions=[cte.copy() for cte in visible], recursive=recursive))
            yield query, reason


def _pieces(select: exp.Expr) -> Iterator[tuple[exp.Select, str]]:
    if not isinstance(select, exp.Select) or not (source := select.args.get("from_")):
        return
    if isinstance(source.this, exp.Subquery):
        yield from _pieces(source.this.this)
    query = exp.select("1").from_(source.this.copy())
    name = source.this.name if isinstance(source.this, exp.Table) else source.this.alias
    yield query.copy(), f'"{name}" has no rows that you may see.'
    for join in select.args.get("joins") or ():
        query.append("joins", join.copy())
        yield query.copy(), f"No row is left after {join.sql('postgres').lstrip(', ')}."
    for position, condition in enumerate(_conditions(select.args.get("where"))):
        query = query.where(condition.copy())
        others = " together with the conditions before it" if position else ""
        yield query.copy(), f"No row meets the condition {condition.sql('postgres')}{others}."
    if having := select.args.get("having"):
        grouped = select.copy()
        for clause in ("order", "limit", "offset"):
            grouped.set(clause, None)
        yield grouped, f"No group meets the condition {having.this.sql('postgres')}."


def _conditions(where: exp.Where | None) -> list[exp.Expr]:
    if where is None:
        return []
    condition = where.this.unnest()
    return list(condition.flatten()) if isinstance(condition, exp.And) else [condition]
