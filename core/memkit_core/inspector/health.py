"""The working out of a store's health, which reads one log at a time and writes nothing."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import accumulate, pairwise
from typing import get_args

import msgspec

from memkit_core.background.worker import Pending
from memkit_core.engine import Engine
from memkit_core.errors import ConflictError
from memkit_core.extraction.gate import apply_gate
from memkit_core.extraction.history import TurnHistory, TurnReader
from memkit_core.extraction.withdrawals import all_withdrawals
from memkit_core.facts.conflicts import current, resolve_versions
from memkit_core.facts.fact import Fact
from memkit_core.facts.known import KnownFacts, Slot, StoredEvidence
from memkit_core.facts.lines import is_stale
from memkit_core.facts.policy import FactPolicy
from memkit_core.facts.vocabulary import value_key
from memkit_core.firewall.policy import Policy
from memkit_core.firewall.verdicts import Verdict
from memkit_core.inspector.figures import (
    GROWTH_LIMIT,
    PERIOD_DAYS,
    Activity,
    Backlog,
    Checks,
    Conflicts,
    Freshness,
    Gate,
    Health,
    Latency,
    Layer,
)
from memkit_core.log.log import AUDIT_SUFFIX, Log
from memkit_core.projections.entities import scopes
from memkit_core.records.audit import AuditBatch, AuditEvent
from memkit_core.records.base import Domains, Record, derived_domains
from memkit_core.records.facts import DENIALS, Evidence
from memkit_core.records.turns import Mark, Turn
from memkit_core.turns.index import Turns
from memkit_core.upkeep.maintenance import footprints, size_of

#: The gate's decisions are not stored. They are made again, for this many of each user's latest turns.
GATE_TURNS = 500
#: The audit trail gives this name to a look at one user's page, which is no part of the app's activity.
INSPECTED = "inspect"

_WEEKS = 13
_LAYERS = {
    **dict.fromkeys(["turn", "arrangement", "shift", "statechange", "milestone"], "session"),
    **dict.fromkeys(
        ["audit", "mark", "checked", "reading", "reflection", "usage", "pin", "promptkey", "masking"], "meta"
    ),
}
_AGES = {"under a week": 7, "under a month": 30, "under 3 months": 91, "under a year": 365}

#: Only so many of a person's decisions are examined, since each costs a fold of the attribute's history.
_LATEST_DECISIONS = 10


def measure_health(engine: Engine, pending: Iterable[Pending]) -> Health:
    engine.audit.flush()
    counter = _HealthCounter(engine)
    for log in engine.logs.everything():
        if log.key.endswith(AUDIT_SUFFIX):
            counter.add_trail(record for record in log.records() if isinstance(record, AuditBatch))
        elif owner := log.owner:
            counter.add_log(owner.kind, _records(log))
    return counter.health(_backlog(pending))


class _HealthCounter:
    """Counters whose size does not depend on the store's. An age is a number of days before today."""

    def __init__(self, engine: Engine) -> None:
        self._policy, self._now = engine.setting(FactPolicy), engine.now()
        self._counts: Counter[str] = Counter()
        self._days: dict[int, Activity] = defaultdict(Activity)
        self._last_write: datetime | None = None
        #: For each layer, these count the bytes that it gained at each age, and its records by kind.
        self._bytes: dict[str, Counter[int]] = defaultdict(Counter)
        self._kinds: dict[str, Counter[str]] = defaultdict(Counter)
        #: Each topic, such as "conflicts", has a counter of its own.
        self._topics: dict[str, Counter[str]] = defaultdict(Counter)
        self._timings: dict[str, Counter[float]] = defaultdict(Counter)

    def add_log(self, owner_kind: str, records: Sequence[Record]) -> None:
        self._counts[owner_kind] += 1
        for record in records:
            age = self._age(record.recorded)
            self._add_size(record.tag(), record, age)
            if isinstance(record, Turn):
                self._days[age].turns += 1
            elif isinstance(record, Mark) and record.label == "unverified" and age < PERIOD_DAYS:
                self._counts["marked"] += 1
            self._last_write = max(self._last_write or record.recorded, record.recorded)
        turns = [r for r in records if isinstance(r, Turn) and self._age(r.recorded) < PERIOD_DAYS]
        self._counts["active"] += bool(turns) and owner_kind == "user"
        self._add_facts(records)
        self._add_decisions(records, [turn for turn in turns if turn.role == "user"][-GATE_TURNS:])

    def add_trail(self, batches: Iterable[AuditBatch]) -> None:
        for event in (event for batch in batches for event in batch.events if event.action != INSPECTED):
            age = self._age(event.at)
            self._add_size("audit", event, age)
            self._days[age] += _activity(event)
            for kind, size, days in footprints(event.figures):
                self._bytes[_layer_of(kind)][age + days] += size
                self._bytes[_layer_of(kind)][age] -= size
            if age < PERIOD_DAYS:
                self._add_event(event)

    def health(self, backlog: dict[str, Backlog]) -> Health:
        counts, by = self._counts, self._topics
        layers = {"working": self._working()} | {n: self._layer(n) for n in ("session", "long-term", "meta")}
        outcomes = {name: by["conflicts"][name] for name in ("disputed", "pending", "automatic", "by_person")}
        total = by["conflicts"].total()
        conflicts = Conflicts(**outcomes, automatic_share=outcomes["automatic"] / total if total else None)
        ages = {name: by["ages"][name] for name in (*_AGES, "older")}
        today = self._now.date()
        return Health(
            at=self._now,
            users=counts["user"],
            active_users=counts["active"],
            shared_spaces=counts["shared"],
            alerts=tuple(_alerts(layers, conflicts, backlog)),
            layers=layers,
            freshness=Freshness(by["ages"].total(), counts["stale"], ages, self._last_write),
            gate=Gate(_ranked(by["promoted"]), _ranked(by["refused"])),
            conflicts=conflicts,
            firewall=Checks(_ranked(by["claims"]), _ranked(by["policies"]), counts["marked"]),
            backlog=backlog,
            latency={action: _latency(timings) for action, timings in sorted(self._timings.items())},
            activity=self._between(0, PERIOD_DAYS),
            days={today - timedelta(age): self._days[age] for age in reversed(range(PERIOD_DAYS))},
        )

    def _age(self, at: datetime) -> int:
        return max(0, (self._now.date() - at.date()).days)

    def _add_size(self, kind: str, what: msgspec.Struct, age: int) -> None:
        layer = _layer_of(kind)
        self._bytes[layer][age] += size_of(what)
        self._kinds[layer][kind] += 1

    def _add_facts(self, records: Sequence[Record]) -> None:
        stored = StoredEvidence.from_records(records)
        # Facts are keyed by id, since a global one is also seen from each domain.
        holding: dict[str, Fact] = {}
        outcomes: dict[str, str] = {}
        for scope in sorted(scopes(stored), key=lambda scope: (len(scope), sorted(scope))):
            known = stored.facts_now(self._policy, scope, self._now)
            for slot in own_slots(known, scope):
                holding |= {fact.evidence[0].id: fact for fact in current(known.versions(slot))}
                if found := _conflict(known, slot):
                    outcomes.setdefault(*found)
        self._topics["conflicts"].update(outcomes.values())
        for fact in holding.values():
            age = self._age(fact.confirmed)
            self._topics["ages"][next((name for name, limit in _AGES.items() if age < limit), "older")] += 1
            self._counts["stale"] += is_stale(fact, self._policy, self._now)

    def _add_decisions(self, records: Sequence[Record], turns: Sequence[Turn]) -> None:
        history = TurnHistory(
            Turns([record for record in records if turns and isinstance(record, Turn | Mark | Evidence)])
        )
        history.extend(records if turns else ())
        reader = TurnReader(history)
        withdrawn = all_withdrawals(turns, reader)
        for turn in turns:
            reading = history.model_extractions.get(turn.id)
            verdict = apply_gate(
                reader.read(turn), withdrawn.spans(turn), recalls=reading.recalls if reading else 0
            )
            self._topics["promoted" if verdict.promoted else "refused"][verdict.reason] += 1

    def _add_event(self, event: AuditEvent) -> None:
        figures = event.figures
        if "ms" in figures:
            self._timings[event.action][float(f"{figures['ms']:.2g}")] += 1
        if event.action == "verify":
            self._topics["claims"].update({v: int(figures[v]) for v in get_args(Verdict) if v in figures})
            self._topics["policies"].update(p for p in get_args(Policy) if p in figures and _refused(event))

    def _between(self, age: int, days: int) -> Activity:
        return sum((self._days[age + n] for n in range(days)), Activity())

    def _working(self) -> Layer:
        def mean(age: int, days: int) -> int:
            activity = self._between(age, days)
            return round(activity.tokens / (activity.calls or 1))

        weeks = [mean(7 * week, 7) for week in reversed(range(_WEEKS))]
        return _with_growth(mean(0, PERIOD_DAYS), mean(PERIOD_DAYS, PERIOD_DAYS), "tokens a call", weeks, {})

    def _layer(self, name: str) -> Layer:
        def size(days_ago: int) -> int:
            return sum(count for age, count in self._bytes[name].items() if age >= days_ago)

        weeks = [size(7 * week) for week in reversed(range(_WEEKS))]
        return _with_growth(size(0), size(PERIOD_DAYS), "bytes", weeks, _ranked(self._kinds[name]))


