"""The worker, which runs each stage on a thread that lives while it has work, or at once for flush()."""

import logging
import math
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import wait
from dataclasses import dataclass, replace
from datetime import datetime

from memkit_core.background.stage import Stage, advance
from memkit_core.errors import OutageError, StoreError, UnavailableError
from memkit_core.log.log import AUDIT_SUFFIX, ITEMS_SUFFIX, Log, Logs
from memkit_core.log.views import Views
from memkit_core.models.deadline import in_background
from memkit_core.pacing import mark_background_thread
from memkit_core.process import ProcessAware
from memkit_core.stores import Head, Lease, Progress, Work

logger = logging.getLogger("memkit")

# This pause is long enough to gather a burst of writes into one batch.
_GATHER_SECONDS = 0.05
_POLL_SECONDS = 0.25
_STOP_SECONDS = 1.0
_LONGEST_REST = 60.0
_FLUSH_ATTEMPTS = 3
# More waiting records than this are taken for an import. Fewer are read first, in case a model hangs.
_IMPORT_RECORDS = 256
# Work is taken this long past its delay, or past a failure, whatever the store's clock says.
_OVERDUE_SECONDS, _OVERDUE_AFTER_FAILURE = 1.0, 120.0
_MOST_OVERDUE = 20
# Local stages leave a log to the urgent stage's thread for this long, if that has just been running them.
_LEFT_SECONDS, _TOGETHER_SECONDS = 300.0, 1.0


@dataclass(frozen=True)
class Pending:
    """Background work that is not done: waiting, being retried, or set aside after failing."""

    stage: str
    #: This names the user or the shared space, and is None if that is not known.
    user_id: str | None
    #: The stage has yet to look at this many records of the log.
    records: int
    error: str = ""
    set_aside: bool = False


