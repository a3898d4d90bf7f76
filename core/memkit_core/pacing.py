"""Lets replies go first. Python runs one thread at a time, so busy background work slows them severalfold."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

# While someone waits for a reply, background work gets about a fifth of the time.
_WORK_SECONDS, _REST_SECONDS = 0.004, 0.016

_replying: set[object] = set()
_thread = threading.local()


@contextmanager
def replying() -> Iterator[None]:
    _replying.add(token := object())
    try:
        yield
    finally:
        _replying.discard(token)


def pace_this_thread() -> None:
    _thread.rested = time.monotonic()


def give_way() -> None:
    """On a paced thread, rest if it is time to. Call it with no lock held."""
    if _replying and time.monotonic() > getattr(_thread, "rested", float("inf")) + _WORK_SECONDS:
        time.sleep(_REST_SECONDS)
        pace_this_thread()
