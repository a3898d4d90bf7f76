"""`Memory.maintain()`, which runs a round of maintenance on each log that is due for one."""

import logging
import math
import zlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import takewhile
from statistics import fmean

import msgspec

from memkit_core.background.worker import Worker
from memkit_core.engine import Engine
from memkit_core.errors import ConflictError, MemkitError, describe
from memkit_core.experience.forgetting import DeletionPlan, DeletionPlanner, Forgotten, Retention
from memkit_core.experience.steps import count_recalls
from memkit_core.facts.known import StoredEvidence
from memkit_core.facts.policy import FactPolicy
from memkit_core.log.log import AUDIT_SUFFIX, Log
from memkit_core.recall.usage import UsageStats
from memkit_core.records import Record
from memkit_core.records.audit import AuditBatch, AuditEvent
from memkit_core.records.experience import Note, RecallCounts, Summary
from memkit_core.state.timeline import IDLE
from memkit_core.stores.hints import making_room
from memkit_core.upkeep.erasure import erase_records
from memkit_core.upkeep.items import sweep_items

logger = logging.getLogger("memkit")

_WAIT_SECONDS = 120.0
#: Ranks age with each round, so even a user who is away has one now and then.
_MAX_INTERVAL = timedelta(days=30)
#: These stages learn facts from turns. Maintenance waits for them, and for consolidation.
_LEARNING = ("analyse", "extract")
_AWAITED = (*_LEARNING, "consolidate")


@dataclass(frozen=True)
class MaintenanceReport:
    """What one call of `Memory.maintain()` did."""

    #: These count the users who were worked on, and those who had nothing new.
    users: int
    unchanged: int
    #: These count the summaries and the notes that were made.
    summaries: int
    notes: int
    #: This counts the deleted records of each kind.
    forgotten: Mapping[str, int]
    #: The next call takes up again what is listed here as failed or unfinished.
    errors: tuple[str, ...]


@making_room()
def maintain(
    engine: Engine, worker: Worker, retention: Retention | None, only: Log | None, shared: bool
) -> MaintenanceReport:
    logs = _chosen_logs(engine, only, shared)
    engine.audit.flush()
    behind = {work.user_id for work in worker.backlog() if work.error}
    worker.retry()
    users = unchanged = 0
    made, forgotten, errors = Counter[type](), Counter[str](), list[str]()
    for name, log in logs.items():
        work = MaintenanceRound(engine, worker, log, retention)
        try:
            if name not in behind and not work.is_due():
                unchanged += 1
                continue
            work.run()
            users += 1
        except ConflictError:
            errors.append("a user's memory was erased from meanwhile")
        except MemkitError as error:
            logger.warning("maintenance of a user failed: %s", describe(error))
            errors.append(describe(error))
        made.update(map(type, work.made))
        forgotten += work.forgotten
    if retention and (life := retention.ttl.get("audit")):
        forgotten += Counter(audit=_expire_trails(engine, life, only, shared))
    if not shared:
        expired, failures = sweep_items(engine, only.owner.name if only and only.owner else None)
        forgotten, errors = forgotten + Counter(item=expired), errors + failures
    left = engine.logs.store.scrub()  # This also frees the space of what was cleared.
    errors += left if forgotten else []
    errors += [f"{work.stage}: {work.error}" for work in worker.backlog() if work.error]
    worker.wake()
    distinct = tuple(dict.fromkeys(errors))
    return MaintenanceReport(users, unchanged, made[Summary], made[Note], dict(forgotten), distinct)


def preview(
    engine: Engine, worker: Worker, retention: Retention, only: Log | None, shared: bool
) -> dict[str, list[Forgotten]]:
    logs = _chosen_logs(engine, only, shared).items()
    return {
        name: going
        for name, log in logs
        if (going := MaintenanceRound(engine, worker, log, retention).preview())
    }


def _chosen_logs(engine: Engine, only: Log | None, shared: bool) -> dict[str, Log]:
    """Return the logs of the users, or of the shared spaces, by name. An erased one has no name."""
    logs, kind = [engine.logs.at(only.key)] if only else engine.logs, "shared" if shared else "user"
    return {owner.name: log for log in logs if (owner := log.owner) and owner.kind == kind}


def _expire_trails(engine: Engine, life: timedelta, only: Log | None, shared: bool) -> int:
    """Delete old audit events. An erased log no longer says whose it was, so its trail counts as a user's."""
    audit, before = engine.audit, engine.now() - life
    if only:
        return audit.expire(audit.trail(only), before)
    trails = (log for log in engine.logs.everything() if log.key.endswith(AUDIT_SUFFIX))
    owners = ((trail, engine.logs.at(trail.key.removesuffix(AUDIT_SUFFIX)).owner) for trail in trails)
    chosen = (trail for trail, owner in owners if shared == bool(owner and owner.kind == "shared"))
    return sum(audit.expire(trail, before) for trail in chosen)


