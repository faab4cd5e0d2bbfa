"""One worker process, as the proxy sees it."""

import asyncio
import itertools
import socket
import sys
from collections.abc import Callable, Sequence
from typing import Any, Self

from ask_engine.errors import SYSTEM_ERROR, AskError
from ask_engine.ports import Caller
from ask_engine.values import HistoryEntry, Identity
from pgask.settings import Settings
from pgask.worker.pipe import Pipe

_EXIT_WAIT = 10.0
_LAST_CALLS = 0.1  # Seconds between looks at whether they have ended.


class WorkerProcess:
    def __init__(self, process: asyncio.subprocess.Process, note_lag: Callable[[str, float], None]) -> None:
        self.unwanted = asyncio.Event()  # It has died, or is to end after the calls that it has.
        self._process = process
        self._note_lag = note_lag
        self._pipe = Pipe(self._receive)
        self._numbers = itertools.count()
        self._calls: dict[int, asyncio.Queue[tuple[str, Any]]] = {}

    @classmethod
    async def start(cls, settings: Settings, note_lag: Callable[[str, float], None]) -> Self:
        ours, theirs = socket.socketpair()
        with theirs:
            command = (sys.executable, "-P", "-m", "pgask.worker", str(theirs.fileno()))
            # In a session of its own, Ctrl-C reaches only us. It leaves when the pipe closes, however we end.
            process = await asyncio.create_subprocess_exec(*command, pass_fds=[theirs.fileno()], start_new_session=True)
        worker = cls(process, note_lag)
        await asyncio.get_running_loop().connect_accepted_socket(lambda: worker._pipe, ours)
        worker._pipe.send("start", settings)
        return worker

    @property
    def is_open(self) -> bool:
        return not self._pipe.closed.is_set()

    async def run(self) -> None:
        """Until the process has ended."""
        retiring = asyncio.create_task(self._retire())
        try:
            await self._pipe.closed.wait()
        finally:
            retiring.cancel()
            self.unwanted.set()
            self._pipe.transport.close()
            for number in self._calls:
                error = AskError("could not answer: the engine stopped", SYSTEM_ERROR, hint="Ask again in a moment.")
                self._receive(number, "error", error)
            try:
                await asyncio.wait_for(self._process.wait(), _EXIT_WAIT)
            except TimeoutError:
                self._process.kill()
                await self._process.wait()

    def record(self, entries: Sequence[tuple[str, HistoryEntry]]) -> None:
        self._pipe.send("record", entries)

    async def call(self, method: str, subject: object, identity: Identity, caller: Caller) -> object:
        """The engine's requests of the caller run in this very task, so that they end when it is cancelled."""
        pipe, number = self._pipe, next(self._numbers)
        events = self._calls[number] = asyncio.Queue()
        pipe.send("call", number, method, subject, identity)
        try:
            kind, value = await events.get()
            while kind not in ("result", "error"):
                if kind in ("report", "announce"):
                    getattr(caller, kind)(value)
                else:
                    pipe.send("reply", number, await getattr(caller, kind)(*value))
                kind, value = await events.get()
        except BaseException:
            pipe.send("cancel", number)
            raise
        finally:
            del self._calls[number]
        if kind == "error":
            raise value
        return value

    async def _retire(self) -> None:
        await self.unwanted.wait()
        await asyncio.sleep(_LAST_CALLS)
        while self._calls:
            await asyncio.sleep(_LAST_CALLS)
        self._pipe.transport.close()

    def _receive(self, number: int, kind: str, value: Any) -> None:
        if kind == "lag":
            self._note_lag(*value)
        elif events := self._calls.get(number):
            events.put_nowait((kind, value))
