"""`pgask serve`: the proxy in this process, and the engines in a worker."""

import asyncio
import resource
import shlex
import signal
from contextlib import suppress

import structlog
from psycopg.conninfo import conninfo_to_dict

from pgask.settings import Settings, database_name
from pgask.worker.client import WorkerClient
from proxy.server import Proxy
from proxy.upstream import Upstream

log = structlog.get_logger()

_OPEN_FILES = 65_536


class StartError(Exception):
    """A setting cannot be used. The message names it."""


async def run_proxy(settings: Settings) -> None:
    """Serve until SIGINT or SIGTERM."""
    _allow_more_files()
    worker = WorkerClient(settings)
    try:
        proxy = Proxy(settings, _upstream(settings), worker)
    except ValueError as error:
        raise StartError(str(error)) from None
    except OSError as error:
        raise StartError(f"could not listen on {settings.listen}: {error.strerror}") from None
    tasks = [asyncio.create_task(proxy.serve()), asyncio.create_task(worker.supervise())]
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, tasks[0].cancel)
    host, port = proxy.address
    log.info("listening", host=host, port=port)
    print(f"Connect with: {_psql_line(settings.database[0], host, port)}", flush=True)
    await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    for task in tasks:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task


def _upstream(settings: Settings) -> Upstream:
    first, *others = (Upstream.of(url, settings.upstream) for url in settings.database)
    if any((other.host, other.port) != (first.host, first.port) for other in others):
        raise ValueError("cannot relay to several servers: give databases of one server, or name it with --upstream")
    return first


def _psql_line(url: str, host: str, port: int) -> str:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    user = conninfo_to_dict(url).get("user")
    return shlex.join(["psql", "-h", host, "-p", str(port), *(["-U", str(user)] if user else []), database_name(url)])


def _allow_more_files() -> None:
    """Each client takes two descriptors, and the usual soft limit is 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
    if 0 <= soft < wanted:
        with suppress(ValueError, OSError):  # macOS has a lower ceiling than it reports.
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
