"""`Memory.erase()`, which chooses what to erase and takes the erasure to every copy that it can reach."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from typing import Any, TypedDict

from memkit_core.background.worker import Worker
from memkit_core.engine import Engine
from memkit_core.errors import MemkitError
from memkit_core.facts.erasure import ends_for_erasure
from memkit_core.facts.fact import Fact
from memkit_core.facts.known import StoredEvidence
from memkit_core.facts.policy import FactPolicy
from memkit_core.log.deletion import Select, delete_with_derived
from memkit_core.log.log import Log
from memkit_core.projections import Projections
from memkit_core.projections.usage import left_in_projections
from memkit_core.recall.filters import has_metadata
from memkit_core.records import Record
from memkit_core.records.audit import AuditEvent
from memkit_core.records.facts import USER, Evidence, EvidenceEnd
from memkit_core.records.turns import Mark, OrderChange, Role, TranscriptOrder, Turn
from memkit_core.stores.hints import making_room
from memkit_core.telemetry import observed
from memkit_core.text.checks import (
    checked_choice,
    checked_id,
    checked_ids,
    checked_json,
    checked_name,
    checked_time,
)
from memkit_core.text.normalize import fold
from memkit_core.transcript.remnants import originals
from memkit_core.transcript.steps import keep_masked
from memkit_core.upkeep.contents import mentions, texts_of, with_bulk
from memkit_core.upkeep.fact_erasure import isolate_fact
from memkit_core.upkeep.items import erase_items_of

logger = logging.getLogger("memkit")

_WAIT_SECONDS = 10.0
_CHECKS = {"session": checked_id, "domain": checked_name, "containing": checked_name}

_UNREACHABLE = (
    "LangGraph checkpoints and saved LlamaIndex contexts that hold these messages",
    "backups, replicas and exports of the store",
    "whatever was sent to a model's provider",
)
_UNSEARCHED = "words inside pictures, sound and documents other than plain text, which this user's turns hold"


class Selection(TypedDict, total=False):
    """The part of a user's memory that is to be erased."""

    ids: str | Sequence[str]
    fact: Fact | tuple[str, str]
    session: str
    domain: str
    since: datetime
    until: datetime
    role: Role
    metadata: dict[str, Any]
    containing: str


@dataclass(frozen=True)
class Receipt:
    """An account of what an erasure did. It holds no content.

    Attributes:
        erased: How many records of each kind went, such as {"turn": 2, "evidence": 1, "embedding": 2}.
        turns: The ids of the turns that went.
        pending: The copies that are no longer readable through memkit, and have yet to be overwritten.
        unreachable: The copies that only the app can erase.
    """

    erased: Mapping[str, int]
    turns: tuple[str, ...]
    pending: tuple[str, ...] = ()
    unreachable: tuple[str, ...] = _UNREACHABLE


def erase(engine: Engine, worker: Worker, log: Log, actor: str, only: Selection) -> Receipt:
    unsure: list[str] = []

    def delete() -> list[Record]:
        gone = _erase_part(engine, worker, log, only) if only else _erase_whole(engine, log)
        items, unsure[:] = _erase_items(engine, log, only)
        return gone + items

    receipt = run_erasure(
        engine, worker, log, actor, delete, by_words=bool(only.keys() & {"containing", "fact"})
    )
    return replace(receipt, unreachable=(*receipt.unreachable, *unsure))


@making_room()
def run_erasure(
    engine: Engine,
    worker: Worker,
    log: Log,
    actor: str,
    delete: Callable[[], list[Record]],
    *,
    by_words: bool,
) -> Receipt:
    """Call `delete`, which returns the records that it erased, and take that to the copies of the log."""
    started = time.perf_counter()
    gone = delete()
    kinds = Counter(record.tag() for record in gone)
    turns = tuple(record.id for record in gone if isinstance(record, Turn))
    figures = {kind: float(count) for kind, count in kinds.items()}
    with observed("erase", figures, started):
        # The event is written at once, so that the slower steps below cannot lose it.
        engine.audit.write(log, AuditEvent(engine.now(), "erase", actor, "", turns, figures))
        pending = [f"{work.stage}: {work.error}" for work in worker.reconcile(log, _WAIT_SECONDS)]
        pending += left_in_projections(engine.logs.store, *engine.setting(Projections))
        pending += engine.logs.store.scrub()
    worker.wake()
    unreachable = list(_UNREACHABLE)
    if by_words:
        with engine.views.of(log) as view:
            if any(turn.media for turn in view.turns.all):
                unreachable.append(_UNSEARCHED)
    return Receipt(dict(kinds), turns, tuple(pending), tuple(unreachable))


def _erase_whole(engine: Engine, log: Log) -> list[Record]:
    gone: list[Record] = []
    try:
        gone.extend(log.records())
    except MemkitError as error:  # A damaged record must not make a user impossible to erase.
        logger.warning("the receipt counts only what could be read: %s", error)
    log.erase()
    engine.views.drop(log)
    return gone


