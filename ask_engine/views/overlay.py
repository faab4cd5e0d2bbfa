"""While a view is drafted, those that it reads pass for tables, so that guard, mends and checks see only its text."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from psycopg.postgres import types
from sqlglot import exp

from ask_engine import guard
from ask_engine.errors import UNDEFINED_COLUMN, DraftError
from ask_engine.guard.draft import name_of
from ask_engine.guard.scopes import Scopes
from ask_engine.guard.statement import read_statement
from ask_engine.guard.tables import qualify_tables
from ask_engine.lexer import Edit, apply_edits, tokenize
from ask_engine.ports import Caller
from ask_engine.trace import Step
from ask_engine.values import OutputColumn, Privileges, Probe
from ask_engine.views.assembly import Built, with_views
from schema_sync.catalog import Column, Table, TableName

_CATEGORIES = {
    **dict.fromkeys(("int2", "int4", "int8", "numeric", "float4", "float8"), "N"),
    **dict.fromkeys(("text", "varchar", "bpchar", "name"), "S"),
    **dict.fromkeys(("date", "timestamp", "timestamptz", "time", "timetz"), "D"),
    "interval": "T",
    "bool": "B",
}


class LacksColumnError(Exception):
    """A draft wants a column of a view that does not return it."""

    def __init__(self, view: str, column: str, draft: str) -> None:
        super().__init__(f'view "{view}" lacks column "{column}"')
        self.view, self.column, self.draft = view, column, draft


class Overlay:
    """A caller for whom some views exist. Each query gets their CTEs, and passes the guard again as a whole."""

    def __init__(self, views: Sequence[Built], policy: guard.Policy, caller: Caller) -> None:
        self._views = {view.planned.id: view for view in views}
        self._real = policy
        self._caller = caller
        self.schema, schemas = "views", {name.schema for name in policy.catalog.tables}
        while self.schema in schemas:
            self.schema += "_"
        tables = {
            (name := TableName(self.schema, view.planned.id)): Table(
                0, name, "view", view.columns, view.planned.description
            )
            for view in views
        }
        self.policy = replace(
            policy,
            catalog=replace(policy.catalog, tables={**policy.catalog.tables, **tables}),
            readable=replace(policy.readable, tables={**policy.readable.tables, **tables}),
            search_path=(self.schema, *policy.search_path),
        )
        self.lacking: LacksColumnError | None = None  # In the last query that was checked.

    def check(self, sql: str, policy: guard.Policy) -> guard.Draft:
        """Raises LacksColumnError where the view could plainly return the column. A mend would take another's."""
        self.lacking = None
        try:
            return guard.check(sql, policy)
        except DraftError as error:
            self.lacking = self._find_lack(sql) if error.sqlstate == UNDEFINED_COLUMN else None
            if self.lacking and self._has_at_hand(self.lacking.view, self.lacking.column):
                raise self.lacking from None
            raise

    def _find_lack(self, sql: str) -> LacksColumnError | None:
        scopes = Scopes(self.policy.catalog)
        for column in qualify_tables(read_statement(sql), self.policy).tree.find_all(exp.Column):
            name, qualifier = name_of(column.this), name_of(column.args.get("table"))
            sources = [source for source in scopes.around(column) if qualifier in ("", source.name)]
            own = scopes.outputs(column.parent_select).columns if column.parent_select else ()
            ordering = not qualifier and name in own and column.find_ancestor(exp.Order, exp.Group)
            if column.is_star or ordering or any(name in source.columns or not source.complete for source in sources):
                continue
            views = [source.table.name for source in sources if source.table and source.table.schema == self.schema]
            if len(views := [view for view in views if self._has_at_hand(view, name)] or views) == 1:
                return LacksColumnError(views[0], name, sql)
        return None

    def _has_at_hand(self, view: str, name: str) -> bool:
        planned = self._views[view].planned
        stored = (column for table in planned.tables for column in self._real.readable.tables[table].columns)
        passed = (column for each in planned.depends_on for column in self._views[each].columns)
        return any(column.name == name for column in (*stored, *passed))

    def bare(self, sql: str) -> str:
        """A query that has passed `check`, as it reads behind the views' CTEs."""
        tokens = list(tokenize(sql))
        edits = [
            Edit(schema.start, name.start, " " * sql[schema.start - 1].isalnum())
            for schema, dot, name in zip(tokens, tokens[1:], tokens[2:], strict=False)
            if schema.is_name and schema.name == self.schema and dot.key == "." and name.name in self._views
        ]
        return apply_edits(sql, edits)

    def _whole(self, sql: str) -> str:
        whole = with_views(list(self._views.values()), self.bare(sql), self._real.catalog.keywords)
        return guard.check(whole, self._real).sql

    async def columns_of(self, sql: str, names: Sequence[str], tables: Collection[TableName]) -> tuple[Column, ...]:
        """A query's outputs with their real types, under these names or else their own."""
        probe = await self.probe(sql, run=False)
        inputs = (*tables, *(TableName(self.schema, view) for view in self._views))
        enums = {c.name: c for table in inputs for c in self.policy.readable.tables[table].columns if c.labels}
        columns = []
        for name, own, oid in zip(names or probe.columns, probe.columns, probe.types, strict=False):
            if known := types.get(oid):
                array = oid == known.array_oid
                kind, category = known.regtype + "[]" * array, "A" if array else _CATEGORIES.get(known.name, "U")
                columns.append(Column(name, kind, category))
            else:
                columns.append(replace(enums.get(own, Column(name, "user-defined")), name=name, not_null=False))
        return tuple(columns)

    async def probe(self, sql: str, run: bool = True, shape: Sequence[OutputColumn] = ()) -> Probe:
        return await self._caller.probe(self._whole(sql), run)  # A plan gives names, and no types to cast to.

    async def digest(self, sql: str, ordered: bool = False, seconds: float | None = None) -> str | None:
        return await self._caller.digest(self._whole(sql), ordered, seconds)

    async def explain(self, sql: str) -> str | None:
        return await self._caller.explain(self._whole(sql))

    async def membership(self) -> bytes:
        return await self._caller.membership()

    async def privileges(self, oids: Sequence[int] | None = None) -> Privileges:
        return await self._caller.privileges(oids)

    def report(self, step: Step) -> None:
        self._caller.report(step)

    def announce(self, stage: str) -> None:
        self._caller.announce(stage)
