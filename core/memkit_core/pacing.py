"""Pauses in background work, so that requests go first.

Python runs one thread at a time, so a busy background thread would make a request several times slower.
"""

import math
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")

# After `_WORK_SECONDS` of processor time, background work waits up to `_LONGEST_PAUSE` for a lull.
_WORK_SECONDS, _LONGEST_PAUSE = 0.002, 0.05
#: An app's calls come in runs, such as a write and then a read, so a shorter gap between them is no lull.
_LULL = 0.003


class _ThreadState(threading.local):
    #: This is the thread's processor time at its last pause. Only background threads ever pause.
    last_pause = math.inf
    may_pause = True


class _Requests:
    def __init__(self) -> None:
        self.threads: set[int] = set()
        self.last_ended = -math.inf

    def is_lull(self) -> bool:
        return not self.threads and time.monotonic() > self.last_ended + _LULL


_requests = _Requests()
_thread = _ThreadState()


@contextmanager
def serving_request(busy: bool = True) -> Iterator[None]:
    """Make background work yield to this thread, unless it is not `busy` and only waits for a model."""
    was_busy = _set_busy(busy)
    try:
        yield
    finally:
        _set_busy(was_busy)


def watch_other_requests() -> Callable[[], bool]:
    """Return a function that tells, on any thread, whether a request other than this thread's is served."""
    own = {threading.get_ident()}
    return lambda: not _requests.threads <= own


def mark_background_thread() -> None:
    _thread.last_pause = time.thread_time()


@contextmanager
def without_yielding() -> Iterator[None]:
    """Keep this thread from pausing while it holds something that a request may be waiting for."""
    before, _thread.may_pause = _thread.may_pause, False
    try:
        yield
    finally:
        _thread.may_pause = before


def yield_to_requests() -> None:
    """Pause a background thread that has worked long enough. Every long background loop must call this."""
    if _requests.is_lull() or not _thread.may_pause:
        return
    if time.thread_time() > _thread.last_pause + _WORK_SECONDS:
        until = time.monotonic() + _LONGEST_PAUSE
        while not _requests.is_lull() and time.monotonic() < until:
            time.sleep(_LULL)
        mark_background_thread()


def yielding(items: Iterable[T]) -> Iterator[T]:
    """Iterate over the items, and let requests go first before each one."""
    for item in items:
        yield_to_requests()
        yield item


def _set_busy(busy: bool) -> bool:
    """Record whether this thread is busy with a request, and return whether it was before."""
    was_busy = (own := threading.get_ident()) in _requests.threads
    if busy:
        _requests.threads.add(own)
    elif was_busy:
        _requests.threads.remove(own)
        if _thread.last_pause == math.inf:  # No further call follows a background thread's own work.
            _requests.last_ended = time.monotonic()
    return was_busy


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_requests.threads.clear)
