"""The audit trail: gathered in memory, and written in batches to a log beside each user's own."""

import logging
import threading
from collections import defaultdict

from memkit_core.errors import StoreError
from memkit_core.log.log import AUDIT_SUFFIX, Log, Logs
from memkit_core.process import ProcessAware
from memkit_core.records.audit import AuditBatch, AuditEvent

logger = logging.getLogger("memkit")

_BATCH_SECONDS = 5.0
_BATCH_EVENTS = 1000
_MOST_HELD = 100_000


class Audit(ProcessAware):
    def __init__(self, logs: Logs, *, threaded: bool) -> None:
        self._logs = logs
        self._threaded = threaded
        self._reset()
        self.watch_process()

    def _reset(self) -> None:
        self._lock, self._writing = threading.Lock(), threading.Lock()
        self._held: list[tuple[Log, AuditEvent]] = []
        self._timer: threading.Timer | None = None

    def trail(self, log: Log) -> Log:
        """The log of what was done to this one. It does not hold its user's name."""
        return self._logs.at(log.key + AUDIT_SUFFIX)

    def note(self, log: Log, event: AuditEvent) -> None:
        with self._lock:
            self._held.append((log, event))
            if self._threaded and self._timer is None:
                self._timer = threading.Timer(_BATCH_SECONDS, self.flush)
                self._timer.name, self._timer.daemon = "memkit-audit", True
                self._timer.start()
        if not self._threaded and len(self._held) % _BATCH_EVENTS == 0:
            self.flush()

    def events(self, log: Log) -> list[AuditEvent]:
        """Everything noted about a log, oldest first."""
        self.flush()
        batches = (record for record in self.trail(log).records() if isinstance(record, AuditBatch))
        return sorted((event for batch in batches for event in batch.events), key=lambda event: event.at)

    def flush(self) -> None:
        with self._writing:
            with self._lock:
                held, self._held, timer, self._timer = self._held, [], self._timer, None
            if timer:
                timer.cancel()
            batches: dict[Log, list[AuditEvent]] = defaultdict(list)
            for log, event in held:
                batches[log].append(event)
            try:
                for log, events in list(batches.items()):
                    self.trail(log).append([AuditBatch(at=events[0].at, events=events)], quiet=True)
                    del batches[log]
            except StoreError as error:
                self._hold_again([(log, event) for log, event in held if log in batches], error)

    def before_exit(self) -> None:
        self.flush()

    def after_fork_in_child(self) -> None:
        self._reset()  # The parent writes what it held.

    def _hold_again(self, unwritten: list[tuple[Log, AuditEvent]], error: StoreError) -> None:
        dropped = max(0, len(unwritten) - _MOST_HELD)
        logger.warning("%d audit events are unwritten, %d dropped: %s", len(unwritten), dropped, error)
        with self._lock:
            self._held[:0] = unwritten[dropped:]
