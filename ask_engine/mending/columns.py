"""Columns that are not where the draft looks for them."""

from collections import Counter
from itertools import takewhile

from sqlglot import exp

from ask_engine.analysis.query import Query
from ask_engine.analysis.routes import Route, equalities, preferred, shortest
from ask_engine.analysis.shapes import (
    clause_of,
    compared,
    grouped_by,
    own,
    strings,
)
from ask_engine.analysis.wording import squeezed, stems
from ask_engine.guard.draft import name_of
from ask_engine.guard.scopes import Source
from ask_engine.lexer import Edit
from ask_engine.mending.joining import reach
from ask_engine.mending.names import is_slip, only, readable, rename
from schema_sync.catalog import TableName

# Words that make a column something else than the bare name means: `max_price` is no price.
_QUALIFYING = frozenset({"min", "max", "avg", "num", "count", "id", "is", "has", "no", "not", "non", "prev", "old"})


async def wrong_alias(query: Query) -> list[Edit]:
    edits = []
    for column in filter(lambda column: column.table, query.missing):
        name, written = name_of(column.this), name_of(column.args["table"])
        sources = next(query.levels(column), [])
        if query.qualifier(column) is None:  # It may be the name of a table that has an alias, or that is not joined.
            meant = [s for level in query.levels(column) for s in level if s.table and s.table.name == written]
            if not meant and any(table.name == written for table in query.job.shown):
                continue
            sources = meant or sources
        owner = _choose(query, column, [source for source in sources if name in readable(query, source)])
        if owner and not any(query.owners(other) == [owner] for other in _partners(column)):  # That would undo a join.
            edits.append(query.put(column, query.quote(owner.name, name)))
    return edits


async def short_name(query: Query) -> list[Edit]:
    """A name with or without its table's: `name` for `river_name`, `customer_id` for `id`."""

    def matches(written: str, source: Source, name: str) -> bool:
        if source.table is None:
            return False
        words = stems(source.table.name)
        prefixes = {squeezed(source.table.name), *words[-1:], _shared_prefix(source.columns)} - {""}
        short, long = sorted((squeezed(written), squeezed(name)), key=len)
        head = long.removesuffix(short)
        return long.endswith(short) and (head in prefixes or squeezed(head) in prefixes)

    return rename(query, matches)


def _shared_prefix(columns: tuple[str, ...]) -> str:
    shared = takewhile(lambda letters: len(set(letters)) == 1, zip(*columns, strict=False))
    return squeezed("".join(letters[0] for letters in shared)) if len(columns) > 2 else ""


async def near_name(query: Query) -> list[Edit]:
    """A slip, or a name that lacks a word: `range` for `range_miles`. A word too many may be a condition."""

    def lacks_word(written: str, source: Source, name: str) -> bool:
        extra = Counter(stems(name)) - Counter(stems(written))
        return set(stems(written)) < set(stems(name)) and extra.total() == 1 and _QUALIFYING.isdisjoint(extra)

    return rename(query, lambda written, _, name: is_slip(written, name)) or rename(query, lacks_word)


async def wrong_table(query: Query) -> list[Edit]:
    """One other table has all the columns, and nothing speaks for the one that the draft reads."""
    for select in query.selects:
        sources, used = query.scopes.of(select), own(select, exp.Column)
        used = [column for column in used if column in query.missing or query.owners(column) == sources]
        if len(sources) != 1 or sources != query.stored(select) or not any(c in query.missing for c in used):
            continue
        old, names = query.table(sources[0]).name, {name_of(column.this) for column in used}
        new = only(t for t in filter(query.within_reach, query.job.shown) if names.issubset(query.names_in(t)))
        if new is None or new == old or any(isinstance(item, exp.Star) for item in select.expressions):
            continue
        keys = {name for join in query.joins(old) for name in join.left_columns}
        shares = bool(names.intersection(sources[0].columns) - keys)
        summed = any(column in query.missing and column.find_ancestor(exp.AggFunc) for column in used)
        words = query.evidence.request
        if words.names(old.name) or not words.is_english or not (shares or summed or words.names(new.name)):
            continue
        if await _values_stay(query, select, old, new):
            continue
        node = select.args["from_"].this
        alias = f" AS {query.quote(old.name)}" * (not node.alias and any(column.table for column in used))
        return [Edit(query.span(node.args["db"])[0], query.span(node.this)[1], query.quote(*new) + alias)]
    return []