class Worker(ProcessAware):
    def __init__(
        self,
        logs: Logs,
        stages: Sequence[Stage],
        clock: Callable[[], datetime],
        views: Views,
        *,
        threaded: bool,
    ) -> None:
        self.stages = stages
        self._logs = logs
        self._store = logs.store
        self._clock = clock
        self._views = views
        self._threaded = threaded
        self._reset()
        self.watch_process()

    def _reset(self) -> None:
        self._lock = threading.Lock()
        self._stopped = threading.Event()
        self._threads: dict[str, threading.Thread] = {}
        self._woken: set[str] = set()
        self._waiting_since: dict[str, float] = {}
        self._held: dict[str, tuple[str, Lease]] = {}
        self._wanted: set[tuple[str, str]] = set()
        self._ran_together = -math.inf

    def wake(self) -> None:
        """Note that there may be work."""
        with self._lock:
            for stage in self.stages if self._threaded and not self._stopped.is_set() else ():
                self._woken.add(stage.label)
                if stage.label not in self._threads:
                    thread = threading.Thread(target=self._serve, args=[stage], daemon=True)
                    thread.name = f"memkit-{stage.label}"
                    self._threads[stage.label] = thread
                    thread.start()

    def serve(self) -> None:
        """Keep looking for work, since other processes' writes wake nobody here."""
        self._threaded = True
        while not self._stopped.wait(_POLL_SECONDS):
            self.wake()

    def flush(self, timeout: float | None, only: Log | None = None) -> list[Pending]:
        """Do all the work that is waiting now, and return what could not be done."""
        if timeout is None:
            return self._flush(math.inf, only)
        # The work runs on another thread, since one call to a model can outlast the timeout.
        flushing = in_background(lambda: self._flush(time.monotonic() + timeout, only))
        return flushing.result() if wait([flushing], timeout).done else self.backlog(only)

    def flush_log(self, log: Log, label: str, timeout: float) -> None:
        """Bring one stage up to date in one log."""
        stage = next(stage for stage in self.stages if stage.label == label)
        self._reach(stage, Work(log.key, log.head(), Progress()), time.monotonic() + timeout)

    def flush_stages(self, log: Log, labels: Sequence[str], timeout: float) -> None:
        """Bring those of these stages that this memory has up to date in one log, or give up in time."""
        deadline, stages = time.monotonic() + timeout, [s for s in self.stages if s.label in labels]
        flushing = in_background(lambda: [self._catch_up(stage, deadline, log) for stage in stages])
        if wait([flushing], timeout).done:
            flushing.result()

    def reconcile(self, log: Log, timeout: float) -> list[Pending]:
        """Take a deletion to the copies outside the log, and return the stages that it did not reach."""
        wanted, left = Work(log.key, Head(log.head().generation, 0), Progress()), []
        for stage in (stage for stage in self.stages if stage.reconcile):
            try:
                work = self._reach(stage, wanted, time.monotonic() + timeout)
                left += [self._pending(stage, work)] if _is_behind(work) else []
            except UnavailableError as error:
                left.append(Pending(stage.label, None, 0, str(error)))
        return left

    def backlog(self, only: Log | None = None) -> list[Pending]:
        found = []
        for stage in self.stages:
            passed_over = AUDIT_SUFFIX if stage.item_steps else (AUDIT_SUFFIX, ITEMS_SUFFIX)
            try:
                for skipped in () if stage.is_replaced() else (False, True):
                    works = self._works(stage, only, skipped=skipped)
                    listed = (work for work in works if not work.owner.endswith(passed_over))
                    found += [self._pending(stage, work, set_aside=skipped) for work in listed]
            except UnavailableError as error:
                found.append(Pending(stage.label, None, 0, str(error)))
        return found

    def retry(self) -> None:
        """Put the work that was set aside back in line."""
        for stage in self.stages:
            try:
                for work in self._store.backlog(stage.name, skipped=True):
                    self.rewind(stage, work.owner, work.progress.skipped or 0)
            except UnavailableError as error:
                logger.warning("what %s set aside stays there: %s", stage.label, error)

    def rebuild(self) -> None:
        """Discard the copies that are kept outside the logs, and queue the work of making them again."""
        for stage in self.stages:
            if stage.discard:
                for log in self._logs:
                    stage.discard(log)
                    self.rewind(stage, log.key, 0)

    def rewind(self, stage: Stage, owner: str, position: int) -> None:
        """Have a stage go over a log again, from a position."""
        lease = self._lease(stage, owner, time.monotonic() + stage.lease + 1)
        if lease:
            self._store.release(lease, Progress(Head(lease.progress.done.generation, position)))
            self.wake()

    def stop(self) -> None:
        """End the threads. What they leave undone stays in the store for the next process."""
        self._stopped.set()
        deadline = time.monotonic() + _STOP_SECONDS
        for label, thread in list(self._threads.items()):
            busy = any(held == label for held, _ in list(self._held.values()))
            thread.join(max(0, deadline - time.monotonic()) if busy else _GATHER_SECONDS)
        # A model that is still thinking must not keep its user's log from the next process.
        for _, lease in list(self._held.values()):
            try:
                self._release(lease, lease.progress)
            except StoreError as error:
                logger.warning("a lease is left to run out: %s", error)

    def before_exit(self) -> None:
        self.stop()

    def after_fork_in_child(self) -> None:
        stopped = self._stopped.is_set()
        self._reset()
        if stopped:
            self._stopped.set()

    def _serve(self, stage: Stage) -> None:
        mark_background_thread()
        pause, rest, complaint = _GATHER_SECONDS, _STOP_SECONDS, ""
        while not self._stopped.wait(pause):
            self._woken.discard(stage.label)
            try:
                waiting, rest = self._work_while_due(stage), _STOP_SECONDS
            except (StoreError, UnavailableError) as error:
                if not self._stopped.is_set() and complaint != str(error):
                    logger.warning("%s is waiting: %s", stage.label, complaint := str(error))
                self._stopped.wait(rest)
                rest = min(2 * rest, _LONGEST_REST) if isinstance(error, OutageError) else _STOP_SECONDS
                # A local model that is missing is tried at the next write.
                waiting = isinstance(error, StoreError | OutageError)
            with self._lock:
                if not waiting and stage.label not in self._woken:
                    del self._threads[stage.label]
                    return
            is_wanted = stage.label in self._woken and not self._is_left(stage)
            pause = _GATHER_SECONDS if is_wanted else _POLL_SECONDS

    def _work_while_due(self, stage: Stage) -> bool:
        """Work on every log that is due. Return whether work remains that is not due, or is leased."""
        if not self._store.backlog(stage.name, 1):
            self._waiting_since.pop(stage.label, None)
            return False
        stage.prepare()
        while not self._stopped.is_set():
            own, *others = self._stages_to_run(stage)
            if not (lease := self._claim(stage, own.delay + _LEFT_SECONDS * self._is_left(stage))):
                break
            self._waiting_since.pop(stage.label, None)
            progress = self._advance(own, lease, self._clock(), self._stopped.is_set)
            self._run_on(lease.owner, others)
            # What the others added is passed at once too, while the view is still there.
            is_done = others and progress.done.position >= lease.head.position
            if is_done and self._store.backlog(stage.name, owner=lease.owner):
                self._run_on(lease.owner, [own, *others])
            if progress.done != lease.progress.done:
                self.wake()  # What it added is work for the other stages.
            if any((each.label, lease.owner) in self._wanted for each in (own, *others)):
                break
        return bool(self._store.backlog(stage.name, 1))

    def _stages_to_run(self, stage: Stage) -> list[Stage]:
        """Return the stages that this stage's thread is to run on its next log.

        A crowded cache would lose the log's view between stages, so the urgent one waits for the local ones.
        """
        if not (stage.urgent and self._views.is_crowded()):
            return [stage]
        self._ran_together = time.monotonic()
        local = [other for other in self.stages if other.local]
        return [replace(stage, delay=max(each.delay for each in (stage, *local))), *local]

    def _is_left(self, stage: Stage) -> bool:
        """Tell whether a stage is left to the urgent stage's thread for now."""
        return stage.local and time.monotonic() < self._ran_together + _TOGETHER_SECONDS

    def _run_on(self, owner: str, stages: Sequence[Stage]) -> None:
        for stage in stages:
            if not self._stopped.is_set() and (lease := self._store.claim(stage.name, stage.lease, owner)):
                self._advance(stage, lease, self._clock(), self._stopped.is_set)

    def _claim(self, stage: Stage, delay: float) -> Lease | None:
        """Lease a log that is due, or overdue by this process's clock, since the store's may step back."""
        if lease := self._store.claim(stage.name, stage.lease, delay=delay):
            return lease
        waited = time.monotonic() - self._waiting_since.setdefault(stage.label, time.monotonic())
        if waited < delay + _OVERDUE_SECONDS:
            return None
        works = self._store.backlog(stage.name, _MOST_OVERDUE)
        ready = (work for work in works if not work.progress.failures or waited > _OVERDUE_AFTER_FAILURE)
        return next(
            filter(None, (self._store.claim(stage.name, stage.lease, work.owner) for work in ready)), None
        )

    def _advance(
        self, stage: Stage, lease: Lease, now: datetime | None, stopping: Callable[[], bool]
    ) -> Progress:
        progress, pause, started = lease.progress, 0.0, time.monotonic()
        self._held[lease.token] = stage.label, lease
        try:
            progress, pause = advance(stage, self._logs.at(lease.owner), lease, now, stopping)
        finally:
            self._release(lease, progress, pause - stage.delay)  # The next claim adds the delay.
        # The lease ran out, and may have gone to another who will be just as slow. Keep what is done.
        if time.monotonic() > started + stage.lease and (
            again := self._lease(stage, lease.owner, time.monotonic() + 2 * stage.lease)
        ):
            self._store.release(again, progress if again.progress == lease.progress else again.progress)
        return progress

    def _release(self, lease: Lease, progress: Progress, pause: float = 0) -> None:
        """Give back a held lease, unless `stop()` has done so, after which the store may be closed."""
        if self._held.pop(lease.token, None):
            self._store.release(lease, progress, pause)

    def _flush(self, deadline: float, only: Log | None) -> list[Pending]:
        for stage in self.stages:
            if stage.urgent and self._is_far_behind(stage, only):
                self._catch_up(stage, deadline, only)  # What this leaves is tried and reported below.
        left = [pending for stage in self.stages for pending in self._catch_up(stage, deadline, only)]
        # The stages have added records of their own, which they have not all passed yet.
        for stage in () if left else self.stages:
            self._catch_up(stage, deadline, only)
        return left + [pending for pending in self.backlog(only) if pending.set_aside]

    def _is_far_behind(self, stage: Stage, only: Log | None) -> bool:
        try:
            works = self._works(stage, only)
        except UnavailableError:
            return False
        return sum(work.head.position - work.progress.done.position for work in works) > _IMPORT_RECORDS

    def _works(self, stage: Stage, only: Log | None, *, skipped: bool = False) -> list[Work]:
        return self._store.backlog(stage.name, skipped=skipped, owner=only.key if only else None)

    def _catch_up(self, stage: Stage, deadline: float, only: Log | None) -> list[Pending]:
        works: list[Work] = []
        try:
            if works := self._works(stage, only):
                stage.prepare()
        except UnavailableError as error:
            left = [replace(self._pending(stage, work), error=str(error)) for work in works]
            return left or [Pending(stage.label, None, 0, str(error))]
        works = [self._reach(stage, work, deadline) for work in works]
        return [self._pending(stage, work) for work in works if _is_behind(work)]

    def _reach(self, stage: Stage, work: Work, deadline: float) -> Work:
        """Drive a stage to where the log stood; what is written meanwhile is not waited for."""
        failures = 0
        while _is_behind(work) and failures < _FLUSH_ATTEMPTS:
            lease = self._lease(stage, work.owner, deadline)
            if lease is None:
                break
            progress = self._advance(
                stage, lease, None, lambda: time.monotonic() > deadline or self._stopped.is_set()
            )
            failures = failures + 1 if progress.failures else 0
            work = work._replace(progress=progress)
        return work

    def _lease(self, stage: Stage, owner: str, deadline: float) -> Lease | None:
        # The stage's own thread would otherwise take the log again at once, every time.
        self._wanted.add((stage.label, owner))
        try:
            while time.monotonic() < deadline and not self._stopped.is_set():
                if lease := self._store.claim(stage.name, stage.lease, owner):
                    return lease
                time.sleep(0.005)
        finally:
            self._wanted.discard((stage.label, owner))
        return None

    def _pending(self, stage: Stage, work: Work, *, set_aside: bool = False) -> Pending:
        owner, progress = self._logs.at(work.owner).owner, work.progress
        start = (progress.skipped or 0) if set_aside else progress.done.position
        records = max(0, work.head.position - start)
        return Pending(stage.label, owner.name if owner else None, records, progress.error, set_aside)


def _is_behind(work: Work) -> bool:
    return any(done < head for done, head in zip(work.progress.done, work.head, strict=True))
