"""The proxy's side of the worker: start it, keep it running, and pass it questions."""

import asyncio
import itertools
import socket
import sys
from typing import Any, cast

import structlog

from ask_engine.errors import NOT_INSTALLED, SYSTEM_ERROR, AskError
from ask_engine.ports import Caller
from ask_engine.values import Answer, HistoryEntry, Identity, Question
from pgask.settings import Settings, database_name
from pgask.worker.pipe import Pipe

log = structlog.get_logger()

_RESTART_PAUSE = 1.0
_HISTORY_DELAY = 0.1  # Seconds in which entries gather into one write.
_EXIT_WAIT = 10.0


class WorkerClient:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._databases = frozenset(map(database_name, settings.database))
        self._pipe: Pipe | None = None
        self._running = asyncio.Event()
        self._entries: list[tuple[str, HistoryEntry]] = []
        self._numbers = itertools.count()
        self._calls: dict[int, asyncio.Queue[tuple[str, Any]]] = {}

    async def answer(self, question: Question, identity: Identity, caller: Caller) -> Answer:
        if identity.database not in self._databases:
            raise AskError(
                f'pgask is not installed in database "{identity.database}", or this proxy does not serve it',
                NOT_INSTALLED,
                hint="Run pgask install for it, and give it to pgask serve with --database.",
            )
        return cast(Answer, await self._call("answer", question, identity, caller))

    async def explain_empty(self, sql: str, identity: Identity, caller: Caller) -> str:
        return cast(str, await self._call("explain_empty", sql, identity, caller))

    def record(self, database: str, entry: HistoryEntry) -> None:
        if database in self._databases:
            if not self._entries:
                asyncio.get_running_loop().call_later(_HISTORY_DELAY, self._send_entries)
            self._entries.append((database, entry))

    def _send_entries(self) -> None:
        if self._pipe:
            self._pipe.send("record", self._entries[:])
            self._entries.clear()

    async def supervise(self) -> None:
        """Run the worker until cancelled, and start it again whenever it dies."""
        while True:
            ours, theirs = socket.socketpair()
            with theirs:
                command = (sys.executable, "-P", "-m", "pgask.worker", str(theirs.fileno()))
                # In a session of its own, Ctrl-C reaches only us. It leaves when the pipe closes, however we end.
                process = await asyncio.create_subprocess_exec(
                    *command, pass_fds=[theirs.fileno()], start_new_session=True
                )
            _, pipe = await asyncio.get_running_loop().connect_accepted_socket(lambda: Pipe(self._receive), ours)
            try:
                pipe.send("start", self._settings)
                self._pipe = pipe
                self._running.set()
                self._send_entries()
                await pipe.closed.wait()
            finally:
                self._send_entries()
                self._pipe = None
                self._running.clear()
                pipe.transport.close()
                self._fail_calls()
                await _wait_or_kill(process)
            log.error("the engine stopped; starting it again", status=process.returncode)
            await asyncio.sleep(_RESTART_PAUSE)

    async def _call(self, method: str, subject: object, identity: Identity, caller: Caller) -> object:
        """The engine's requests of the caller run in this very task, so that they end when it is cancelled."""
        while (pipe := self._pipe) is None:
            await self._running.wait()
        number = next(self._numbers)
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

    def _receive(self, number: int, kind: str, value: object) -> None:
        if events := self._calls.get(number):
            events.put_nowait((kind, value))

    def _fail_calls(self) -> None:
        for number in self._calls:
            error = AskError("could not answer: the engine stopped", SYSTEM_ERROR, hint="Ask again in a moment.")
            self._receive(number, "error", error)


async def _wait_or_kill(process: asyncio.subprocess.Process) -> None:
    try:
        await asyncio.wait_for(process.wait(), _EXIT_WAIT)
    except TimeoutError:
        process.kill()
        await process.wait()
