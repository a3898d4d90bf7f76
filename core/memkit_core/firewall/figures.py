"""Judges one value of an answer against the evidence."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memkit_core.firewall.arithmetic import Derivation, Result, approximates, counted, is_worked_out
from memkit_core.firewall.reading import Figure
from memkit_core.firewall.scope import holds_money, is_of_its_field
from memkit_core.firewall.sources import Datum, Entry, Source
from memkit_core.firewall.values import comparable, same
from memkit_core.firewall.verdicts import Citation, Verdict
from memkit_core.firewall.words import concepts, says, spellings, topics, words
from memkit_core.recall.terms import fold

_MOST_CITED = 4
_MOST_MATCHES = 200
_DISTINCTIVE = 7
#: These fit any sum of money, so they don't tell one field from another.
_VAGUE = "price amount total fee pay refund value date"


class Finding(NamedTuple):
    verdict: Verdict
    why: str
    evidence: tuple[Citation, ...] = ()
    data: Sequence[Datum] = ()


def judge(figure: Figure, stated: Sequence[Result], facts: Source) -> Finding:
    """`stated` are the answer's sound figures so far, and `facts` those that hold and bear on it."""
    grounds = figure.sentence.grounds
    if (finding := _look_up(figure, [*grounds.recent, facts])) and finding.verdict != "contradicted":
        return finding
    code = figure.value.code or re.sub(r"[^\w.]", "", figure.text).lower()
    wanted = [
        code[-10:].replace("-", ""),
        *spellings(figure.clause + " " + grounds.questions[0] * (not figure.label)),
    ]
    sources = [*grounds.recent, *grounds.older([s for s in wanted if s]), facts]
    finding = _look_up(figure, sources)
    if finding and finding.verdict != "contradicted":
        return finding
    return _derive(figure, stated, sources, refuted=bool(finding)) or finding or _refute(figure, sources)


def _look_up(figure: Figure, sources: Sequence[Source]) -> Finding | None:
    objection = None
    matching = (d for source in sources for d in source.data if same(figure.value, d.value))
    for datum, _ in zip(matching, range(_MOST_MATCHES), strict=False):
        # A fact may come from the very turn that a later one is seen to correct.
        if _fits(figure, datum, sources) and not (objection and datum.entry.source.kind == "fact"):
            against = _objection(figure, datum, sources)
            if against is None:
                return _finding("supported", "it is on record", [datum])
            objection = objection or against
    return objection or _as_written(figure, sources)


def _as_written(figure: Figure, sources: Sequence[Source]) -> Finding | None:
    """A value that is part of a name or an address, or the day on which something was said."""
    value, sentence = figure.value, figure.sentence
    if any(
        fold(figure.text) in name
        for names in sentence.names.values()
        for name in names
        if len(name) > len(figure.text) + 1
    ):
        return Finding("supported", "it is part of a name on record")
    for source in sources:
        said_then = value.kind == "date" and value.moments[0] <= source.at.toordinal() <= value.moments[1]
        if (
            said_then
            and source.kind in ("user", "tool")
            and len(source.words & sentence.words) >= min(2, len(figure.label) or 1)
        ):
            return Finding("supported", "it was said then", (source.cite(source.text),))
        if value.partial and value.kind != "id" and sentence.text[value.start : value.end + 2] in source.text:
            if not figure.text.isascii() and source.kind != "user":
                return Finding("supported", "it is on record", (source.cite(figure.text),))
    return None


def _fits(figure: Figure, datum: Datum, sources: Sequence[Source]) -> bool:
    """Whether an equal value is about the same thing. In a long history every number occurs somewhere."""
    value, grounds, source = figure.value, figure.sentence.grounds, datum.entry.source
    if value.kind in ("email", "url", "phone") or len(value.code) >= _DISTINCTIVE:
        return True
    if source in grounds.results:
        if value.kind == "amount" and datum.key and not holds_money(datum):
            return not datum.label & topics() and not datum.value.unit
        return is_of_its_field(figure, datum) or value.kind == "id" or not _has_own_field(figure)
    label = datum.label or frozenset(words(source.about))
    context = figure.sentence.words | figure.topic
    if label & context or (datum.entry.names and datum.entry.words & context):
        return True
    ours, theirs = figure.label & topics(), label & topics()
    clash = ours - concepts(_VAGUE) and theirs - concepts(_VAGUE)
    if value.kind == "id" and datum.value.kind != "id":
        return not label and source in grounds.recent
    if not clash and (datum.entry.words & figure.topic or (value.kind == "id" and not value.code.isdigit())):
        return True
    if source not in grounds.recent or (clash and not grounds.results):
        return False
    if datum.value.unit and not value.unit and figure.label:
        return False
    if grounds.results and source.kind == "user":
        return value.kind != "quantity" or not _has_own_field(figure)
    return value.number is None or bool(value.unit and datum.value.unit) or not (label and figure.label)


def _objection(figure: Figure, datum: Datum, sources: Sequence[Source]) -> Finding | None:
    if not says("FORMERLY", figure.clause) and (later := _successor(datum, sources)):
        return _finding("contradicted", "that value has since changed", [later])
    if other := _other_field(figure, datum):
        return _finding("contradicted", "that is the value of something else", [other, datum])
    own = (
        [rival for rival in _rivals(figure, sources) if rival.entry.goes_by(figure.names)]
        if figure.names
        else []
    )
    for rival in own if datum.key else ():
        if rival.label & datum.label and _is_of_another(figure, datum.entry, rival.entry):
            return _finding("contradicted", "that is another record's value", [rival, datum])
    # What the user wished for or wondered about is not what the record says.
    wished = datum.entry.source.kind == "user" and figure.value.number is not None
    if own and wished and not figure.is_limit and not says("WISH", figure.clause):
        if datum.entry.doubtful or datum.entry.source.order < own[0].entry.source.order:
            return _finding("contradicted", "the record has another value", own[:1])
    return None


