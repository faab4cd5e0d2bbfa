"""A private `pgask serve`, on loopback."""

import os
import socket
import sys
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from pgask.embedded.errors import EmbeddedError
from pgask.embedded.process import LOOPBACK, Child, free_port, log_tail


def start_proxy(running: ExitStack, settings: Mapping[str, str], log: Path) -> int:
    """Return its port. The settings go in its environment, since a command line would show their secrets."""
    port = free_port()
    command = [sys.executable, "-m", "pgask", "serve", "--listen", f"{LOOPBACK}:{port}"]
    with log.open("w") as file:
        proxy = running.enter_context(Child(command, env={**os.environ, **settings}, stdout=file, stderr=file))

    def listening() -> bool:
        with socket.socket() as probe:
            return probe.connect_ex((LOOPBACK, port)) == 0

    if not proxy.wait_until(listening):
        raise EmbeddedError("could not start the proxy", detail=log_tail(log), hint=f'Its log is in "{log}".')
    return port
