"""The part of a catalog that one caller may read. Nothing else of it may reach the model."""

from dataclasses import replace

from ask_engine.values import Privileges
from schema_sync.catalog import Catalog, Table, TableName


def readable_part(catalog: Catalog, privileges: Privileges) -> Catalog:
    def may_read(table: TableName, columns: tuple[str, ...]) -> bool:
        granted = privileges.get(table, frozenset())
        return table in catalog.tables and (granted is None or granted.issuperset(columns))

    def restrict(table: Table) -> Table:
        keys = tuple(
            key
            for key in table.foreign_keys
            if may_read(table.name, key.columns) and may_read(key.target, key.target_columns)
        )
        if privileges[table.name] is None and keys == table.foreign_keys:
            return table
        return replace(
            table,
            columns=tuple(column for column in table.columns if may_read(table.name, (column.name,))),
            primary_key=table.primary_key if may_read(table.name, table.primary_key) else (),
            unique_keys=tuple(key for key in table.unique_keys if may_read(table.name, key)),
            foreign_keys=keys,
        )

    tables = {name: restrict(table) for name, table in catalog.tables.items() if name in privileges}
    return replace(catalog, tables={name: table for name, table in tables.items() if table.columns})
