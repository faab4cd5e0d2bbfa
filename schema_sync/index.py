"""A database's catalog and column embeddings, kept current."""

import asyncio
from collections.abc import Collection

from schema_sync.catalog import Catalog, Match, TableName
from schema_sync.coalescing import Coalescer
from schema_sync.embedders import Embedder
from schema_sync.errors import IndexUnavailableError
from schema_sync.indexer import Indexed, SyncReport, index_once
from schema_sync.listener import Listener
from schema_sync.reader import CatalogReader
from schema_sync.settings import IndexSettings
from schema_sync.store import Store

__all__ = ["SchemaIndex", "SyncReport"]


class SchemaIndex:
    """`sync`, `current` and `nearest` fail with NotInstalledError or IndexUnavailableError, and are safe to cancel."""

    def __init__(self, url: str, embedder: Embedder, settings: IndexSettings) -> None:
        self._reader = CatalogReader(url)
        self._store = Store(url)
        self._embedder = embedder
        self._listener = Listener(url, settings.poll_interval, self._poll)
        self._listening: asyncio.Task[None] | None = None
        self._passes = Coalescer(self._index)
        self._fingerprints = Coalescer(self._reader.fingerprint)
        self._indexed: Indexed | None = None
        self._dimensions: int | None = None

    @property
    def latest(self) -> Catalog | None:
        """The last snapshot that was fully indexed."""
        return self._indexed.snapshot.catalog if self._indexed else None

    def start(self) -> None:
        """Index in the background from now on."""
        if self._listening is None:
            self._listening = asyncio.create_task(self._listener.run())

    async def close(self) -> None:
        """Stop and disconnect. The embedder stays open, since other databases may share it."""
        if self._listening is not None:
            self._listening.cancel()
            await asyncio.wait([self._listening])
        await self._passes.close()
        await self._fingerprints.close()
        self._reader.close()
        self._store.close()

    async def sync(self) -> SyncReport:
        """Compare the whole index with the catalog, and embed what differs."""
        return (await self._passes.run()).report

    async def current(self) -> Catalog:
        """Return a snapshot that holds all DDL committed before the call, once its columns are embedded."""
        state = await self._store.state()
        indexed = self._indexed
        if (
            indexed is None
            or state.pending
            # Another proxy has consumed the log, or the triggers were off for a while.
            or (state.fingerprint, state.trigger_stamp) != (indexed.snapshot.fingerprint, indexed.trigger_stamp)
            or state.model != self._embedder.name
            or (state.trigger_stamp is None and await self._fingerprints.run() != indexed.snapshot.fingerprint)
        ):
            indexed = await self._passes.run()
        return indexed.snapshot.catalog

    async def nearest(self, text: str, tables: Collection[TableName], limit: int) -> list[Match]:
        """Return the columns of `tables` that lie nearest to `text`, best first."""
        if not text.strip() or not tables or limit <= 0:
            return []
        [vector] = await self._embedder.embed([text])
        self._dimensions = len(vector)
        matches = await self._store.nearest(self._embedder.name, vector, tables, limit)
        if matches is None:
            await self._passes.run()
            matches = await self._store.nearest(self._embedder.name, vector, tables, limit)
        if matches is None:
            raise IndexUnavailableError("could not search the schema index: another embedding model is rebuilding it")
        return matches

    async def _poll(self) -> None:
        # Another model's index is left alone here, or two idle proxies would rebuild it in turns for ever.
        state = await self._store.state()
        indexed = self._indexed
        if (
            indexed is None
            or state.pending
            or state.model is None
            or await self._fingerprints.run() != indexed.snapshot.fingerprint
        ):
            await self._passes.run()

    async def _index(self) -> Indexed:
        known = self._indexed.snapshot if self._indexed else None
        self._indexed = await index_once(self._reader, self._store, self._embedder, known, self._dimensions)
        return self._indexed