def _layer_of(kind: str) -> str:
    return _LAYERS.get(kind, "long-term")


def _records(log: Log) -> list[Record]:
    while True:
        with suppress(ConflictError):  # Something was erased during the read.
            return list(log.records())


def _activity(event: AuditEvent) -> Activity:
    figures = event.figures
    if event.action == "verify":
        return Activity(checked=1, refused=_refused(event))
    if event.action not in ("context", "prompt"):
        return Activity()
    lacks = {name: bool(figures.get(name)) for name in ("truncated", "crowded", "degraded")}
    sizes = {name: int(figures.get(name, 0)) for name in ("tokens", "cost", "whole_cost")}
    return Activity(calls=1, tokens_saved=int(figures["saved"]), **sizes, **lacks)


def _refused(event: AuditEvent) -> bool:
    return "contradicted" in event.figures or "unsupported" in event.figures


def _with_growth(size: int, before: int, unit: str, weeks: Sequence[int], kinds: dict[str, int]) -> Layer:
    growth = (size - before) / before if before else None
    return Layer(size, unit, growth, (growth or 0) > GROWTH_LIMIT, tuple(weeks), kinds)


def _ranked(counts: Counter[str]) -> dict[str, int]:
    return dict(sorted(counts.items(), key=lambda pair: (-pair[1], pair[0])))


