"""What a framework's adapter needs besides `Memory`."""

import os
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from memkit_core.api.memory import Memory, open_memories
from memkit_core.api.passages import passages
from memkit_core.api.transfer import Imported, ImportOptions
from memkit_core.errors import StoreError, describe, needs_extra
from memkit_core.firewall.policy import Policy, checked_policy
from memkit_core.firewall.screen import Screen
from memkit_core.lazy import lazy
from memkit_core.packing.report import Report
from memkit_core.process import ProcessAware
from memkit_core.records.base import derived_id
from memkit_core.records.turns import Native, Role, Spans
from memkit_core.stores import Location
from memkit_core.text.frame import without_frames
from memkit_core.transcript.messages import RECALLED

__all__ = [
    "RECALLED",
    "ImportOptions",
    "Imported",
    "Location",
    "Native",
    "Policy",
    "Report",
    "Role",
    "Screen",
    "Spans",
    "checked_policy",
    "derived_id",
    "describe",
    "lazy",
    "memory_at",
    "needs_extra",
    "passages",
    "reconnect",
    "was_cut_short",
    "without_frames",
]


_REASON_KEYS = ("normalized_finish_reason", "finish_reason", "stop_reason", "stopReason", "done_reason")
_AT_LIMIT = {"length", "max_tokens", "max_output_tokens", "context_exceeded", "model_context_window_exceeded"}


class _Pool(ProcessAware):
    def __init__(self) -> None:
        self.locks: dict[str, threading.Lock] = {}
        self.opened: dict[str, tuple[Memory, int | None]] = {}
        self.watch_process()

    def after_fork_in_child(self) -> None:
        self.locks = {}


_pool = _Pool()


def memory_at(store: Location | Memory | None) -> Memory:
    """The memory that an adapter's `store=` means: a new private one for None.

    Adapters made for each request share one open memory for each path or URL.
    """
    if isinstance(store, Memory):
        return store
    return Memory() if store is None or store == ":memory:" else _pooled(os.fspath(store))


def reconnect(location: str) -> Memory:
    """The memory for an adapter that was saved with only its `location`, and is being restored.

    One that this process still has open is preferred, since it has the app's models, key and password.
    """
    if memory := next((memory for memory in open_memories() if memory.location == location), None):
        return memory
    if location.startswith("ram://"):
        raise StoreError("that memory was in RAM and is gone; give it a store= to keep it")
    return memory_at(location)


def was_cut_short(metadata: Mapping[str, Any]) -> bool:
    """Whether a provider's details of an answer say that it stopped at a length limit."""
    reasons = [metadata[key] for key in _REASON_KEYS if key in metadata]
    if isinstance(details := metadata.get("incomplete_details"), Mapping):
        reasons.append(details.get("reason"))
    return any(str(reason).lower() in _AT_LIMIT for reason in reasons)


def _pooled(location: str) -> Memory:
    if "://" not in location and location.strip():
        location = str(Path(location).expanduser().resolve())
    # One lock for each store, so that a server that is down holds up no other.
    with _pool.locks.setdefault(location, threading.Lock()):
        memory, inode = _pool.opened.get(location, (None, None))
        # A file that was deleted or replaced would swallow every later write.
        if memory is None or memory.closed or inode != _inode(location):
            if memory:
                memory.close(timeout=0)
            memory = Memory(location)
            _pool.opened[location] = memory, _inode(location)
        return memory


def _inode(location: str) -> int | None:
    return Path(location).stat().st_ino if "://" not in location and Path(location).exists() else None
