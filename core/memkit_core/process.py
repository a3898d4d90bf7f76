"""Hooks that keep memkit's threads, locks and native code safe across fork() and interpreter exit."""

import atexit
import ctypes
import os
import sys
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager

_NATIVE_GRACE = 10.0


class ProcessAware:
    """A base for objects that act at a fork or at exit. Call `watch_process()` once the object is built."""

    def watch_process(self) -> None:
        _watchers.add(weakref.ref(self, _watchers.discard))

    def before_fork(self) -> None: ...

    def after_fork_in_parent(self) -> None: ...

    def after_fork_in_child(self) -> None: ...

    def before_exit(self) -> None: ...


def release_freed_memory() -> None:
    """Return freed memory to the system, since glibc keeps it and Python's small objects cannot use it."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(ctypes.c_size_t(0))


class _NativeCodeGate:
    def __init__(self) -> None:
        self.changed = threading.Condition()
        self.inside = 0
        self.closed_by: int | None = None

    def close(self) -> None:
        with self.changed:
            self.closed_by = threading.get_ident()
            self.changed.wait_for(lambda: not self.inside, _NATIVE_GRACE)

    def open(self) -> None:
        with self.changed:
            self.closed_by = None
            self.changed.notify_all()


_watchers: set[weakref.ref[ProcessAware]] = set()
_forking: list[ProcessAware] = []
_fork_lock = threading.Lock()
_gate = _NativeCodeGate()


@contextmanager
def native() -> Iterator[None]:
    """Hold off fork and exit while a background thread imports or runs C++ or Rust code.

    Either would otherwise abort the process, or leave the child with a lock that nobody holds.
    Never wrap network calls in it, and don't nest it.
    """
    gate = _gate
    with gate.changed:
        gate.changed.wait_for(lambda: gate.closed_by in (None, threading.get_ident()))
        gate.inside += 1
    try:
        yield
    finally:
        with gate.changed:
            gate.inside -= 1
            gate.changed.notify_all()


def _snapshot() -> list[ProcessAware]:
    # Copying a plain set is atomic; iterating a WeakSet races with threads that add to it.
    return [watcher for ref in _watchers.copy() if (watcher := ref()) is not None]


def _before_fork() -> None:
    _fork_lock.acquire()
    _gate.close()
    _forking[:] = _snapshot()
    for watcher in _forking:
        watcher.before_fork()


def _in_parent() -> None:
    while _forking:
        _forking.pop().after_fork_in_parent()
    _gate.open()
    _fork_lock.release()


def _in_child() -> None:
    global _gate
    _gate = _NativeCodeGate()
    while _forking:
        _forking.pop().after_fork_in_child()
    _fork_lock.release()


@atexit.register
def _before_exit() -> None:
    for watcher in _snapshot():
        watcher.before_exit()
    _gate.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_in_parent, after_in_child=_in_child)
