"""Tables as the model reads them: one line each, with types, keys and comments."""

import re
from collections.abc import Collection, Mapping

from ask_engine.lexer import quote_literal, quote_name
from schema_sync.catalog import Catalog, Column, Table, TableName

Selection = Mapping[TableName, Collection[str]]  # The columns to show of each table.

_COMMENT_LENGTH = 200
_LABELS = 20
_SHORT_TYPES = {
    "integer": "int",
    "character varying": "text",
    "character": "text",
    "double precision": "float",
    "timestamp with time zone": "timestamptz",
    "timestamp without time zone": "timestamp",
    "time without time zone": "time",
}


def count_tokens(text: str) -> float:
    """An estimate: four characters to a token, and a token for each character of scripts such as Chinese."""
    if text.isascii():
        return len(text) / 4
    wide = sum(character >= "\u2e80" for character in text)
    return wide + (len(text) - wide) / 4


class Listing:
    def __init__(self, catalog: Catalog, search_path: tuple[str, ...]) -> None:
        self.catalog = catalog
        self.search_path = search_path

    def render(self, selection: Selection) -> str:
        """The order is the catalog's, not the question's, so that a model can reuse the last prompt's prefix."""
        return "\n".join(self.line(name, selection) for name in sorted(selection))

    def line(self, name: TableName, selection: Selection) -> str:
        table = self.catalog.tables[name]
        parts = [self._column(table, column, selection) for column in table.columns if column.name in selection[name]]
        if len(table.primary_key) > 1 and set(table.primary_key) <= set(selection[name]):
            parts.append(f"PRIMARY KEY({self._names(table.primary_key)})")
        parts += [
            f"FOREIGN KEY({self._names(key.columns)}) REFERENCES {self.table_name(key.target)}"
            f"({self._names(key.target_columns)})"
            for key in table.foreign_keys
            if len(key.columns) > 1 and key.target in selection and set(key.columns) <= set(selection[name])
        ]
        comment = f" -- {_one_line(table.comment)}" if table.comment else ""
        return f"{self.table_name(name)}({', '.join(parts)}){comment}"

    def table_name(self, name: TableName) -> str:
        """With its schema, unless the search path leads to this very table."""
        first = next((s for s in self.search_path if TableName(s, name.name) in self.catalog.tables), None)
        return self._names(name[1:] if first == name.schema else name, ".")

    def _column(self, table: Table, column: Column, selection: Selection) -> str:
        plain = re.sub(r"\([0-9, ]*\)", "", column.type)
        text = f"{self._names((column.name,))} {_SHORT_TYPES.get(plain, plain)}"
        if column.labels:
            more = ", ..." * (len(column.labels) > _LABELS)
            labels = ", ".join(map(quote_literal, column.labels[:_LABELS]))
            text = f"{self._names((column.name,))} enum({labels}{more})" + "[]" * column.type.endswith("[]")
        if table.primary_key == (column.name,):
            text += " PRIMARY KEY"
        for key in table.foreign_keys:
            if key.columns == (column.name,) and key.target in selection:
                text += f" REFERENCES {self.table_name(key.target)}({self._names(key.target_columns)})"
        return f"{text} /* {_one_line(column.comment)} */" if column.comment else text

    def _names(self, names: tuple[str, ...], separator: str = ", ") -> str:
        return separator.join(quote_name(name, self.catalog.keywords) for name in names)


def _one_line(comment: str) -> str:
    return " ".join(comment.replace("*/", "* /").split())[:_COMMENT_LENGTH]
