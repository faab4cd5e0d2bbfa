"""Turns the signals that end a program into an exit that runs its cleanup."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

_ENDING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def handling(handler: Callable[[int, FrameType | None], None], *numbers: signal.Signals) -> Iterator[None]:
    # A signal that we were told to ignore, as by nohup, stays ignored.
    previous = {each: signal.signal(each, handler) for each in numbers if signal.getsignal(each) != signal.SIG_IGN}
    try:
        yield
    finally:
        for number, old in previous.items():
            signal.signal(number, old)


@contextmanager
def exiting_on_signals() -> Iterator[None]:
    """Raise SystemExit at the first signal. Later ones are dropped, so that they cannot cut the cleanup short."""
    exiting = False

    def leave(number: int, _frame: FrameType | None) -> None:
        nonlocal exiting
        if not exiting:
            exiting = True
            raise SystemExit(128 + number)

    with handling(leave, *_ENDING):
        yield
