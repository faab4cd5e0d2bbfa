"""Python values between the proxy and its worker, over a socket pair that only the two of them hold."""

import asyncio
import pickle
import struct
from collections.abc import Callable
from typing import Any, cast

_LENGTH = struct.Struct("!I")


class Pipe(asyncio.Protocol):
    def __init__(self, receive: Callable[..., None]) -> None:
        self._receive = receive
        self._buffer = bytearray()
        self.closed = asyncio.Event()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def send(self, *message: Any) -> None:
        if not self.transport.is_closing():
            data = pickle.dumps(message)
            self.transport.write(_LENGTH.pack(len(data)) + data)

    def data_received(self, data: bytes) -> None:
        buffer = self._buffer
        buffer += data
        while len(buffer) >= _LENGTH.size and len(buffer) >= (end := _LENGTH.size + _LENGTH.unpack_from(buffer)[0]):
            message = pickle.loads(buffer[_LENGTH.size : end])
            del buffer[:end]
            self._receive(*message)

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set()
