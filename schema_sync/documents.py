"""The text that stands for each column in the index."""

import hashlib
from collections.abc import Iterator
from typing import NamedTuple

from schema_sync.catalog import Catalog
from schema_sync.words import split_words

# A long comment would drown the names, and an endpoint refuses a text that is too long.
_COLUMN_COMMENT_LENGTH = 500
_TABLE_COMMENT_LENGTH = 150


class ColumnKey(NamedTuple):
    schema: str
    table: str
    column: str


class Document(NamedTuple):
    key: ColumnKey
    text: str
    digest: bytes


def documents(catalog: Catalog) -> Iterator[Document]:
    for (schema, name), table in catalog.tables.items():
        table_words = split_words(name)  # Without the schema's, so that a schema per tenant shares its vectors.
        for column in table.columns:
            heading = " ".join([*table_words, *split_words(column.name), f"({column.type})"])
            parts = (heading, column.comment[:_COLUMN_COMMENT_LENGTH], table.comment[:_TABLE_COMMENT_LENGTH])
            text = ". ".join(part for part in parts if part)
            digest = hashlib.blake2b(text.encode(), digest_size=16).digest()
            yield Document(ColumnKey(schema, name, column.name), text, digest)
