"""An engine for each database, put together from the real model, index and store."""

import asyncio
from collections.abc import Sequence
from contextlib import AsyncExitStack

import structlog

from ask_engine.engine import Engine
from ask_engine.errors import SYSTEM_ERROR, AskError
from ask_engine.memory import Store
from ask_engine.model import EndpointModel
from ask_engine.values import Completion, Message
from pgask.embedded.errors import EmbeddedError
from pgask.embedded.ollama import LocalModel
from pgask.settings import Settings, database_name
from schema_sync.embedders import make_embedder
from schema_sync.index import SchemaIndex
from schema_sync.value_index import ValueIndex

log = structlog.get_logger()


class Engines:
    """Also the engines' model: the user's endpoint, or the local model once that has started."""

    def __init__(self) -> None:
        self.engines: dict[str, Engine] = {}
        self.stores: dict[str, Store] = {}
        self.name = ""
        self._started = AsyncExitStack()

    def start(self, settings: Settings) -> None:
        self._settings = settings
        embedder = make_embedder(settings, settings.key)
        self._started.push_async_callback(embedder.close)
        for url in settings.database:
            index, values, store = SchemaIndex(url, embedder, settings), ValueIndex(url, settings), Store(url)
            index.start()
            values.start(index.current)
            for part in (index, values, store):
                self._started.push_async_callback(part.close)
            self.stores[database_name(url)] = store
            self.engines[database_name(url)] = Engine(
                settings, index, values, self, store, shows_samples=settings.values == "samples"
            )
        self._model = asyncio.create_task(self._start_model())

    async def close(self) -> None:
        await self._started.aclose()

    async def complete(self, messages: Sequence[Message], temperature: float) -> Completion:
        if self._model.done() and self._model.result() is None:
            self._model = asyncio.create_task(self._start_model())
        model = await asyncio.shield(self._model)
        if model is None:
            raise AskError(
                "could not reach model: the local model did not start",
                SYSTEM_ERROR,
                hint="The proxy's log has the cause.",
            )
        return await model.complete(messages, temperature)

    async def _start_model(self) -> EndpointModel | None:
        settings = self._settings
        if settings.model_url and settings.model:
            model = EndpointModel(settings.model_url, settings.model, settings.key)
        else:
            local = LocalModel(settings)
            self._started.callback(local.stop)
            try:
                model = EndpointModel(local.url, await asyncio.to_thread(local.start), api_key=None)
            except EmbeddedError as error:
                log.error("could not start the local model", reason=str(error))
                return None
        self.name = model.name
        log.info("using model", model=model.name)
        for store in self.stores.values():
            store.state("model", model.name)
        return model
