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

# After `_WORK_SECONDS` of processor time, background work waits up to `_LONGEST_PAUSE` for requests.
_WORK_SECONDS, _LONGEST_PAUSE = 0.002, 0.1
_QUICK_REQUEST = 0.003


class _ThreadState(threading.local):
    #: This is the thread's processor time at its last pause. Only background threads ever pause.
    last_pause = math.inf
    may_pause = True
    #: This event is set when the request that the thread is serving is done.
    request: threading.Event | None = None


_requests: set[threading.Event] = set()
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
    own = {_thread.request}
    return lambda: not _requests <= own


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
    if _requests and _thread.may_pause and time.thread_time() > _thread.last_pause + _WORK_SECONDS:
        _await_requests(_LONGEST_PAUSE)
        # A write often follows at once, and would take several times as long beside this thread.
        time.sleep(_QUICK_REQUEST / 4)
        _await_requests(_QUICK_REQUEST)
        mark_background_thread()


def yielding(items: Iterable[T]) -> Iterator[T]:
    """Iterate over the items, and let requests go first before each one."""
    for item in items:
        yield_to_requests()
        yield item


def _await_requests(seconds: float) -> None:
    until = time.monotonic() + seconds
    for done in _requests.copy():
        done.wait(max(0, until - time.monotonic()))


def _set_busy(busy: bool) -> bool:
    """Record whether this thread is busy with a request, and return whether it was before."""
    request = _thread.request
    if busy and not request:
        _thread.request = threading.Event()
        _requests.add(_thread.request)
    elif request and not busy:
        _thread.request = None
        _requests.discard(request)
        request.set()
    return request is not None


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_requests.clear)
