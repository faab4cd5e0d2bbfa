"""The server's end of a session: relay its replies, and keep back those to our own requests."""

import asyncio
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from proxy import messages as wire
from proxy.state import ServerState

OURS = b"pgask internal"  # The name of our statement and portal. No driver names its own like this.

HIDDEN: frozenset[int] = frozenset()
PROBLEMS = frozenset({wire.ERROR, wire.NOTICE})
EVERYTHING = frozenset(range(256)) - {wire.READY}

_ACTIVE_TRANSACTION = b"25001"
_LAST_REPLIES = frozenset(b"123TnCIs")  # Each extended request ends with exactly one of these, or with an error.
_BULK = frozenset({wire.DATA_ROW, wire.COPY_DATA})
# Notices and notifications are kept whole, so that ours can never land in the middle of one.
_WATCHED = frozenset({wire.READY, wire.PARAMETER_STATUS, wire.COPY_IN, wire.ERROR, wire.NOTICE, wire.NOTIFICATION})
_UNWATCHED = frozenset(range(256)) - _WATCHED
_UNWATCHED_IN_OPEN_BATCH = _UNWATCHED - {wire.BIND_COMPLETE, wire.CLOSE_COMPLETE, wire.COMMAND_COMPLETE}
_COPY_REFUSAL = wire.frame(wire.COPY_FAIL, b"cannot run it in one batch with an ASK; send it on its own\0")
_header = wire.HEADER.unpack_from


@dataclass(slots=True)
class Reply:
    """The server's reply to a run of requests, filled in as it comes."""

    awaited: int | Literal["sync", "query"]  # So many extended requests, or one that ends in ReadyForQuery.
    shown: frozenset[int]  # The messages that go on to the client.
    locate: Callable[[int], int | None] | None = None  # Maps an error's position to the client's own text.
    then: bytes = b""  # What the client gets from us once a hidden reply has succeeded.
    succeeded: bool = False
    error: dict[str, bytes] = field(default_factory=dict)
    warned: bool = False  # BEGIN found a transaction block open.
    columns: list[bytes] = field(default_factory=list)
    value: bytes = b""
    tag: bytes = b""


