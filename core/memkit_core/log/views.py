"""In-process views of logs, caught up once for each read and held in a cache bounded by bytes."""

import math
import threading
import time
from bisect import bisect_right
from collections import OrderedDict, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar
from itertools import chain, groupby
from typing import Any, Protocol, TypeVar, cast

from memkit_core.errors import ConflictError
from memkit_core.log.log import PAGE, Log, Page
from memkit_core.pacing import without_yielding, yield_to_requests
from memkit_core.process import ProcessAware, release_freed_memory
from memkit_core.records.base import Record, RecordGroup
from memkit_core.records.experience import Episode, Summary
from memkit_core.records.facts import Evidence
from memkit_core.records.turns import Turn
from memkit_core.stores import STRETCH, Head
from memkit_core.text.parsed import forget_parsed_texts
from memkit_core.turns.index import OnTurns, Turns, position

# Python's objects add this many bytes to a record's encoded size, and to an empty view.
_RECORD_OVERHEAD = 450
_VIEW_OVERHEAD = 2000
_VOID = -1
#: The cache is crowded for this many seconds after it drops a view that was used within as many.
_CROWDED_SECONDS = 3.0
_LONG_LOG = 50_000
#: These fields have the same few values in many records.
_REPEATED: dict[type[Record], tuple[str, ...]] = {
    Evidence: ("subject", "attribute", "labels", "confidence", "span"),
    Episode: ("participants", "importance", "span"),
    Summary: ("weights", "seen"),
}
#: A view that grows by this many bytes at once leaves much freed memory behind.
_LARGE_LOAD = 64 << 20

_caught_up: ContextVar[dict[Log, tuple["View", int]]] = ContextVar("memkit_caught_up")