def _erase_part(engine: Engine, worker: Worker, log: Log, only: Selection) -> list[Record]:
    _check(only)
    if "fact" in only:
        # A turn that states the fact may still be waiting to be read.
        for stage in "analyse", *["extract"] * bool(engine.llm):
            worker.flush_log(log, stage, _WAIT_SECONDS)
        ids = isolate_fact(engine, log, only["fact"])
        return erase_records(engine, log, lambda _: ids)
    if "ids" in only:
        return erase_records(engine, log, partial(ids_with_remnants, set(checked_ids("ids", only["ids"]))))
    return erase_records(engine, log, partial(_matching_ids, log, _checked_filters(only)))


def _erase_items(engine: Engine, log: Log, only: Selection) -> tuple[list[Record], list[str]]:
    """Erase the user's items. They have words and a date, and nothing that the other filters ask for."""
    owner = log.owner
    if not owner or owner.kind != "user" or only.keys() - {"containing", "since", "until"}:
        return [], []
    wanted = _checked_filters(only)
    select = (lambda items_log, items: _matching_ids(items_log, wanted, items)) if only else None
    return erase_items_of(engine, owner.name, select)


def _checked_filters(only: Selection) -> dict[str, Any]:
    given: dict[str, Any] = {**only}
    given |= {name: checked_time(name, given[name], UTC) for name in given.keys() & {"since", "until"}}
    return given | {name: _CHECKS[name](name, given[name]) for name in given.keys() & _CHECKS}


def ids_with_remnants(ids: set[str], records: Sequence[Record]) -> set[str]:
    """Return the ids, with those of whatever an earlier erasure of a fact left of these turns."""
    return ids | {record.id for record in records if not ids.isdisjoint(originals(record.id))}


def _check(only: Selection) -> None:
    """Refuse a filter that is unknown or empty, since a slip must never widen an erasure."""
    for name, value in only.items():
        if name not in Selection.__annotations__:
            raise TypeError(f"erase() has no {name}=; it has {', '.join(Selection.__annotations__)}")
        if value is None or value == {}:
            raise ValueError(f"{name}= is empty; leave it out if you mean not to filter by it")
    if len(only) > 1 and only.keys() & {"ids", "fact"}:
        raise ValueError("ids= and fact= each stand alone, without other filters")
    checked_choice("role", only.get("role", "user"), Role)
    if "fact" in only and not isinstance(only["fact"], Fact | tuple):
        raise TypeError("fact must be a Fact, or a (subject, attribute) pair")
    checked_json("metadata", only.get("metadata"))


def _role_of(record: Record) -> str | None:
    """Return whose words a record holds. A fact from the user's words is theirs even after a clear."""
    spoken = isinstance(record, Evidence) and record.parents and record.source == USER
    return "user" if spoken else getattr(record, "role", None)


def _admits(wanted: Mapping[str, Any], record: Record) -> bool:
    """Return whether the record passes every filter but `containing`, which needs its attachment."""
    return (
        record.group == "main"
        # These records hold no content, and without them an old value or a dropped turn would come back.
        and not isinstance(record, EvidenceEnd | Mark)
        and (not isinstance(record, TranscriptOrder | OrderChange) or wanted.keys() <= {"session"})
        and wanted.get("session") in (None, record.session)
        and ("domain" not in wanted or wanted["domain"] in record.domains)
        and ("since" not in wanted or wanted["since"] <= record.at)
        and ("until" not in wanted or record.at < wanted["until"])
        and wanted.get("role") in (None, _role_of(record))
        and has_metadata(getattr(record, "metadata", None), wanted.get("metadata") or {})
    )


def _matching_ids(log: Log, wanted: Mapping[str, Any], records: Sequence[Record]) -> set[str]:
    """Return the ids of the records that pass all the filters."""
    found = [record for record in records if _admits(wanted, record)]
    if "containing" not in wanted:
        return {record.id for record in found}
    words = [fold(wanted["containing"])]
    return {record.id for record, bulk in with_bulk(log, found) if mentions(texts_of(record, bulk), words)}


def erase_records(
    engine: Engine, log: Log, select: Select, spare: Callable[[Record], bool] = lambda record: False
) -> list[Record]:
    """Erase records and all that was derived from them, without reviving the values they superseded.

    `select` is given the records as they are stored, with no secret masked. A derived record stays if
    `spare` returns True for it.
    """

    def keep_old_values_ended(ids: Collection[str]) -> None:
        with engine.views.of(log) as view:
            ended = ends_for_erasure(view.part(StoredEvidence), engine.setting(FactPolicy), ids)
        log.append(ended)
        keep_masked(engine, log, ids)

    gone = delete_with_derived(log, select, erasing=True, before=keep_old_values_ended, spare=spare)
    engine.views.drop(log)
    return list(gone.values())
