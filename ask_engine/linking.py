"""Choose the columns that the model is shown, within a token budget."""

from collections.abc import Iterable

from ask_engine.keys import KeyGraph
from ask_engine.listing import Listing, Selection, count_tokens
from ask_engine.ports import Index
from ask_engine.ranking import rank_columns
from schema_sync.catalog import Catalog, TableName

_NEAREST = 120
_RANKED_SHARE = 0.7  # Of the budget. The rest completes the tables that were chosen.
_MIN_COLUMN_TOKENS = 2

ColumnName = tuple[TableName, str]


async def link(question: str, listing: Listing, index: Index, budget: float) -> Selection:
    catalog = listing.catalog
    if sum(len(table.columns) for table in catalog.tables.values()) * _MIN_COLUMN_TOKENS <= budget:
        whole = {name: {column.name for column in table.columns} for name, table in catalog.tables.items()}
        if count_tokens(listing.render(whole)) <= budget:
            return whole
    ranked = rank_columns(question, catalog, await index.nearest(question, catalog.tables, _NEAREST))
    context, graph = _Context(listing), KeyGraph(catalog)
    for column in ranked[:_NEAREST]:
        context.add(_with_keys(column, catalog, graph, context.selection), budget * _RANKED_SHARE)
    for table in list(context.selection):
        for other in catalog.tables[table].columns:
            if not context.add([(table, other.name)], budget):
                break
    for column in ranked[:_NEAREST]:
        context.add(_with_keys(column, catalog, graph, context.selection), budget)
    return context.selection


def _with_keys(column: ColumnName, catalog: Catalog, graph: KeyGraph, chosen: Selection) -> list[ColumnName]:
    """A column of a new table brings its primary key, and the joins that tie it to the tables already chosen."""
    table = column[0]
    if table in chosen:
        return [column]
    columns = [column, *((table, name) for name in catalog.tables[table].primary_key)]
    for join in [join for join in graph.joins(table) if join.right in chosen] or graph.path(table, chosen):
        columns += [(join.left, name) for name in join.left_columns]
        columns += [(join.right, name) for name in join.right_columns]
    return columns


class _Context:
    def __init__(self, listing: Listing) -> None:
        self._listing = listing
        self.selection: dict[TableName, frozenset[str]] = {}

    def add(self, columns: Iterable[ColumnName], budget: float) -> bool:
        """Add all of the columns if the listing still fits, else none."""
        larger = dict(self.selection)
        for table, name in columns:
            larger[table] = larger.get(table, frozenset()) | {name}
        fits = larger == self.selection or count_tokens(self._listing.render(larger)) <= budget
        if fits:
            self.selection = larger
        return fits
