"""The step that checks stored answers, and the gathering of evidence that it shares with `verify()`."""

import json
import math
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import partial
from itertools import chain
from zoneinfo import ZoneInfo

from memkit_core.background.promotion import promote
from memkit_core.engine import Engine
from memkit_core.facts.book import FactBook
from memkit_core.facts.fact import Fact
from memkit_core.facts.state import Timelines
from memkit_core.firewall.checker import Checker, may_claim
from memkit_core.firewall.grounds import Grounds, Shelf
from memkit_core.firewall.knowledge import histories, known_before
from memkit_core.firewall.ledger import Ledger
from memkit_core.log.log import Log
from memkit_core.records import Record
from memkit_core.records.base import Domains, derived_id
from memkit_core.records.firewall import Checked
from memkit_core.records.turns import Mark, Spans, Turn

#: How many of the latest turns may still be waiting for promotion.
_UNPROMOTED = 30


def check_answers(engine: Engine, log: Log, records: Sequence[Record]) -> Iterator[list[Record]]:
    answers = [record for record in records if isinstance(record, Turn) and needs_check(engine, record)]
    if not answers:
        return
    marks: list[Record] = [
        Mark(
            id=derived_id("unverified", turn.id),
            at=turn.at,
            session=turn.session,
            domains=turn.domains,
            parents=(turn.id,),
            label="unverified",
            spans=spans,
        )
        for turn in answers
        if (spans := refused(engine, log, turn))
    ]
    last = answers[-1]
    yield [
        *marks,
        Checked(id=derived_id("checked", last.id, last.position), at=last.at, through=last.position),
    ]


def needs_check(engine: Engine, turn: Turn) -> bool:
    return (
        turn.role == "assistant" and turn.unverified is None and may_claim(turn.text, engine.firewall.rules)
    )


def refused(engine: Engine, log: Log, answer: Turn) -> Spans:
    """The sentences of a stored answer that what came before it does not support."""
    then = answer.at.astimezone(ZoneInfo(answer.zone))
    grounds = gather(engine, [log], answer.session, answer.domains, then, before=answer.position)
    return Checker(grounds, engine.firewall.rules).refused(answer.text)


def gather(
    engine: Engine,
    logs: Sequence[Log],
    session: str,
    domains: Domains,
    now: datetime,
    *,
    before: float = math.inf,
    pending: Sequence[Turn] = (),
) -> Grounds:
    """What a session may see of the user's log, which comes first, and of shared ones."""
    with engine.views.of(logs[0]) as view:
        ledgers, shelf, stored = [view.part(Ledger)], view.part(Shelf), view.by_id
        state = view.part(Timelines).of(session, domains).values
        state_text = json.dumps(state, ensure_ascii=False) if state else ""
    for log in logs[1:]:
        with engine.views.of(log) as view:
            ledgers.append(view.part(Ledger))
    latest = [turn for turn in ledgers[0].said[-_UNPROMOTED:] if turn.position < before]
    promoted = _promoted(engine, logs[0], shelf, [*latest, *pending]) if latest or pending else []
    ahead = [r for r in promoted if (isinstance(r, Mark) or r.id not in stored) and r.domains <= domains]
    return Grounds(
        ledgers=ledgers,
        shelf=shelf,
        facts=partial(_facts, engine, logs, domains, before, ahead),
        whole=partial(_whole, logs),
        session=session,
        domains=domains,
        now=now,
        before=before,
        state=state_text,
        pending=pending,
        withdrawals=[record for record in ahead if isinstance(record, Mark)],
    )


def _promoted(engine: Engine, log: Log, shelf: Shelf, turns: Sequence[Turn]) -> list[Record]:
    """What these turns state and take back. They count at once, whether or not it is stored yet."""
    done = shelf.promoted
    shelf.promoted = found = {
        turn.id: done[turn.id] if turn.id in done else [*chain.from_iterable(promote(engine, log, [turn]))]
        for turn in turns
        if turn.role == "user"
    }
    return [*chain.from_iterable(found.values())]


def _facts(
    engine: Engine, logs: Sequence[Log], domains: Domains, before: float, ahead: Sequence[Record], text: str
) -> list[Fact]:
    found: list[Fact] = []
    for log in logs:
        own = log is logs[0]
        with engine.views.of(log) as view:
            known = view.part(FactBook).known(engine.facts, domains if own else frozenset(), engine.now())
            for versions in histories(known, text, ahead if own else ()):
                found += versions if before == math.inf else known_before(versions, before, view.by_id)
    return found


def _whole(logs: Sequence[Log], turn: Turn) -> str:
    stored = (log.get([turn.id]).get(turn.id) for log in logs)
    return next((s.bulk.text for s in stored if s and s.bulk and s.bulk.text), turn.text)
