"""An engine for each database, put together from the real model, index and store."""

from contextlib import AsyncExitStack

from ask_engine.engine import Engine
from ask_engine.learning.store import LessonStore
from ask_engine.memory import Store
from pgask.models import ChosenModel
from pgask.settings import Settings, database_name
from schema_sync.embedders import make_embedder
from schema_sync.index import SchemaIndex
from schema_sync.value_index import ValueIndex


class Engines:
    def __init__(self) -> None:
        self.engines: dict[str, Engine] = {}
        self.stores: dict[str, Store] = {}
        self._started = AsyncExitStack()

    def start(self, settings: Settings) -> None:
        embedder, model = make_embedder(settings, settings.key), ChosenModel(settings, self._state_model)
        self._started.push_async_callback(embedder.close)
        self._started.callback(model.stop)
        for url in settings.database:
            index, values, store = SchemaIndex(url, embedder, settings), ValueIndex(url, settings), Store(url)
            index.start()
            values.start(index.current)
            lessons = LessonStore(url, settings, embedder.name, index.embed)
            for part in (index, values, store, lessons):
                self._started.push_async_callback(part.close)
            name, samples = database_name(url), settings.values == "samples"
            self.stores[name] = store
            self.engines[name] = Engine(settings, index, values, model, store, lessons, shows_samples=samples)
        model.start()

    async def close(self) -> None:
        await self._started.aclose()

    def _state_model(self, name: str) -> None:
        for store in self.stores.values():
            store.state("model", name)
