"""Marks for recalled turns that state a value which no longer holds."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

from memkit_core.facts.book import Known, Slot
from memkit_core.facts.fact import Fact
from memkit_core.facts.fold import current
from memkit_core.facts.lines import shortened
from memkit_core.facts.vocabulary import as_text, attributes_in, canonical, find, folded, value_key
from memkit_core.records.facts import DENIALS, USER
from memkit_core.records.turns import Turn

_SEARCHED_CHARACTERS = 20_000
_MOST_MARKS = 3
_OPENING = 4


class _Past:
    """An attribute's old values, arranged so that a turn need not be compared with each."""

    def __init__(self) -> None:
        self.versions: Sequence[Fact] = []
        self._holding: list[Fact] = []
        self._by_turn: dict[str | None, list[int]] = defaultdict(list)
        self._by_opening: dict[str, list[tuple[str, int]]] = defaultdict(list)
        self._fates: dict[int, tuple[Fact | None, str]] = {}

    def following(self, versions: Sequence[Fact]) -> "_Past":
        """The past of these versions: this one, added to, if they leave its old values as they were."""
        if versions is self.versions:
            return self
        pairs = list(zip_longest(self.versions, versions))
        if any(old is not new and old and old.until for old, new in pairs):
            return _Past().following(versions)
        for n, (old, fact) in enumerate(pairs):
            if fact and fact is not old and fact.until and not fact.hearsay:
                value = folded(as_text(fact.value))
                self._by_opening[_opening(value)].append((value, n))
                for citation in fact.evidence:
                    self._by_turn[citation.turn].append(n)
        self.versions, self._holding, self._fates = versions, current(versions), {}
        return self

    def marks(self, turn: Turn, text: str, openings: set[str]) -> Iterator[str]:
        alike = (pair for opening in self._by_opening.keys() & openings for pair in self._by_opening[opening])
        suspects = {n for value, n in alike if value in text}.union(self._by_turn.get(turn.id, ()))
        for n in sorted(suspects):
            if _states(turn, text, old := self.versions[n]):
                heir, mark = self._fates.get(n) or self._fates.setdefault(n, _fate(old, self._holding))
                is_evidence = any(citation.turn == turn.id for citation in old.support)
                tells_of_the_change = not is_evidence and heir and find(value_key(heir.value), text) >= 0
                if mark and not tells_of_the_change:
                    yield mark


class Changes:
    """Follows what is known: where each turn is evidence, and which attributes have a past."""

    def __init__(self) -> None:
        self.by_turn: dict[str, set[Slot]] = defaultdict(set)
        self.changed: dict[str, set[str]] = defaultdict(set)
        self._pasts: dict[Slot, _Past] = defaultdict(_Past)
        self._seen: dict[Slot, int] = {}

    def past(self, known: Known, slot: Slot) -> _Past:
        self._pasts[slot] = self._pasts[slot].following(known.versions(slot))
        return self._pasts[slot]

    def update(self, known: Known, slots: Iterable[Slot], /) -> None:
        for slot in slots:
            evidence = known.entities[slot[0]][slot[1]]
            for item in evidence[self._seen.get(slot, 0) :]:
                if item.parents:
                    self.by_turn[item.parents[0]].add(slot)
            self._seen[slot] = len(evidence)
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
    openings = {"", *(text[n : n + _OPENING] for n in range(len(text) if slots else 0))}
    marks = (mark for slot in slots for mark in changes.past(known, slot).marks(turn, text, openings))
    return "; ".join(list(dict.fromkeys(marks))[:_MOST_MARKS])


def _opening(value: str) -> str:
    """Its first characters. Shorter values share "", which every text has."""
    return value[:_OPENING] if len(value) >= _OPENING else ""


def _fate(old: Fact, holding: Sequence[Fact]) -> tuple[Fact | None, str]:
    """What took an old value's place, and the mark that says so; "" if it holds again."""
    if any(_same(old, fact) for fact in holding):
        return None, ""
    word = {"retracted": "never true", "rejected": "overruled"}.get(old.status, "superseded")
    if heir := next((fact for fact in holding if _replaces(fact, old)), None):
        return heir, f"{word}, now {heir.label}: {shortened(heir.safe_value)}"
    return None, f"{word}, does not hold: {old.label}: {shortened(old.safe_value)}"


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