class MaintenanceRound:
    """One round of maintenance on one log.

    It notes on the audit trail where the log stood, so that the next round knows whether anything is new.

    Attributes:
        made: The records that the round made.
        forgotten: How many records of each kind it deleted.
    """

    def __init__(self, engine: Engine, worker: Worker, log: Log, retention: Retention | None) -> None:
        self._engine, self._worker, self._log, self._retention = engine, worker, log, retention
        self._trail = engine.audit.trail(log)
        self.made: list[Record] = []
        self.forgotten: Counter[str] = Counter()

    def is_due(self) -> bool:
        head = self._trail.head()
        last = self._trail.page(max(0, head.position - 1), head).records
        if not last or not isinstance(last[-1], AuditBatch) or len(last[-1].events) > 1:
            return True
        figures, now = last[-1].events[0].figures, self._engine.now().timestamp()
        return (
            not self._progress_figures(last[-1].position - 1).items() <= figures.items()
            or now >= figures["due"]
        )

    def run(self) -> None:
        engine, log = self._engine, self._log
        used = self._consolidate()
        with engine.views.of(log) as view:
            last = next(reversed(view.turns.all), None)
        # A session that is still going on is summarised once it has gone quiet.
        due = (last.at + IDLE).timestamp() if last and used.at - last.at < IDLE else math.inf
        due = min(due, self._forget(self._plan()), (used.at + _MAX_INTERVAL).timestamp())
        figures = self._progress_figures(used.trail) | {"due": due}
        engine.audit.note(log, AuditEvent(engine.now(), "maintain", figures=figures))
        engine.audit.flush()

    def preview(self) -> list[Forgotten]:
        """Return what `run` would delete, given the facts and the usage that it would first take in."""
        self._wait_for(_LEARNING)
        return self._plan(count_recalls(self._engine, self._log)).to_delete

    def _plan(self, *unwritten: RecallCounts) -> DeletionPlan:
        if self._retention is None:
            return DeletionPlan([], set(), math.inf)
        through = self._learned_through()
        with self._engine.views.of(self._log) as view:
            stats = UsageStats()
            stats.extend([*view.records, *unwritten])
            planner = DeletionPlanner(self._retention, view.records, stats, self._engine.now())
            return planner.plan(view.part(StoredEvidence), self._engine.setting(FactPolicy), through)

    def _consolidate(self) -> RecallCounts:
        """Append a record of usage and wait for the stages to act on it. Their leases prevent double work."""
        engine, log = self._engine, self._log
        start, used = log.head(), count_recalls(engine, log)
        appended = log.append([used], generation=start.generation)[0]
        self._wait_for(_AWAITED)
        if appended:
            with engine.views.of(log) as view:
                self.made = list(takewhile(lambda r: r.position > start.position, reversed(view.records)))
        return used

    def _wait_for(self, labels: Collection[str]) -> None:
        for stage in self._worker.stages:
            if stage.label in labels:
                self._worker.flush_log(self._log, stage.label, _WAIT_SECONDS)

    def _forget(self, plan: DeletionPlan) -> float:
        """Delete what the plan lists, and return the time at which there will be more to do."""
        if not plan.to_delete:
            return plan.due
        kinds = {item.id: item.kind for item in plan.to_delete}
        gone = erase_records(self._engine, self._log, lambda _: kinds, lambda r: r.id in plan.spared)
        # What this round both made and deleted was never there for the user, nor for a preview.
        made = {record.id for record in self.made if isinstance(record, Summary | Note)}
        self.forgotten.update(kinds[r.id] for r in gone if r.id in kinds and r.id not in made)
        self.made = [record for record in self.made if record.id not in kinds]
        self._worker.reconcile(self._log, _WAIT_SECONDS)
        figures = {kind: float(count) for kind, count in self.forgotten.items()}
        figures |= _footprint(gone, self._engine.now())
        self._engine.audit.note(
            self._log, AuditEvent(self._engine.now(), "forget", ids=tuple(kinds), figures=figures)
        )
        return 0  # What is left of a summary's turns needs a new one.

    def _learned_through(self) -> float:
        """Return the position up to which facts have been learned from the log."""
        store, stages = self._engine.logs.store, [s for s in self._worker.stages if s.label in _LEARNING]
        behind = [
            work.progress.done.position if work.progress.skipped is None else work.progress.skipped
            for stage in stages
            for aside in (False, True)
            for work in store.backlog(stage.name, skipped=aside, owner=self._log.key)
        ]
        return min(behind, default=self._log.head().position)

    def _progress_figures(self, trail: int) -> dict[str, float]:
        head, policy = self._log.head(), zlib.crc32(repr(self._retention).encode())
        return {"generation": head.generation, "position": head.position, "trail": trail, "policy": policy}


def size_of(stored: msgspec.Struct) -> int:
    return len(msgspec.msgpack.encode(stored))


def _footprint(gone: Iterable[Record], now: datetime) -> dict[str, float]:
    """Return audit figures with each kind of record's bytes, and the mean days for which it was stored."""
    kinds: dict[str, list[Record]] = defaultdict(list)
    for record in gone:
        kinds[record.tag()].append(record)
    figures: dict[str, float] = {}
    for kind, records in kinds.items():
        figures[f"bytes.{kind}"] = sum(map(size_of, records))
        figures[f"days.{kind}"] = round(fmean((now.date() - r.recorded.date()).days for r in records))
    return figures


def footprints(figures: Mapping[str, float]) -> Iterator[tuple[str, int, int]]:
    """Yield each kind of record that `_footprint` noted, with its bytes and days."""
    for name, size in figures.items():
        if (kind := name.removeprefix("bytes.")) != name:
            yield kind, int(size), int(figures[f"days.{kind}"])
