"""In-process views of logs, caught up before every read and held in a cache bounded by bytes."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Protocol, TypeVar, cast

from memkit_core.errors import ConflictError
from memkit_core.log.log import Log
from memkit_core.pacing import give_way
from memkit_core.process import ProcessAware
from memkit_core.records import Record
from memkit_core.records.recall import condensed
from memkit_core.stores import Head

# What Python's objects add to a record's encoded size, and to an empty view.
_RECORD_OVERHEAD = 450
_VIEW_OVERHEAD = 2000


class Part(Protocol):
    """A structure folded from a log's records, such as an index.

    A part whose class sets `consumes` to a tuple of transient record types is handed those too,
    after the others of the same call. Each transient record is handed out once.
    """

    def extend(self, records: Sequence[Record], /) -> None: ...

    @property
    def nbytes(self) -> int:
        """Roughly what it holds beyond the records themselves. Must be cheap."""


P = TypeVar("P", bound=Part)


class View:
    """A log as of `head`. Use it only inside the `with` block that gave it."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self._reset(0)

    def _reset(self, generation: int) -> None:
        self.head = Head(generation, 0)
        self.records: list[Record] = []
        self.by_id: dict[str, Record] = {}
        self._transient: list[Record] = []
        #: How many turns the transient records are about, which is what their size goes by.
        self._waiting = 0
        self._parts: dict[object, tuple[Part, int]] = {}
        self._read_count = self._read_bytes = 0

    def part(self, make: Callable[[], P]) -> P:
        """The part that `make` builds, made on first use and brought up to date."""
        part, seen = self._parts.get(make) or (make(), 0)
        fresh = self.records[seen:]
        if (consumes := getattr(part, "consumes", ())) and self._transient:
            fresh += [record for record in self._transient if isinstance(record, consumes)]
            self._transient = [record for record in self._transient if not isinstance(record, consumes)]
            self._waiting = _turns_in(self._transient)
        if fresh:
            try:
                part.extend(fresh)
            except BaseException:
                self._reset(-1)  # A part that failed halfway must never be seen again.
                raise
        self._parts[make] = part, len(self.records)
        return cast(P, part)

    @property
    def nbytes(self) -> int:
        records = (len(self.records) + self._waiting) * (self._mean_size + _RECORD_OVERHEAD)
        return _VIEW_OVERHEAD + int(records) + sum(part.nbytes for part, _ in self._parts.values())

    def catch_up(self, log: Log) -> None:
        while (head := log.head()) != self.head:
            if head.generation != self.head.generation or head.position < self.head.position:
                self._reset(head.generation)
            try:
                self._read(log, head)
                return
            except ConflictError:
                continue

    def _read(self, log: Log, head: Head) -> None:
        while self.head.position < head.position:
            page = log.page(self.head.position, head)
            lasting = [record for record in page.records if not record.transient]
            self.records += lasting
            self.by_id.update((record.id, record) for record in lasting)
            transient = condensed(record for record in page.records if record.transient)
            self._transient += transient
            self._waiting += _turns_in(transient)
            self._read_count += len(page.records)
            self._read_bytes += page.nbytes
            self.head = page.reached

    @property
    def _mean_size(self) -> float:
        return self._read_bytes / max(self._read_count, 1)


class Views(ProcessAware):
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self.clear()
        self.watch_process()

    def clear(self) -> None:
        self._lock = threading.Lock()
        self._views: OrderedDict[str, tuple[View, int]] = OrderedDict()
        self._total = 0

    @contextmanager
    def of(self, log: Log) -> Iterator[View]:
        """The log's view, up to date and locked. Call no model, and open no other view, inside."""
        give_way()
        with self._lock:
            view, _ = self._views[log.key] = self._views.get(log.key) or (View(), 0)
            self._views.move_to_end(log.key)
        with view.lock:
            view.catch_up(log)
            try:
                yield view
            finally:
                self._account(log.key, view)

    def drop(self, log: Log) -> None:
        with self._lock:
            if log.key in self._views:
                self._total -= self._views.pop(log.key)[1]

    def after_fork_in_child(self) -> None:
        self.clear()  # A thread that no longer exists may have been halfway through a view.

    def _account(self, key: str, view: View) -> None:
        size = view.nbytes
        with self._lock:
            cached, before = self._views.get(key, (None, 0))
            if cached is view:
                self._views[key] = view, size
                self._total += size - before
            while self._total > self._limit and len(self._views) > 1:
                self._total -= self._views.popitem(last=False)[1][1]


def _turns_in(records: Sequence[Record]) -> int:
    return sum(len(record.parents) for record in records)
