"""Lets replies go first. Python runs one thread at a time, so busy background work slows them severalfold."""

import math
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

# After so much processor time, background work waits for the replies under way, though not for long.
_WORK_SECONDS, _LONGEST_REST = 0.003, 0.1
_QUICK_REPLY = 0.003


class _Pace(threading.local):
    #: The thread's processor time when it last rested. Only paced threads ever rest.
    rested = math.inf
    hurried = False
    #: Set once the reply that this thread is making is done.
    reply: threading.Event | None = None


_replies: set[threading.Event] = set()
_thread = _Pace()


@contextmanager
def replying(busy: bool = True) -> Iterator[None]:
    """Background work gives way meanwhile, unless the reply is not `busy` and only waits for a model."""
    before = _set_busy(busy)
    try:
        yield
    finally:
        _set_busy(before)


def pace_this_thread() -> None:
    _thread.rested = time.thread_time()


@contextmanager
def without_rest() -> Iterator[None]:
    """While this thread holds something that a reply may be waiting for."""
    hurried, _thread.hurried = _thread.hurried, True
    try:
        yield
    finally:
        _thread.hurried = hurried


def give_way() -> None:
    """On a paced thread, rest if it is time to. Any long loop of background work must call it."""
    if _replies and not _thread.hurried and time.thread_time() > _thread.rested + _WORK_SECONDS:
        _await_replies(_LONGEST_REST)
        # A write often follows at once, and would take several times as long beside this thread.
        time.sleep(_QUICK_REPLY / 4)
        _await_replies(_QUICK_REPLY)
        pace_this_thread()


def _await_replies(seconds: float) -> None:
    until = time.monotonic() + seconds
    for done in _replies.copy():
        done.wait(max(0, until - time.monotonic()))


def _set_busy(busy: bool) -> bool:
    """Returns whether this thread was."""
    reply = _thread.reply
    if busy and not reply:
        _thread.reply = threading.Event()
        _replies.add(_thread.reply)
    elif reply and not busy:
        _thread.reply = None
        _replies.discard(reply)
        reply.set()
    return reply is not None


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_replies.clear)