def _latency(timings: Counter[float]) -> Latency:
    times, calls = sorted(timings), timings.total()
    ranks = list(zip(times, accumulate(timings[ms] for ms in times), strict=True))
    return Latency(calls, *(next(ms for ms, rank in ranks if rank >= q * calls) for q in (0.5, 0.95, 0.99)))


def _backlog(pending: Iterable[Pending]) -> dict[str, Backlog]:
    stages: dict[str, Backlog] = defaultdict(Backlog)
    for work in pending:
        stage = stages[work.stage]
        stage.records += 0 if work.set_aside else work.records
        stage.failing += bool(work.error) and not work.set_aside
        stage.set_aside += work.set_aside
    return dict(stages)


def _alerts(
    layers: Mapping[str, Layer], conflicts: Conflicts, backlog: Mapping[str, Backlog]
) -> Iterator[str]:
    for name, stage in backlog.items():
        if stage.set_aside:
            yield f'The "{name}" stage has set work aside: backlog() says why, and retry() queues it again.'
        elif stage.failing:
            yield f'The "{name}" stage is failing and being retried: backlog() says why.'
    if waiting := conflicts.disputed:
        yield f"A person needs to decide {waiting:,} disputed fact{'s' * (waiting != 1)}."
    for name, layer in layers.items():
        if layer.alert:
            yield f"The {name} layer grew {layer.growth:.0%} in {PERIOD_DAYS} days."


def own_slots(known: KnownFacts, scope: Domains) -> Iterator[Slot]:
    """Yield the attributes that look as they do only to a session with all of these domains.

    Folding every domain together would show changes and conflicts that no session sees.
    """
    return (slot for slot in known.slots() if derived_domains(known.entities[slot[0]][slot[1]]) == scope)


def _conflict(known: KnownFacts, slot: Slot) -> tuple[str, str] | None:
    """Return an id for the attribute's conflict and its outcome, or None if its sources never disagreed."""
    evidence, versions = known.entities[slot[0]][slot[1]], known.versions(slot)
    if len(versions) < 2:
        return None
    key = versions[1].evidence[0].id
    if statuses := _open(versions):
        return key, "disputed" if "disputed" in statuses else "pending"
    decisions = [n for n, item in enumerate(evidence) if item.final and n]
    before_decisions = (evidence[:n] for n in decisions[-_LATEST_DECISIONS:])
    if any(
        _open(resolve_versions(versions[0].subject, then, known.policy, known.ends))
        for then in before_decisions
    ):
        return key, "by_person"
    rejected = any(fact.status == "rejected" for fact in versions)
    return (key, "automatic") if rejected or (not versions[0].many and _contradicted(evidence)) else None


def _open(versions: Sequence[Fact]) -> set[str]:
    return {"disputed", "pending"}.intersection(fact.status for fact in versions)


def _contradicted(evidence: Sequence[Evidence]) -> bool:
    """Return whether one source flatly stated another value than the last. A change is no conflict."""
    claims = sorted((item for item in evidence if item.kind not in DENIALS), key=lambda e: (e.context, e.at))
    return any(
        later.kind == "statement"
        and not later.final
        and later.context == earlier.context
        and later.source != earlier.source
        and value_key(later.value) != value_key(earlier.value)
        for earlier, later in pairwise(claims)
    )
