"""One pass that brings the snapshot and the stored vectors up to date."""

import asyncio
from collections import defaultdict
from dataclasses import dataclass

import structlog

from schema_sync.catalog import Catalog
from schema_sync.documents import ColumnKey, Document, documents
from schema_sync.embedders import Embedder
from schema_sync.reader import CatalogReader, Snapshot
from schema_sync.store import Store, Writer

log = structlog.get_logger()

BATCH_SIZE = 64


@dataclass(frozen=True)
class SyncReport:
    tables: int
    columns: int
    embedded: int
    removed: int


@dataclass(frozen=True)
class Indexed:
    """What a pass left behind."""

    snapshot: Snapshot
    trigger_stamp: str | None
    report: SyncReport


async def index_once(
    reader: CatalogReader, store: Store, embedder: Embedder, known: Snapshot | None, dimensions: int | None
) -> Indexed:
    """Cover all DDL that was committed before the call. `dimensions` is the size of the model's vectors, if known."""
    async with store.writer() as writer:
        # The log is read before the catalog, so no change is consumed that the snapshot does not hold.
        state = await writer.state()
        changes = await writer.logged_changes()
        snapshot = await reader.read(known)
        await writer.drop_other_models(embedder.name, dimensions)
        embedded, removed = await _update_vectors(writer, embedder, snapshot.catalog)
        tables = snapshot.catalog.tables.values()
        report = SyncReport(len(tables), sum(len(table.columns) for table in tables), embedded, removed)
        await writer.finish(embedder.name, snapshot.fingerprint, report.columns, changes)
    if embedded or removed:
        log.info("schema indexed", **vars(report))
    return Indexed(snapshot, state.trigger_stamp, report)


async def _update_vectors(writer: Writer, embedder: Embedder, catalog: Catalog) -> tuple[int, int]:
    changed, gone = await asyncio.to_thread(_compare, catalog, await writer.digests())
    texts = defaultdict(list)
    for document in changed:
        texts[document.digest].append(document)
    groups, embedded = list(texts.values()), 0
    for start in range(0, len(groups), BATCH_SIZE):
        batch = [document for group in groups[start : start + BATCH_SIZE] for document in group]
        reused = await writer.reuse(batch)
        if new := {document.digest: document.text for document in batch if document.digest not in reused}:
            vectors = await embedder.embed(list(new.values()))
            await writer.put(embedder.name, batch, dict(zip(new, vectors, strict=True)))
            embedded += len(new)
    await writer.remove(gone)  # Last, so that a renamed schema keeps its vectors.
    return embedded, len(gone)


def _compare(catalog: Catalog, stored: dict[ColumnKey, bytes]) -> tuple[list[Document], set[ColumnKey]]:
    wanted = list(documents(catalog))
    changed = [document for document in wanted if stored.get(document.key) != document.digest]
    return changed, stored.keys() - {document.key for document in wanted}