class ServerSide(asyncio.Protocol):
    def __init__(
        self,
        transport: asyncio.Transport,
        client: asyncio.Transport,
        state: ServerState,
        congested: Callable[[bool], None],
        closed: Callable[[], None],
    ) -> None:
        self.transport = transport
        self.state = state
        self._client = client
        self._congested = congested
        self._closed = closed
        self._held = bytearray()  # The start of a message that we need whole.
        self._needed = 0
        self._passing = 0  # Bytes still to come of a message that streams through.
        self._replies: deque[Reply] | None = None
        self._progress: asyncio.Event | None = None
        self._barrier = False

    @property
    def busy(self) -> bool:
        """Whether a request of ours awaits its reply."""
        return bool(self._replies)

    def request(
        self,
        data: bytes,
        awaited: int | Literal["sync", "query"],
        shown: frozenset[int] = HIDDEN,
        locate: Callable[[int], int | None] | None = None,
    ) -> Reply:
        """Send requests whose replies we follow. The relayed ones before them must have been drained."""
        reply = Reply(awaited, shown, locate)
        if awaited == "sync":
            self.state.batch_ended()
        if not self.state.skipping:
            self._replies = self._replies or deque()
            self._replies.append(reply)
        self.transport.write(data)
        return reply

    def run(self, sql: bytes, shown: frozenset[int] = HIDDEN) -> Reply:
        """Run a statement of our own, leaving the client's unnamed statement and portal as they are."""
        statement, portal = wire.close(b"S", OURS), wire.close(b"P", OURS)  # An error may have left either behind.
        steps = (statement, portal, wire.parse(OURS, sql), wire.bind(OURS, binary=True), statement)
        return self.request(b"".join((*steps, wire.execute(OURS), portal)), 7, shown)

    def sync(self, shown: frozenset[int] = HIDDEN) -> None:
        self.request(wire.frame(wire.SYNC), "sync", shown)

    async def settle(self) -> None:
        """Wait for the replies to all of our requests."""
        if self._replies and isinstance(self._replies[-1].awaited, int):
            self.transport.write(wire.frame(wire.FLUSH))
        await self._until(lambda: not self._replies)

    async def drain(self) -> None:
        """Wait for the replies to all that was relayed, without ending the client's batch."""
        state = self.state
        await self._until(lambda: not state.owed or state.copying)
        if state.unsettled and not state.skipping and not state.copying:
            self._barrier = True  # Closing what does not exist has no effect, and gets a reply in any transaction.
            self.transport.write(wire.close(b"S", OURS) + wire.frame(wire.FLUSH))
            await self._until(lambda: not self._barrier or state.skipping or state.copying)
            self._barrier = False
        state.unsettled = state.copying

    async def _until(self, done: Callable[[], bool]) -> None:
        while not done():
            self._progress = self._progress or asyncio.Event()
            await self._progress.wait()

    def data_received(self, data: bytes) -> None:
        if self._held:
            self._held += data
            if len(self._held) < self._needed:
                return
            data = bytes(self._held)
            self._held.clear()
        size, start, position = len(data), 0, self._passing
        unwatched = _UNWATCHED if self.state.owed else self._unwatched()
        last_header, end = size - 5, 0
        while position <= last_header:
            tag, length = _header(data, position)
            end = position + length + 1
            if length < 4:
                self.transport.abort()
                return
            if tag not in unwatched:
                if end > size:
                    break
                if tag == wire.READY and not self._replies:
                    self.state.ready(data[position + 5])
                elif (instead := self._see(tag, data[position + 5 : end])) is not None:
                    if instead or start < position:
                        self._client.write(data[start:position] + instead)
                    start = end
                if end < size:
                    unwatched = _UNWATCHED if self.state.owed else self._unwatched()
            position = end
        if position < size:
            self._held += data[position:]
            self._passing, self._needed, size = 0, end - position, position
        else:
            self._passing = position - size
        if start < size:
            self._client.write(data[start:size])
        if self._progress:
            self._progress.set()
            self._progress = None

    def _unwatched(self) -> frozenset[int]:
        if self._replies:
            return _BULK if wire.DATA_ROW in self._replies[0].shown else HIDDEN
        return _UNWATCHED_IN_OPEN_BATCH

    def _see(self, tag: int, body: bytes) -> bytes | None:
        """Take note of a message, and return what the client gets in its place, if not the message itself."""
        state = self.state
        if tag == wire.PARAMETER_STATUS:
            state.parameter_changed(body)
        elif tag == wire.NOTIFICATION:
            pass
        elif self._replies:
            return self._see_reply(self._replies, tag, body)
        elif tag == wire.COPY_IN:
            state.copy_began()
        elif tag == wire.ERROR:
            state.failed()
        elif tag == wire.COMMAND_COMPLETE:
            state.completed(body[:-1])
        elif tag == wire.BIND_COMPLETE:
            state.worked = True
        elif tag == wire.CLOSE_COMPLETE:
            if self._barrier and not state.closes:
                self._barrier = False
                return b""
            state.closes -= 1
        return None

    def _see_reply(self, replies: deque[Reply], tag: int, body: bytes) -> bytes | None:
        reply, instead = replies[0], None if tag in replies[0].shown else b""
        if tag == wire.ERROR:
            return self._see_error(replies, body)
        if tag == wire.READY:
            self.state.ready(body[0])
            replies.popleft().succeeded = not reply.error
        elif tag == wire.COMMAND_COMPLETE:
            reply.tag = body[:-1]
            if instead is None:
                self.state.completed(reply.tag)
        elif tag == wire.DATA_ROW:
            reply.value = wire.read_first_value(body)
        elif tag == wire.ROW_DESCRIPTION:
            reply.columns = wire.read_column_names(body)
        elif tag == wire.NOTICE and wire.read_fields(body).get("C") == _ACTIVE_TRANSACTION:
            reply.warned = True
            instead = b"" if self.state.promoted else instead
        elif tag == wire.COPY_IN:  # Its data would have to pass while we wait for its end.
            self.transport.write(_COPY_REFUSAL)
            instead = b""
        if isinstance(reply.awaited, int) and tag in _LAST_REPLIES:
            reply.awaited -= 1
            if not reply.awaited:
                replies.popleft().succeeded = True
                return reply.then or instead
        return instead

    def _see_error(self, replies: deque[Reply], body: bytes) -> bytes:
        reply = replies[0]
        reply.error = fields = wire.read_fields(body)
        if isinstance(reply.awaited, int):
            while replies and replies[0].awaited != "sync":
                replies.popleft()
            self.state.skipping = not replies
        if wire.ERROR not in reply.shown and fields.get("V") == b"ERROR":
            return b""
        if reply.locate and "P" in fields and (position := reply.locate(int(fields.pop("P")))):
            fields["P"] = b"%d" % position
        return wire.write_fields(wire.ERROR, fields)

    def pause_writing(self) -> None:
        self._congested(True)

    def resume_writing(self) -> None:
        self._congested(False)

    def connection_lost(self, exc: Exception | None) -> None:
        self._closed()