async def _values_stay(query: Query, select: exp.Select, old: TableName, new: TableName) -> bool:
    """Whether the draft looks for a value in the old table that the new one may lack."""
    for _, tested, others in compared(select):
        for literal in strings(others):
            ref = query.ref(tested)
            if ref and ref.table.name == old and not await query.evidence.holds(new, ref.column.name, literal.name):
                return True
    return False


async def unjoined_table(query: Query) -> list[Edit]:
    """Join the nearest table that has the column."""
    for column in query.missing:
        name, written = name_of(column.this), name_of(column.args.get("table"))
        unknown = bool(written) and query.qualifier(column) is None
        meant = [table for table in query.job.shown if unknown and table.name == written] or query.job.shown
        goals = [table for table in meant if query.within_reach(table) and name in query.names_in(table)]
        starts = [source.table for source in query.stored(column.parent_select) if source.table]
        route = preferred(query, shortest(query, starts, goals.__contains__))
        if route and len(route) > 1 and (await near_name(query) or not _is_borne_out(query, column, route)):
            return []
        if route and (edits := reach(query, column, route, name)):
            return edits
    return []


def _is_borne_out(query: Query, column: exp.Column, route: Route) -> bool:
    """A column of the same name far away is about something else, as a writer's birthday is no reader's."""
    tested = any(side is column and strings(others) for _, side, others in compared(query.tree))
    return tested or all(join.refers for join in route) or query.evidence.request.names(route[-1].right.name)


async def ambiguous_column(query: Query) -> list[Edit]:
    edits = []
    for column in query.columns:
        owners, select = query.owners(column), column.parent_select
        if len(owners) < 2 or select is None or any(source.merged != () for source in owners):
            continue
        outputs = [item.output_name.lower() for item in select.expressions]
        is_output = isinstance(column.parent, exp.Ordered) and outputs.count(column.name.lower()) == 1
        if not is_output and (owner := _choose(query, column, owners)):
            edits.append(query.put(column, query.quote(owner.name, name_of(column.this))))
    return edits


def _choose(query: Query, column: exp.Column, owners: list[Source]) -> Source | None:
    """The one that is grouped by, or any where the join makes them equal, or the one that is no mere reference."""
    name, select = name_of(column.this), column.parent_select
    if len(owners) < 2 or select is None:
        return only(owners)
    grouped = [
        query.owners(key) for key in grouped_by(select) if isinstance(key, exp.Column) and name_of(key.this) == name
    ]
    if clause_of(column) == "expressions" and (owner := only(each[0] for each in grouped if len(each) == 1)):
        return owner
    equal, sides = set(equalities(query, select)), {join.side for join in select.args.get("joins") or ()}
    if all(any(((b.name, name), (a.name, name)) in equal for a in owners[:n]) for n, b in enumerate(owners) if n):
        differ = not sides <= {"", "LEFT"} or ("LEFT" in sides and column.find_ancestor(exp.AggFunc, exp.Is))
        return None if differ else owners[0]
    return None if _partners(column) else only(source for source in owners if not _refers(query, source, name))


def _partners(column: exp.Column) -> list[exp.Column]:
    """The columns that it is set equal to."""
    return [c for c in own(column.parent, exp.Column) if c is not column] if isinstance(column.parent, exp.EQ) else []


def _refers(query: Query, source: Source, name: str) -> bool:
    joins = query.joins(source.table) if source.table else []
    return any(join.refers and name in join.left_columns for join in joins)