class _Scanner:
    def __init__(self, log: Log) -> None:
        self._log = log
        #: The last few entries that were read are kept with their start, since the next group wants them.
        self._last: tuple[int, Page] | None = None

    def stamps(self, after: int, head: Head) -> tuple[int | None, int | None]:
        """Return the stamps at a position and at a head. A few entries between them are kept for `pages`."""
        if not after or head.position - after >= STRETCH:
            return self._log.stamp(after), self._log.stamp(head.position)
        first, page, last = self._log.stamped(after, head)
        if after < head.position:
            self._last = after, page
        return first, last

    def pages(self, group: RecordGroup, after: int, head: Head) -> Iterator[Page]:
        """Yield the group's records past a position, up to a head and no further."""
        while after < head.position:
            end = Head(head.generation, min(head.position, after // STRETCH * STRETCH + PAGE))
            pieces = list(self._pieces(group, after, end))
            yield Page([r for piece in pieces for r in piece.records], end, sum(p.nbytes for p in pieces))
            after = end.position

    def _pieces(self, group: RecordGroup, after: int, end: Head) -> Iterator[Page]:
        whole = range((after + STRETCH - 1) // STRETCH, end.position // STRETCH)
        for segment in self._log.saved(group, whole, end):
            if after < (start := segment.reached.position - STRETCH):
                yield self._unsaved(group, after, Head(end.generation, start))
            yield segment
            after = segment.reached.position
        if after < end.position:
            yield self._unsaved(group, after, end)

    def _unsaved(self, group: RecordGroup, after: int, end: Head) -> Page:
        if self._last and (self._last[0], self._last[1].reached) == (after, end):
            page = self._last[1]
        else:
            page = self._log.between(after, end)
            self._last = (after, page) if len(page.records) < 2 * STRETCH else None
        return page.keeping([record for record in page.records if record.group == group])


class ViewPart(Protocol):
    """A structure that is built up from a log's records, such as an index."""

    @property
    def kinds(self) -> tuple[type[Record], ...]:
        """Return the kinds of record that the part is handed. They may be of one group besides "main"."""

    def extend(self, records: Sequence[Record], /) -> None: ...

    @property
    def nbytes(self) -> int:
        """Return roughly how many bytes the part holds beyond the records. This must be cheap."""


class Cache(Protocol):
    """Results that are worked out on demand and kept with a view, so that a deletion discards them."""

    @property
    def nbytes(self) -> int:
        """Return roughly how many bytes the cache holds. This must be cheap."""


P = TypeVar("P", bound=ViewPart)
C = TypeVar("C", bound=Cache)
V = TypeVar("V", bound="View")


class View:
    """A log's main record group as of `head`. Use a view only inside the `with` block that gave it."""

    def __init__(self, log: Log) -> None:
        self.lock = threading.RLock()
        self.last_used = time.monotonic()
        self._log = log
        self._reset(0)

    def _reset(self, generation: int) -> None:
        self.head = Head(generation, 0)
        self._stamp: int | None = None
        self._scanner = _Scanner(self._log)
        self.turns = Turns()
        #: The records are in the log's order.
        self.by_id = self.turns.by_id
        self._by_kind: dict[type[Record], list[Any]] = defaultdict(list, {Turn: self.turns.all})
        #: Each part is kept with the position up to which it has been handed records.
        self._parts: dict[object, tuple[ViewPart, int]] = {}
        self._caches: dict[object, Cache] = {}
        self._read_bytes = 0

    @property
    def records(self) -> list[Record]:
        return list(self.by_id.values())

    def count(self, kinds: Sequence[type[Record]]) -> int:
        return sum(len(self._by_kind.get(kind, ())) for kind in kinds)

    def part(self, kind: type[P]) -> P:
        """Return the part of this class, which is made on first use and is brought up to date."""
        part, seen = self._parts.get(kind) or (kind(self.turns) if issubclass(kind, OnTurns) else kind(), 0)
        try:
            for records in self._batches(part.kinds, seen) if seen < self.head.position else ():
                if records:
                    part.extend(records)
        except BaseException:
            self._reset(_VOID)  # A part that failed halfway must never be seen again.
            raise
        self._parts[kind] = part, self.head.position
        return cast(P, part)

    def cache(self, kind: type[C]) -> C:
        """Return the view's cache of this class, which is empty on first use."""
        if kind not in self._caches:
            self._caches[kind] = kind()
        return cast(C, self._caches[kind])

    @property
    def nbytes(self) -> int:
        records = self._read_bytes + len(self.by_id) * _RECORD_OVERHEAD
        parts = sum(part.nbytes for part, _ in self._parts.values())
        return _VIEW_OVERHEAD + records + parts + sum(cache.nbytes for cache in self._caches.values())

    def catch_up(self) -> None:
        while True:
            head = self._log.head()
            if head.generation != self.head.generation or head.position < self.head.position:
                self._reset(head.generation)
            with suppress(ConflictError):
                last, stamp = self._scanner.stamps(self.head.position, head)
                if last != self._stamp:  # The log lost its end, and has grown as long again.
                    self._reset(head.generation)
                self._read(head)
                self._stamp = stamp
                return

    def _read(self, head: Head) -> None:
        for page in self._scanner.pages("main", self.head.position, head):
            self.turns.extend(page.records)
            if head.position > _LONG_LOG:
                self._share(page.records)
            for kind, run in groupby(page.records, type):
                if kind is not Turn:
                    self._by_kind[kind] += run
            self._read_bytes += page.nbytes
            self.head = page.reached

    def _share(self, records: Sequence[Record]) -> None:
        """Make the records that repeat an id, a name, a time or a span share one object, to save RAM."""
        # Each field has its own table, since a span of integers may equal a pair of weights.
        by_id, shared = self.by_id, defaultdict[str, dict[object, Any]](dict)

        def filed(ids: Sequence[str]) -> tuple[str, ...]:
            return tuple([by_id[id_].id if id_ in by_id else id_ for id_ in ids])

        for record in records:
            record.session = shared["session"].setdefault(record.session, record.session)
            record.recorded = shared["recorded"].setdefault(record.recorded, record.recorded)
            if not record.parents:
                continue
            record.parents = filed(record.parents)
            if type(record) is Summary:
                record.parts = filed(record.parts)
            if (source := by_id.get(record.parents[0])) and source.at == record.at:
                record.at = source.at
            for name in _REPEATED.get(type(record), ()):
                setattr(record, name, shared[name].setdefault(value := getattr(record, name), value))
            if type(record) is Evidence and type(source) is Turn and record.value == source.text:
                record.value = source.text

    def _batches(self, kinds: Sequence[type[Record]], after: int) -> Iterator[list[Record]]:
        """Yield a part's new records. Another group is read by the page, so it is never all in RAM."""
        if group := next((kind.group for kind in kinds if kind.group != "main"), None):
            with suppress(ConflictError):  # The log was erased after this view was caught up.
                for page in self._scanner.pages(group, after, self.head):
                    yield self._between(kinds, after, page.reached.position) + page.records
                    after = page.reached.position
        yield self._between(kinds, after, self.head.position)

    def _between(self, kinds: Sequence[type[Record]], after: int, end: int) -> list[Record]:
        runs = [
            held[bisect_right(held, after, key=position) : bisect_right(held, end, key=position)]
            for held in filter(None, map(self._by_kind.get, kinds))
        ]
        return runs[0] if len(runs) == 1 else sorted(chain.from_iterable(runs), key=position)


class Views(ProcessAware):
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self.clear()
        self.watch_process()

    def clear(self) -> None:
        self._lock = threading.Lock()
        self._views: OrderedDict[str, tuple[View, int]] = OrderedDict()
        self._total = 0
        self._crowded_until = -math.inf

    def is_crowded(self) -> bool:
        """Tell whether so many logs are in use that views are dropped within moments."""
        return time.monotonic() < self._crowded_until

    def of(self, log: Log) -> AbstractContextManager[View]:
        """Open the log's view, caught up and locked. Call no model, and open no other view, inside."""
        return self.of_kind(View, log)

    @contextmanager
    def of_kind(self, kind: type[V], log: Log) -> Iterator[V]:
        """Open a view as `of` does. A log must always be opened with the same class of view."""
        yield_to_requests()
        caught_up = _caught_up.get({})
        with self._lock:
            view, _ = self._views[log.key] = self._views.get(log.key) or (kind(log), 0)
            self._views.move_to_end(log.key)
        with view.lock, without_yielding():
            if caught_up.get(log) != (now := (view, log.writes)) or view.head.generation == _VOID:
                view.catch_up()
                caught_up[log] = now
            try:
                yield cast(V, view)
            finally:
                self._account(log.key, view)

    def drop(self, log: Log) -> None:
        """Let go of a log's view after a deletion, and of any parsed text that may have come from it."""
        forget_parsed_texts()
        with self._lock:
            if log.key in self._views:
                self._total -= self._views.pop(log.key)[1]

    def after_fork_in_child(self) -> None:
        self.clear()  # A thread that no longer exists may have been halfway through a view.

    def _account(self, key: str, view: View) -> None:
        size, now = view.nbytes, time.monotonic()
        view.last_used = now
        with self._lock:
            cached, before = self._views.get(key, (None, 0))
            if cached is view:
                self._views[key] = view, size
                self._total += size - before
            while self._total > self._limit and len(self._views) > 1:
                dropped, freed = self._views.popitem(last=False)[1]
                self._total -= freed
                if now < dropped.last_used + _CROWDED_SECONDS:
                    self._crowded_until = now + _CROWDED_SECONDS
        if cached is view and size - before > _LARGE_LOAD:
            release_freed_memory()


@contextmanager
def consistent_reads() -> Iterator[None]:
    """Catch each view up only once within this block, and again only after a write to its log."""
    token = _caught_up.set({})
    try:
        yield
    finally:
        _caught_up.reset(token)
