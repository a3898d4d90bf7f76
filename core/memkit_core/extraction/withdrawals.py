"""Finds the statement that "just kidding", "wait, don't" or "forget what I said about X" takes back."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from memkit_core.extraction.clauses import Clause, withdrawal_cue
from memkit_core.extraction.history import Reader, Said, after
from memkit_core.extraction.patterns import cues_for, lowered
from memkit_core.extraction.statements import Statement
from memkit_core.facts.vocabulary import canonical, value_key
from memkit_core.languages import knowledge
from memkit_core.recall.terms import terms
from memkit_core.records.base import derived_id, narrowest
from memkit_core.records.turns import Mark, Spans, Turn

_MOST_IN_A_TURN = 10
_AHEAD = 8
#: "Just kidding" reaches past this many turns of "lol".
_REACH = 3
#: The share of a topic's terms that a clause about it has.
_ON_TOPIC = 0.6

_Target = tuple[Said, Sequence[Clause]]


def withdrawals_around(turns: Sequence[Turn], reader: Reader) -> list[Mark]:
    """The marks that these turns make, and those that the next few will: they need not be promoted first."""
    last = {turn.session: turn for turn in turns}.values()
    following = [
        later for turn in last for later in after(turn, reader.history.sessions[turn.session], _AHEAD)
    ]
    return [
        mark for turn in (*turns, *following) if turn.role == "user" for mark in _marks(reader.read(turn))
    ]


def withdrawn_spans(marks: Iterable[Mark]) -> dict[str, Spans]:
    """The withdrawn spans by turn id, for any turn."""
    spans: dict[str, Spans] = defaultdict(tuple)
    for mark in marks:
        spans[mark.parents[0]] += mark.spans
    return spans


def _marks(said: Said) -> list[Mark]:
    """A mark on each turn from which this one takes something back."""
    cues = [clause for clause in said.clauses if clause.stance == "withdrawal"][:_MOST_IN_A_TURN]
    spans: dict[Said, set[tuple[int, int]]] = {}
    for cue in cues:
        for source, taken in _targets(said, cue):
            spans.setdefault(source, set()).update((clause.start, clause.end) for clause in taken)
    return [
        Mark(
            id=derived_id("withdrawn", source.turn.id, said.turn.id),
            at=said.turn.at,
            session=source.turn.session,
            domains=narrowest([source.turn, said.turn]),
            parents=tuple(dict.fromkeys([source.turn.id, said.turn.id])),
            label="withdrawn",
            spans=tuple(sorted(taken)),
        )
        for source, taken in spans.items()
        if taken
    ]


def _targets(said: Said, cue: Clause) -> Iterator[_Target]:
    kind = withdrawal_cue(cue.lower, said.cues)
    own = [clause for clause in said.clauses if clause.end <= cue.start]
    rest = [clause for clause in said.clauses if clause.start >= cue.end and clause.stance != "small talk"]
    if kind is None:
        yield from _on_topic(said, own, said.cues.WITHDRAWAL_OF.sub("", cue.lower, count=1))
    elif rest and rest[0].stance == "withdrawal" and not withdrawal_cue(rest[0].lower, said.cues):
        return  # "Never mind, forget what I said about X": the next clause says what is meant.
    elif kind == "untrue":
        yield from islice(_last_claims(said, own), 1)
    elif _substance(own):
        yield said, _called_off(said, own, rest)
    elif not cues_for(said.reply).OFFER.search(lowered(said.reply)):
        yield from ((last, _called_off(last, last.clauses, rest)) for last in islice(said.earlier(), 1))


def _last_claims(said: Said, own: Sequence[Clause]) -> Iterator[_Target]:
    """A joke is a statement: in "I won the lottery! What should I buy?" it isn't the question."""
    for source, clauses in chain([(said, own)], ((s, s.clauses) for s in islice(said.earlier(), _REACH))):
        if substance := _substance(clauses):
            understood = {statement.span[0] for statement in source.statements}
            claims = [clause for clause in substance if clause.stance == "statement"]
            yield (
                source,
                _last_thought(
                    [c for c in claims if c.start in understood or _is_personal(c, source)]
                    or claims
                    or substance,
                    source,
                ),
            )


def _called_off(source: Said, clauses: Sequence[Clause], rest: Sequence[Clause]) -> Sequence[Clause]:
    taken = _last_thought(_substance(clauses), source)
    if rest and rest[0].stance == "plan":  # "I'm allergic to nuts. Never mind, I'll eat at home."
        understood = {statement.span[0] for statement in source.statements}
        return [clause for clause in taken if clause.start not in understood]
    return taken


def _substance(clauses: Sequence[Clause]) -> list[Clause]:
    return [clause for clause in clauses if clause.stance not in ("small talk", "withdrawal")]


def _last_thought(clauses: Sequence[Clause], source: Said) -> Sequence[Clause]:
    """The last clause, and those of its sentence that it leans on for a subject or is joined to."""
    start = len(clauses) - 1
    while start > 0 and clauses[start - 1].sentence == clauses[-1].sentence:
        if _is_personal(clauses[start], source) and not clauses[start].joined:
            break
        start -= 1
    return clauses[start:]


def _is_personal(clause: Clause, source: Said) -> bool:
    return bool(source.cues.FIRST_PERSON.search(clause.lower))


def _on_topic(said: Said, own: Sequence[Clause], topic: str) -> Iterator[_Target]:
    """The latest words on the topic, and every earlier statement of the same fact."""
    topic = said.cues.TOPIC_FRAME.sub("", topic).strip()
    wanted, attributes = set(terms(topic)), _attributes(topic)
    facts: set[tuple[str, str, str]] | None = None
    for source, clauses in chain([(said, own)], ((s, s.clauses) for s in said.earlier(any_session=True))):
        if facts is None:
            taken = [c for c in _substance(clauses) if _has(wanted, c.text)]
            starts = {clause.start for clause in taken}
            stated = [s for s in source.statements if s.span[0] in starts or _is_about(s, attributes)]
            facts = set(map(_fact, stated)) if taken or stated else None
        elif facts:
            taken, stated = (
                [],
                [s for s in source.statements if _fact(s) in facts or _is_about(s, attributes)],
            )
        else:
            return
        starts = {statement.span[0] for statement in stated}
        yield source, taken + [clause for clause in clauses if clause.start in starts]


def _attributes(topic: str) -> set[str]:
    """What the topic asks for if it names no value, as "my job" does and "my job at Norvik" doesn't."""
    found = {canonical(topic)}
    for language in knowledge("cues").values():
        found.update(name for name, words in language.TOPICS.items() if topic in words.split(", "))
    return found


def _is_about(statement: Statement, attributes: set[str]) -> bool:
    owner, _, role = statement.subject.rpartition("'s ")
    return (role if owner else statement.attribute) in attributes


def _has(wanted: set[str], text: str) -> bool:
    return bool(wanted) and len(wanted.intersection(terms(text))) >= _ON_TOPIC * len(wanted)


def _fact(statement: Statement) -> tuple[str, str, str]:
    return statement.subject, statement.attribute, value_key(statement.value)
