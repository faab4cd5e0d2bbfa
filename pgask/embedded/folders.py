"""The cache folder: making it, checking who controls it, and taking turns in it."""

import fcntl
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pgask.embedded.errors import EmbeddedError


def make_folder(folder: Path) -> Path:
    """Create a folder and return its real path. Root runs programs from it, so nobody else may control it."""
    folder = folder.expanduser().resolve()
    try:
        for step in [*reversed(folder.parents), folder]:
            if not step.is_dir():
                step.mkdir(exist_ok=True)
                step.chmod(0o755)  # Whatever the umask, the server's user has to get through.
            if os.geteuid() == 0:
                _require_root_control(step, is_parent=step != folder)
    except OSError as error:
        raise EmbeddedError(
            f'cannot create folder "{folder}": {error.strerror}', hint="Set PGASK_HOME to a folder that you can write."
        ) from error
    return folder


def _require_root_control(folder: Path, *, is_parent: bool) -> None:
    status = folder.lstat()
    # In a sticky folder such as /tmp, others can add entries but cannot replace root's.
    shared = status.st_mode & (stat.S_IWGRP | stat.S_IWOTH) and not (is_parent and status.st_mode & stat.S_ISVTX)
    if status.st_uid != 0 or shared:
        raise EmbeddedError(
            f'cannot use folder "{folder}" as root: another user can change it',
            hint="Set PGASK_HOME to a folder that only root can write, or run as an ordinary user.",
        )


@contextmanager
def locked(path: Path, *, busy: EmbeddedError | None = None) -> Iterator[int]:
    """Hold a lock file and yield its descriptor. If it is taken, raise `busy`, or without one wait.

    The kernel releases the lock when its last holder ends, so a crash leaves nothing to clean up.
    """
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT, 0o600)
    except OSError as error:
        raise EmbeddedError(
            f'cannot write in folder "{path.parent}": {error.strerror}',
            hint="Set PGASK_HOME to a folder that you can write.",
        ) from error
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | (fcntl.LOCK_NB if busy else 0))
        except BlockingIOError as error:
            raise busy or error from None
        yield descriptor
    finally:
        os.close(descriptor)
