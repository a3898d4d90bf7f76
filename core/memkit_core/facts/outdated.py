"""Marks for recalled turns that state a value which no longer holds."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from memkit_core.facts.book import Known, Slot
from memkit_core.facts.fact import Fact
from memkit_core.facts.fold import current
from memkit_core.facts.lines import shortened
from memkit_core.facts.vocabulary import as_text, attributes_in, canonical, find, folded, value_key
from memkit_core.records.facts import DENIALS, USER
from memkit_core.records.turns import Turn

_SEARCHED_CHARACTERS = 20_000
_MOST_MARKS = 3


class Changes:
    """Follows what is known: where each turn is evidence, and which attributes have a past."""

    def __init__(self) -> None:
        self.by_turn: dict[str, set[Slot]] = defaultdict(set)
        self.changed: dict[str, set[str]] = defaultdict(set)

    def update(self, known: Known, slots: Iterable[Slot], /) -> None:
        for slot in slots:
            evidence = known.entities[slot[0]][slot[1]]
            for item in evidence:
                if item.parents:
                    self.by_turn[item.parents[0]].add(slot)
            if len(evidence) > 1 or evidence[0].id in known.closures:
                self.changed[slot[0]].add(slot[1])


def outdated(known: Known, turn: Turn) -> str:
    """What has become of the values that a turn states, or "" if they all hold."""
    changes = known.follower(Changes)
    if not changes.changed:
        return ""
    text = folded(turn.text[:_SEARCHED_CHARACTERS])
    entities = [e for e in changes.changed if e == USER or (e in text and find(e, text) >= 0)]
    named = {(entity, name) for entity in entities for name in changes.changed[entity]}
    slots = sorted(named | changes.by_turn.get(turn.id, set()))
    marks = (mark for slot in slots for mark in _marks(known.versions(slot), turn, text))
    return "; ".join(list(dict.fromkeys(marks))[:_MOST_MARKS])


def _marks(versions: Sequence[Fact], turn: Turn, text: str) -> Iterator[str]:
    past = [fact for fact in versions if fact.until and _states(turn, text, fact) and not fact.hearsay]
    holding = current(versions) if past else []
    for old in past:
        if any(_same(old, fact) for fact in holding):
            continue
        heir = next((fact for fact in holding if _replaces(fact, old)), None)
        is_evidence = any(citation.turn == turn.id for citation in old.support)
        if not is_evidence and heir and find(value_key(heir.value), text) >= 0:
            continue  # It tells of the change itself.
        word = (
            "never true"
            if old.status == "retracted"
            else "overruled"
            if old.status == "rejected"
            else "superseded"
        )
        if heir:
            yield f"{word}, now {heir.label}: {shortened(heir.safe_value)}"
        else:
            yield f"{word}, does not hold: {old.label}: {shortened(old.safe_value)}"


def _states(turn: Turn, text: str, fact: Fact) -> bool:
    """Whether the turn is its evidence, or has its value together with what that is a value of."""
    kinds = [citation.kind for citation in fact.evidence if citation.turn == turn.id]
    if kinds:
        return not any(kind in DENIALS for kind in kinds)
    if find(folded(as_text(fact.value)), text) < 0:
        return False
    if fact.subject != USER:
        return True
    name = canonical(fact.attribute)
    return name in attributes_in(text) or find(name, text) >= 0


def _same(one: Fact, other: Fact) -> bool:
    said = {(canonical(f.attribute), value_key(f.value), value_key(f.context)) for f in (one, other)}
    return len(said) == 1


def _replaces(new: Fact, old: Fact) -> bool:
    if value_key(new.context) != value_key(old.context):
        return False
    return not new.many or value_key(new.value) == value_key(old.value)