def _is_of_another(figure: Figure, entry: Entry, named: Entry) -> bool:
    """Whether the entry goes by another name, and the clause does not describe it either."""
    own = fold(" ".join([*entry.names.values(), *(text for _, text in entry.fields)]))
    mentioned = {name for names in figure.names.values() for name in names if name not in own}
    described = (entry.words - named.words) & (figure.words - figure.topic)
    if len(described) > 1 or any(word.isascii() for word in described):
        return False
    return any(key in figure.names and figure.names[key] <= mentioned for key in entry.names)


def _other_field(figure: Figure, datum: Datum) -> Datum | None:
    """A neighbour of the datum that the figure's words point at, while none point at the datum."""
    if figure.value.kind == "id" or figure.is_limit:
        return None
    said, topic = figure.words, figure.topic if figure.label else frozenset()
    for other in datum.entry.data if datum.key else datum.entry.source.data[:_MOST_MATCHES]:
        alike = comparable(datum.value, other.value) and is_of_its_field(figure, other)
        if alike and not same(figure.value, other.value) and (not datum.key or other.key != datum.key):
            theirs, ours = other.label - datum.label - concepts(_VAGUE), datum.label - other.label
            if theirs & topic and ours and not ours & (said | topic) and other.value.unit == datum.value.unit:
                return other
    return None


def _successor(datum: Datum, sources: Sequence[Source]) -> Datum | None:
    """A later value of the same field of the same record, or the user's own correction."""
    entry, origin = datum.entry, datum.entry.source
    later = (
        s for s in sources if s.order > origin.order and s.kind == origin.kind and s.kind in ("tool", "user")
    )
    for source in sorted(later, key=lambda source: -source.order):
        updates = [other for other in source.entries if _updates(other, entry, datum)]
        changed = [d for other in updates for d in other.data if _replaces(d, datum)]
        if changed:
            return None if any(same(datum.value, d.value) for d in changed) else changed[-1]
    return None


def _updates(later: Entry, entry: Entry, datum: Datum) -> bool:
    if not datum.key:
        # One person has one number, so "my new number is" needs no other word.
        label = datum.label - concepts("phone email")
        contact = datum.value.kind in ("phone", "email") and not says("SOMEONE_ELSE", later.sentence)
        on_it = (later.words & label or (contact and not label)) and label & topics() <= later.words
        return bool(on_it) and says("CHANGE", later.sentence) and not later.doubtful
    if entry.identity:
        dates = [[d.value.moments for d in e.data if d.key == "date"] for e in (entry, later)]
        return later.identity == entry.identity and (datum.key == "date" or dates[0] == dates[1])
    rest = [[field for field in e.fields if field[0] != datum.key] for e in (entry, later)]
    return (
        rest[0] == rest[1]
        and later.source.about == entry.source.about
        and bool(rest[0])
        and len(later.source.entries) == 2
    )


def _replaces(later: Datum, datum: Datum) -> bool:
    if datum.key:
        return later.key == datum.key and later.value.kind == datum.value.kind
    return comparable(later.value, datum.value) and (later.value.number is None) == (
        datum.value.number is None
    )


def _derive(
    figure: Figure, stated: Sequence[Result], sources: Sequence[Source], *, refuted: bool
) -> Finding | None:
    grounds = figure.sentence.grounds
    if len(figure.value.code) >= _DISTINCTIVE and not figure.value.unit and figure.value.step == 1:
        return None
    for datum in (datum for source in sources for datum in source.data if approximates(figure, datum)):
        exact = same(figure.value, datum.value)
        if not exact and _fits(figure, datum, sources) and not _objection(figure, datum, sources):
            return _finding("derived", "it is a rounding of a value on record", [datum])
    if not refuted and not _has_own_field(figure):
        if entry := counted(figure, grounds.results):
            return Finding(
                "derived", "it is a count of results", (entry.source.cite(entry.source.text[:1000]),)
            )
    if operands := Derivation(figure, stated, sources).operands(doubted=refuted):
        return _finding("derived", "it follows from values on record", operands)
    if is_worked_out(figure):
        return _finding("derived", "its equation is right", stated[0].data if stated else ())
    return None


def _refute(figure: Figure, sources: Sequence[Source]) -> Finding:
    topic = figure.topic - concepts(_VAGUE)
    for rival in _rivals(figure, sources):
        if rival.entry.goes_by(figure.names) or (
            figure.value.kind != "id" and not figure.names and rival.label & topic
        ):
            return _finding("contradicted", "the record has another value", [rival])
    return Finding("unsupported", "nothing on record has this value")


def _has_own_field(figure: Figure) -> bool:
    """Whether the results have a field for just this, so that no other number can stand in for it."""
    rivals = _rivals(figure, figure.sentence.grounds.results)
    return any(
        rival.value.unit or len(rival.text) <= rival.value.end - rival.value.start
        for rival in rivals
        if rival.key and (figure.value.unit or not rival.value.unit)
    )


def _rivals(figure: Figure, sources: Sequence[Source]) -> Iterator[Datum]:
    return (
        d for s in sources for d in s.data if is_of_its_field(figure, d) and not same(figure.value, d.value)
    )


def _finding(verdict: Verdict, why: str, data: Sequence[Datum]) -> Finding:
    return Finding(verdict, why, tuple(dict.fromkeys(datum.cite() for datum in data[:_MOST_CITED])), data)
