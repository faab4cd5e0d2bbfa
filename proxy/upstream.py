"""The server that clients are relayed to."""

import asyncio
import socket
import ssl
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psycopg
from psycopg.conninfo import conninfo_to_dict

from proxy import messages as wire
from proxy.channel import Channel

_CANCEL_TIMEOUT = 10
_MODES = ("disable", "allow", "prefer", "require", "verify-ca", "verify-full")


def split_address(address: str, default_port: int) -> tuple[str, int]:
    """Read host, host:port, [v6]:port or :port."""
    host, colon, port = address.rpartition(":")
    if not colon or address.endswith("]"):
        host, port = address, str(default_port)
    if not port.isdecimal() or int(port) > 65535:
        raise ValueError(f'invalid port in address "{address}"')
    return host.strip("[]"), int(port)


@dataclass(frozen=True, slots=True)
class Upstream:
    host: str  # A name, an address, or the folder of a Unix socket.
    port: int
    tls: ssl.SSLContext | None = None
    tls_required: bool = False

    @classmethod
    def of(cls, service_url: str, upstream: str | None = None) -> "Upstream":
        """TLS follows sslmode and sslrootcert as in libpq. The service login's own certificate is never shown."""
        is_url = upstream is not None and "://" in upstream
        try:
            parameters = conninfo_to_dict(upstream if is_url and upstream else service_url)
        except psycopg.ProgrammingError:  # libpq's message quotes the password.
            raise ValueError("invalid URL for --upstream: write it as postgresql://host:port") from None
        given = {name: str(value) for name, value in parameters.items()}
        host, port = given.get("host") or given.get("hostaddr") or "localhost", given.get("port", "5432")
        if upstream and not is_url:
            host, number = split_address(upstream, 5432)
        elif "," in host:
            raise ValueError("cannot relay to several hosts; name one with --upstream")
        else:
            number = split_address(f":{port}", 5432)[1]
        root = given.get("sslrootcert")
        mode = given.get("sslmode", "verify-full" if root == "system" else "prefer")
        if mode not in _MODES:
            raise ValueError(f'invalid sslmode "{mode}"')
        if mode in ("disable", "allow") or host.startswith("/"):
            return cls(host, number)
        return cls(host, number, _tls_context(mode, root), tls_required=mode != "prefer")

    async def connect(self) -> Channel:
        loop = asyncio.get_running_loop()
        if self.host.startswith("/"):
            return (await loop.create_unix_connection(Channel, f"{self.host}/.s.PGSQL.{self.port}"))[1]
        transport, channel = await loop.create_connection(Channel, self.host, self.port)
        transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        if self.tls is None:
            return channel
        try:
            channel.write(wire.startup_packet(wire.SSL_REQUEST))
            answer = await channel.read(1)
            if answer == b"N" and not self.tls_required:
                return channel
            if answer != b"S":
                raise ConnectionError("the server does not offer TLS, which sslmode requires")
            secure = Channel()  # A new one, so that no byte from before the handshake can be read after it.
            upgraded = await loop.start_tls(transport, secure, self.tls, server_hostname=self.host)
            secure.connection_made(upgraded or transport)
        except BaseException:
            transport.abort()
            raise
        return secure

    async def cancel(self, key: bytes) -> None:
        """Return once the server has acted on the request, so that it cannot strike a later query."""
        with suppress(OSError, EOFError):
            async with asyncio.timeout(_CANCEL_TIMEOUT):
                channel = await self.connect()
                try:
                    channel.write(wire.startup_packet(wire.CANCEL_REQUEST, key))
                    await channel.readable()
                finally:
                    channel.transport.abort()


def _tls_context(mode: str, root: str | None) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = mode == "verify-full"
    context.set_alpn_protocols(["postgresql"])
    if root == "system":
        context.load_default_certs()
    elif root or mode.startswith("verify"):
        file = Path(root or "~/.postgresql/root.crt").expanduser()
        try:
            context.load_verify_locations(file)
        except OSError as error:
            raise ValueError(f'could not read root certificate "{file}": {error.strerror}') from None
    else:
        context.verify_mode = ssl.CERT_NONE
    return context
