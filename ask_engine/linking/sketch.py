"""The query that a column set suggests. It is whole SQL, but only the direct path judges whether it is the answer."""

from ask_engine.keys import Join
from ask_engine.lexer import quote_literal, quote_name
from ask_engine.linking.periods import bounds
from ask_engine.linking.picks import Pick, is_grain
from ask_engine.linking.roles import is_date, labels_of
from ask_engine.linking.sets import ColumnSet
from ask_engine.linking.slots import Slot
from ask_engine.listing import Listing
from schema_sync.catalog import TableName


def counts_rows(slot: Slot, pick: Pick | None) -> bool:
    """Whether the slot is about how many rows there are."""
    return (slot.function == "count" or slot.may_count) and (pick is None or pick.column is None)


def is_aggregated(slot: Slot, pick: Pick | None) -> bool:
    return bool(slot.function) or (pick is not None and counts_rows(slot, pick))


def holder_of(found: ColumnSet) -> tuple[Slot, Pick] | None:
    """What "has" the most or enough of something: the thing named last before an order or filter that aggregates."""
    holder = None
    for slot, pick in zip(found.slots, found.picks, strict=True):
        if slot.role in ("order", "filter") and is_aggregated(slot, pick):
            return holder
        if pick and slot.role in ("show", "subject", "group") and (holder is None or slot.text != holder[0].text):
            holder = slot, pick
    return None


class Sketch:
    def __init__(self, found: ColumnSet, listing: Listing) -> None:
        self._found = found
        self._listing = listing

    def sql(self) -> str:
        found, placed = self._found, self._found.placed
        grouped = any(is_aggregated(*each) for each in zip(found.slots, found.picks, strict=True))
        shown = [(s, p) for s, p in placed if s.role == "show" or (s.role == "group" and (grouped or p.column))]
        named = {pick.table.name for _, pick in shown if pick.column}
        # "Which singer is the oldest? Give the name" shows only the name.
        shown = [(s, p) for s, p in shown if p.column or s.role == "group" or p.table.name not in named]
        outputs = [each for slot, pick in shown for each in self._outputs(slot, pick, grouped)]
        keys = list(outputs)
        for _, pick in filter(None, [*shown, holder_of(found)]):
            keys += [] if pick.column else [self._name(pick.table.name, name) for name in pick.table.primary_key]
        outputs += [self._labelled(slot, pick) for slot, pick in placed if slot.role == "aggregate"]
        repeats = not grouped and any(slot.distinct for slot, _ in shown)
        conditions = [(is_aggregated(s, p), self._condition(s, p)) for s, p in placed if s.literals]
        clauses = {
            "SELECT DISTINCT" if repeats else "SELECT": ", ".join(dict.fromkeys(map(self._aliased, outputs))) or "*",
            "FROM": " ".join([self._listing.table_name(found.tables[0]), *map(self._joined, found.joins)]),
            "WHERE": " AND ".join(text for on_groups, text in conditions if not on_groups),
            "GROUP BY": ", ".join(dict.fromkeys(keys)) if grouped else "",
            "HAVING": " AND ".join(text for on_groups, text in conditions if on_groups),
            "ORDER BY": self._order(outputs, keys if any(is_grain(slot) for slot, _ in shown) else []),
        }
        return " ".join(f"{word} {text}" for word, text in clauses.items() if text)

    def condition_of(self, join: Join) -> str:
        pairs = zip(join.left_columns, join.right_columns, strict=True)
        return " AND ".join(f"{self._name(join.left, left)} = {self._name(join.right, right)}" for left, right in pairs)

    def _joined(self, join: Join) -> str:
        return f"JOIN {self._listing.table_name(join.right)} ON {self.condition_of(join)}"

    def _name(self, table: TableName, column: str) -> str:
        name = quote_name(column, self._listing.catalog.keywords)
        return f"{self._listing.table_name(table)}.{name}" if self._found.joins else name

    def _outputs(self, slot: Slot, pick: Pick, grouped: bool) -> list[str]:
        table = pick.table
        if pick.column is None and not grouped:
            return [f"{self._listing.table_name(table.name)}.*" if self._found.joins else "*"]
        if pick.column is None:
            names = (*table.primary_key, *(column.name for column in labels_of(table)))
            return [self._name(table.name, name) for name in names or [table.columns[0].name]]
        name = self._name(pick.table.name, pick.column.name)
        return [f"date_trunc('{slot.terms[0]}', {name})::date" if is_grain(slot) and is_date(pick.column) else name]

    def _aliased(self, output: str) -> str:
        return f"{output} AS {output.split(chr(39))[1]}" if output.startswith("date_trunc('") else output

    def _value(self, slot: Slot, pick: Pick | None) -> str:
        if pick is None or pick.column is None:
            return "count(*)"
        name = self._name(pick.table.name, pick.column.name)
        return f"{slot.function}({'DISTINCT ' * slot.distinct}{name})" if slot.function else name

    def _labelled(self, slot: Slot, pick: Pick) -> str:
        label = f"{slot.function}_{pick.column.name}" if pick.column and slot.function != "count" else ""
        return self._value(slot, pick) + f" AS {quote_name(label, self._listing.catalog.keywords)}" * bool(label)

    def _condition(self, slot: Slot, pick: Pick) -> str:
        value, operator = self._value(slot, pick), slot.operator
        spans = [span for literal in slot.literals if (span := bounds(literal.text))]
        if pick.column and is_date(pick.column) and len(spans) == len(slot.literals):
            if operator in ("=", "BETWEEN"):
                spans = [(spans[0][0], spans[-1][1])] if operator == "BETWEEN" else spans
                either = " OR ".join(f"{value} >= {first} AND {value} < {after}" for first, after in spans)
                return f"({either})" if len(spans) > 1 else either
            return f"{value} {'>=' if '>' in operator else '<'} {spans[0][operator in ('>', '<=')]}"
        numeric = pick.column is None or pick.column.category == "N"
        texts = [each.text if numeric and each.kind == "N" else quote_literal(each.text) for each in slot.literals]
        texts = list(map(quote_literal, pick.values)) or texts
        if operator == "BETWEEN":
            return f"{value} BETWEEN {texts[0]} AND {texts[-1]}"
        return f"{value} IN ({', '.join(texts)})" if len(texts) > 1 else f"{value} {operator} {texts[0]}"

    def _order(self, outputs: list[str], otherwise: list[str]) -> str:
        terms, limit = [], ""
        for slot, pick in zip(self._found.slots, self._found.picks, strict=True):
            if slot.role == "order" and (pick or slot.function or outputs):
                value = self._value(slot, pick) if pick or slot.function else "1"
                terms.append(value + " DESC NULLS LAST" * (slot.operator == "DESC"))
                if slot.limit is not None:
                    limit = f" LIMIT {slot.limit}" if slot.limit else " FETCH FIRST 1 ROW WITH TIES"
        return ", ".join(terms or dict.fromkeys(otherwise)) + limit
