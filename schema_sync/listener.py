"""Wake on DDL notifications, on a timer and after every reconnect."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

import structlog

from schema_sync.connections import Database, discard
from schema_sync.errors import IndexUnavailableError, NotInstalledError

log = structlog.get_logger()

_CHANNEL = "ask_schema"
_BURST = 0.2  # Seconds to let a migration's other statements arrive.
_FIRST_BACKOFF = 0.25
_LAST_BACKOFF = 15.0


class Listener:
    def __init__(self, url: str, poll_interval: float, check: Callable[[], Awaitable[None]]) -> None:
        self._database = Database(url, max_size=1)
        self._poll_interval = poll_interval
        self._check = check
        self._backoff = _FIRST_BACKOFF

    async def run(self) -> None:
        """Call `check` whenever the catalog may have changed, until cancelled."""
        try:
            while True:
                try:
                    await self._listen()
                except (NotInstalledError, IndexUnavailableError) as error:
                    log.warning("schema index is not up to date", reason=str(error), retry_in=self._backoff)
                except Exception:
                    log.exception("schema listener failed", retry_in=self._backoff)
                await asyncio.sleep(self._backoff)
                self._backoff = min(self._backoff * 2, _LAST_BACKOFF)
        finally:
            self._database.close()

    async def _listen(self) -> None:
        woken = asyncio.Event()
        async with self._database.connection() as connection:
            try:
                connection.add_termination_listener(lambda *_: woken.set())
                await connection.add_listener(_CHANNEL, lambda *_: woken.set())
                while True:
                    await self._check()
                    self._backoff = _FIRST_BACKOFF
                    with suppress(TimeoutError):
                        async with asyncio.timeout(self._poll_interval):
                            await woken.wait()
                        await asyncio.sleep(_BURST)
                    woken.clear()
                    await connection.execute("SELECT")  # A connection that only listens never learns that it is dead.
            finally:
                discard(connection)
