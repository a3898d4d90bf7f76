"""Whether the user really said what a model says they did."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memkit_core.extraction.clauses import Clause, clauses
from memkit_core.extraction.patterns import lowered
from memkit_core.facts.index import keywords
from memkit_core.facts.vocabulary import RELATIVES, attributes_in, canonical, family, find, says, subject_key
from memkit_core.records.facts import USER
from memkit_core.records.turns import Turn
from memkit_core.text.indexable import blanked

#: A model may act on this many of the user's latest turns.
_LATEST = 3


class Ground(NamedTuple):
    turn: Turn
    span: tuple[int, int]


def mention(turns: Sequence[Turn], value: str) -> Ground | None:
    """Where the user lately used these words themselves."""
    found = (Ground(turn, (c.start, c.end)) for turn, _, c in _own_words(turns) if _has(c.lower, value))
    return next(found, None)


def amendment(turns: Sequence[Turn], subject: str, attribute: str, old: str, new: str) -> Ground | None:
    """Where the user lately put `new` in place of `old`, or took `old` away if there is no `new`."""
    for turn, before, clause in _own_words(turns):
        # "No, it's Leuven" is about whatever it answers.
        exchange = f"{before}\n{turn.text}"
        if not (_has(exchange, old) or _is_about(exchange, attribute)) or _of_another(
            clause, subject, attribute
        ):
            continue
        if new:
            amends = says("AMENDS", turn.text) or _names(clause.lower, attribute)
            found = amends and _affirms(clause.lower, old, new)
        else:
            found = says("DENIES", clause.lower) and (
                _has(clause.lower, old) or _is_about(clause.lower, attribute) or _has(before, old)
            )
        if found:
            return Ground(turn, (clause.start, clause.end))
    return None


def _own_words(turns: Sequence[Turn]) -> Iterator[tuple[Turn, str, Clause]]:
    """The clauses in which the user states or instructs, each with the answer before its turn."""
    places = [n for n, turn in enumerate(turns) if turn.role == "user"]
    for n in reversed(places[-_LATEST:]):
        before = turns[n - 1].text if n and turns[n - 1].role == "assistant" else ""
        for clause in clauses(blanked(turns[n])):
            if clause.first_hand or (clause.stance == "question" and says("ASKS", clause.lower)):
                yield turns[n], before, clause


def _has(text: str, value: str) -> bool:
    return find(lowered(value), lowered(text)) >= 0


def _affirms(words: str, old: str, new: str) -> bool:
    """Whether the words give the new value: "it's not Ghent but Leuven" does, and "not Leuven" doesn't."""
    at = find(lowered(new), words)
    lead = words[:at].rpartition(lowered(old))[2] if old else words[:at]
    return at >= 0 and not says("NEGATES", lead)


def _names(text: str, attribute: str) -> bool:
    words = keywords(attribute.replace("_", " "))
    return bool(words) and words <= keywords(text)


def _is_about(text: str, attribute: str) -> bool:
    return family(attribute) in map(family, attributes_in(text)) or _names(text, attribute)


def _of_another(clause: Clause, subject: str, attribute: str) -> bool:
    """Whether it speaks of a relative when the fact is the user's own."""
    own = subject_key(subject) == USER and canonical(attribute) not in RELATIVES
    return own and not RELATIVES.isdisjoint(attributes_in(clause.lower))
