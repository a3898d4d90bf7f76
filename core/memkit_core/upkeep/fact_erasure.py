"""Erasing one fact: its evidence, its words in the turns that state or echo it, and what retells it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from memkit_core.engine import Engine
from memkit_core.facts.book import FactBook, covers
from memkit_core.facts.erasure import stating
from memkit_core.facts.fact import Fact
from memkit_core.facts.vocabulary import as_text, attributes_in, canonical, folded
from memkit_core.log.log import Log
from memkit_core.records import Record
from memkit_core.records.base import derived_id, narrowest
from memkit_core.records.experience import Episode, Note, Pin, Retelling, Run, Summary
from memkit_core.records.facts import USER, Evidence
from memkit_core.records.turns import Arrangement, Mark, Turn
from memkit_core.transcript.order import arranged
from memkit_core.transcript.remnants import originals, remnant_id
from memkit_core.upkeep.contents import mentions, texts_of, with_bulk
from memkit_core.upkeep.erasure import erase_records
from memkit_core.upkeep.redaction import places, remnant

# A value this long, or with this many digits, means the same thing wherever it stands.
_TELLING_LENGTH, _TELLING_DIGITS = 16, 6
# A value of fewer bytes, such as "2" or "yes", is mostly about something else where it recurs.
_SHORTEST_ECHO = 4


def erase_fact(engine: Engine, log: Log, fact: Fact | tuple[str, str]) -> list[Record]:
    """In every domain. A subject and an attribute stand for every value that the attribute has had."""
    subject, attribute, value = (
        (fact.subject, fact.attribute, fact.value) if isinstance(fact, Fact) else (*fact, None)
    )
    with engine.views.of(log) as view:
        book, records, turns = view.part(FactBook), view.records, list(view.turns.all)
        known = book.as_of(engine.facts, narrowest(book.records), None)
        evidence = stating(book, known, subject, attribute, value)
    had = [item.value for item in evidence] if value is None else [value]
    values = sorted({folded(as_text(each)) for each in had if each is not None})
    sources = _with_remnants(turns, {id_ for item in evidence for id_ in item.parents[:1]})
    telling = [each for each in values if _may_echo(each)]
    retold = [
        record
        for record in records
        if isinstance(record, Episode | Run | Summary | Retelling | Note)
        and mentions(texts_of(record, None), telling)
    ]
    # An episode would be learned again from its turn.
    sources |= {
        id_ for record in retold if isinstance(record, Episode) and record.span for id_ in record.parents[:1]
    }
    saying = sources.union(_repeating(log, turns, sources, subject, attribute, values))

    doomed = {record.id for record in [*evidence, *retold]}
    children: dict[str, list[Record]] = defaultdict(list)
    for record in (record for record in records if record.parents):
        children[record.parents[0]].append(record)
    left: list[Record] = []
    spared: set[str] = set()
    for turn, bulk in with_bulk(log, [turn for turn in turns if turn.id in saying]):
        whole = replace(turn, text=bulk.text) if bulk and bulk.text else turn
        derived = [record for id_ in (turn.id, *originals(turn.id)) for record in children[id_]]
        stays, siblings = _what_stays(whole, derived, doomed, values)
        doomed.add(turn.id)
        left += stays
        spared |= siblings
    # What stays is written first, so that a crash in between loses nothing, and erasing again ends the job.
    log.append([*left, *_in_place(engine, records, left)])
    return erase_records(engine, log, doomed, spare=lambda record: record.id in spared)


def _what_stays(
    turn: Turn, derived: Sequence[Record], doomed: Collection[str], values: Sequence[str]
) -> tuple[list[Record], set[str]]:
    """The turn's remnant with its pins, and the ids of the turn's other facts."""
    taken_back = [record for record in derived if isinstance(record, Mark) and record.label == "withdrawn"]
    if any(not mark.spans for mark in taken_back):
        return [], set()
    evidence = [record for record in derived if isinstance(record, Evidence)]
    siblings = [
        item
        for item in evidence
        if item.id not in doomed
        and not any(covers(mark, item.span) for mark in taken_back)
        # Another fact may have the very same value. One that has it among other words would repeat it.
        and (folded(as_text(item.value)) in values or not mentions(texts_of(item, None), values))
    ]
    # The spans of evidence are those of the turn that it came from, and do not fit that turn's remnant.
    stated = [item.span for item in evidence if item.id in doomed and item.span and turn.id in item.parents]
    stated += [span for mark in taken_back for span in mark.spans]
    kept = [item.span for item in siblings if item.span and turn.id in item.parents]
    kept += places(turn.text, [folded(as_text(item.value)) for item in siblings if item.value is not None])
    left = remnant(turn, values, stated, kept)
    pins = (record for record in derived if isinstance(record, Pin) and left)
    moved = [replace(pin, id=remnant_id(pin.id), parents=(remnant_id(turn.id),)) for pin in pins]
    return [left, *moved] if left else [], {item.id for item in siblings}


def _in_place(engine: Engine, records: Sequence[Record], left: Iterable[Record]) -> Iterator[Arrangement]:
    """Puts each remnant after its original, in the transcript that each set of domains sees."""
    remnants: Mapping[str, Record] = {record.id: record for record in left if isinstance(record, Turn)}
    for session in {turn.session for turn in remnants.values()}:
        held = [record for record in records if record.in_transcript and record.session == session]
        for scope in sorted({*(record.domains for record in held), narrowest(held)}, key=len):
            order = arranged(record for record in held if record.domains <= scope)
            ids = [
                id_ for each in order for id_ in (each, remnant_id(each)) if id_ == each or id_ in remnants
            ]
            turns = tuple(dict.fromkeys(ids))
            yield Arrangement(
                id=derived_id(session, sorted(scope), turns),
                at=engine.now(),
                session=session,
                domains=scope,
                turns=turns,
            )


def _with_remnants(turns: Sequence[Turn], ids: set[str]) -> set[str]:
    """Evidence names the turn that it came from, which an earlier erasure may have replaced."""
    return ids | {turn.id for turn in turns if not ids.isdisjoint(originals(turn.id))}


def _repeating(
    log: Log,
    turns: Sequence[Turn],
    sources: Collection[str],
    subject: str,
    attribute: str,
    values: Sequence[str],
) -> Iterator[str]:
    """Turns that say a value again: in reply to a source, beside its attribute, unmistakably, or unasked."""
    #: For each session, whether its last question was a source, and the values that it used in another sense.
    asked: dict[str, tuple[bool, list[str]]] = {}
    for turn, bulk in with_bulk(log, turns):
        said = mentions(texts_of(turn, bulk), values)
        text = folded(" ".join([turn.text, *(call.arguments for call in turn.tool_calls)])) if said else ""
        on_topic = canonical(attribute) in attributes_in(text) or mentions([text], [folded(attribute)])
        about_it = bool(on_topic and (subject == USER or mentions([text], [folded(subject)])))
        if turn.role == "user":
            asked[turn.session] = turn.id in sources or about_it, said
        replying, innocent = asked.get(turn.session, (False, []))
        echoes = any(_may_echo(value) and value not in innocent for value in said)
        if said and (replying or about_it or echoes or any(map(_is_telling, said))):
            yield turn.id


def _may_echo(value: str) -> bool:
    return len(value.encode()) >= _SHORTEST_ECHO and value not in ("true", "false")


def _is_telling(value: str) -> bool:
    return len(value) >= _TELLING_LENGTH or "@" in value or sum(map(str.isdigit, value)) >= _TELLING_DIGITS
