"""The rule on columns. It refuses only what is surely wrong; PostgreSQL has the last word."""

from sqlglot import exp

from ask_engine.errors import NOT_ALLOWED, UNDEFINED_COLUMN, UNDEFINED_TABLE, DraftError
from ask_engine.guard.calls import refuse_hidden_call
from ask_engine.guard.draft import Draft, Policy, name_of
from ask_engine.guard.scopes import Scopes, Source
from ask_engine.lexer import quote_name

_SYSTEM_COLUMNS = frozenset({"ctid", "tableoid", "xmin", "xmax", "cmin", "cmax"})


def require_known_columns(draft: Draft, policy: Policy) -> Draft:
    scopes = Scopes(policy.catalog)
    for column in draft.tree.find_all(exp.Column):
        collation = isinstance(column.parent, exp.Collate) and column.arg_key == "expression"
        if column.is_star or collation or not isinstance(column.this, exp.Identifier):
            continue
        name, qualifier = name_of(column.this), name_of(column.args.get("table"))
        sources = list(scopes.around(column))
        if qualifier:
            sources = _named(qualifier, sources)
        if owner := next((source for source in sources if name in source.columns), None):
            _require_readable(name, owner, policy)
        elif name not in _SYSTEM_COLUMNS and all(source.complete for source in sources):
            if qualifier or not _may_be_other_name(column, sources, scopes, policy):
                shown = f"{qualifier}.{name}" if qualifier else name
                hint = _where_it_is(name, policy)
                raise DraftError(f'column "{shown}" does not exist', UNDEFINED_COLUMN, hint=hint)
        if qualifier and not all(name in source.columns for source in sources):
            refuse_hidden_call(name, policy)  # We cannot tell which of them PostgreSQL will take.
    return draft


def _named(qualifier: str, sources: list[Source]) -> list[Source]:
    # A function without an alias goes by its own name, which we do not keep.
    named = [source for source in sources if source.name in (qualifier, "")]
    if not named:
        raise DraftError(
            f'"{qualifier}" is not in the FROM clause', UNDEFINED_TABLE, hint="Join its table, or use the right alias."
        )
    return named


def _require_readable(name: str, owner: Source, policy: Policy) -> None:
    if owner.table is None:
        return
    readable = policy.readable.tables[owner.table]
    stored = policy.catalog.tables[owner.table].columns[owner.columns.index(name)]
    if stored not in readable.columns:
        raise DraftError(f'reading column "{name}" is not allowed', NOT_ALLOWED, hint="Use only the listed columns.")


def _may_be_other_name(column: exp.Column, sources: list[Source], scopes: Scopes, policy: Policy) -> bool:
    """Whether a bare name can be a keyword, a whole row or an output column."""
    name = name_of(column.this)
    if name in policy.catalog.keywords or any(source.name == name for source in sources):
        return True
    clause = column.find_ancestor(exp.Order, exp.Group, exp.Distinct, exp.Select, exp.With)
    if clause is None or isinstance(clause, exp.With):
        return True
    if isinstance(clause, exp.Select) or not isinstance(clause.parent, exp.Query):
        return False
    outputs = scopes.outputs(clause.parent)
    return name in outputs.columns or not outputs.complete


def _where_it_is(name: str, policy: Policy) -> str:
    keywords = policy.catalog.keywords
    places = [
        f"{quote_name(table.name.name, keywords)}.{quote_name(column.name, keywords)}"
        for table in policy.readable.tables.values()
        for column in table.columns
        if column.name.lower() == name.lower()
    ]
    if not places:
        return "No table has such a column."
    return f"The columns of that name are {', '.join(places[:5])}. Join the table that has the one you need."
