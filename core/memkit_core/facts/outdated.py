"""Warnings for recalled turns that state a value which no longer holds."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

from memkit_core.facts.conflicts import current
from memkit_core.facts.fact import Fact
from memkit_core.facts.known import KnownFacts, Slot
from memkit_core.facts.lines import doubting_words, shortened
from memkit_core.facts.portions import Portions
from memkit_core.facts.vocabulary import as_text, attributes_in, canonical, find, value_key
from memkit_core.lazy import lazy
from memkit_core.records import Record
from memkit_core.records.facts import DENIALS, USER, Evidence
from memkit_core.records.turns import Turn
from memkit_core.text.normalize import fold

_SEARCHED_CHARACTERS = 20_000
_MOST_WARNINGS = 3
_PREFIX = 4
#: Of a value that was named again and again, only this many of the latest times are looked at.
_MOST_TIMES = 8


class _Suspects:
    """An attribute's values that may be old, arranged so that a turn need not be compared with each."""

    def __init__(self, portions: Portions) -> None:
        self.portions, self.is_empty = portions, True
        #: This gives the latest evidence that names each folded value.
        self._evidence: dict[str, tuple[Evidence, ...]] = {}
        #: This gives the lengths of the values that start with each prefix.
        self._lengths: dict[str, set[int]] = defaultdict(set)

    def add(self, value: object, item: Evidence) -> None:
        self.is_empty = False
        if folded := fold(as_text(value)):
            self._evidence[folded] = (item, *self._evidence.get(folded, ()))[:_MOST_TIMES]
            self._lengths[folded[:_PREFIX]].add(len(folded))

    def within(self, text: str) -> dict[str, tuple[Evidence, ...]]:
        """Return the values that a folded text holds, each with evidence that names it."""
        prefixes: Iterable[str] = self._lengths
        if len(self._lengths) > _PREFIX * len(text):
            pieces = (text[n : n + size] for n in range(len(text)) for size in range(1, _PREFIX + 1))
            prefixes = self._lengths.keys() & pieces
        found = {}
        for prefix in filter(text.__contains__, prefixes):
            at = -1
            while (at := text.find(prefix, at + 1)) >= 0:
                for length in self._lengths[prefix]:
                    if (value := text[at : at + length]) in self._evidence:
                        found[value] = self._evidence[value]
        return found


class _Versions:
    """Some versions of an attribute, in which the old ones can be looked up."""

    def __init__(self, versions: Sequence[Fact]) -> None:
        self.versions = versions
        self._labels: dict[int, str] = {}

    @lazy
    def current(self) -> list[Fact]:
        return current(self.versions)

    @lazy
    def held(self) -> set[tuple[str, str, str]]:
        return set(map(_said, self.current))

    @lazy
    def _old(self) -> dict[str | None, list[int]]:
        """Return the places of the old versions, under their folded values and the ids of their turns."""
        places: dict[str | None, list[int]] = defaultdict(list)
        for n, fact in enumerate(self.versions):
            if (fact.until or fact.doubt) and not fact.assistant_only:
                for key in fold(as_text(fact.value)), *(citation.turn for citation in fact.evidence):
                    places[key].append(n)
        return places

    def old(self, keys: Iterable[str]) -> list[Fact]:
        """Return the old versions that have one of these folded values or turns."""
        return [self.versions[n] for n in sorted({n for key in keys for n in self._old.get(key, ())})]

    def label(self, fact: Fact) -> str:
        """Return the label of one of these versions, which is slow to mask and is needed by many turns."""
        if id(fact) not in self._labels:
            self._labels[id(fact)] = _label(fact)
        return self._labels[id(fact)]


class ChangedAttributes:
    """An index of the values that may no longer hold, by their entity and their attribute."""

    def __init__(self) -> None:
        self.changed: dict[str, dict[str, _Suspects]] = defaultdict(dict)
        self._last: dict[Slot, tuple[int, _Versions]] = {}

    def update(self, known: KnownFacts, changes: Mapping[Slot, list[Evidence]], /) -> None:
        for slot, added in changes.items():
            evidence = known.evidence(slot)
            if len(evidence) == 1 and evidence[0].id not in known.ends:
                self.changed.get(slot[0], {}).pop(slot[1], None)
                continue
            portions, suspects, new = known.portions(slot), self.changed[slot[0]].get(slot[1]), added
            if not suspects or suspects.portions is not portions:
                suspects = self.changed[slot[0]][slot[1]] = _Suspects(portions)
                new = evidence
            for value, item in portions.may_have_ended(new):
                suspects.add(value, item)

    def old_values(
        self, known: KnownFacts, slot: Slot, turn: Turn, text: str, own: Sequence[Evidence]
    ) -> list[tuple[Fact, _Versions]]:
        """Return the old versions that a turn may state, each with versions that have what holds instead."""
        suspects = self.changed.get(slot[0], {}).get(slot[1])
        named = suspects.within(text) if suspects else {}
        if not (named or (own and (slot[1] == "note" or (suspects and not suspects.is_empty)))):
            return []
        portions, keys = known.portions(slot), [turn.id, *named]
        items = [*(item for item in own if _may_be_old(known, portions, item)), *chain(*named.values())]
        if not items:
            return []
        if slot not in self._last or self._last[slot][0] != known.revision(slot):
            self._last[slot] = known.revision(slot), _Versions(known.standing(slot, portions.last_versions()))
        last, found = self._last[slot][1], []
        for run in portions.versions_around(items):
            versions = known.standing(slot, run)
            near = last if versions is last.versions else _Versions(versions)
            # One of many values can only be followed by a version in its own portion.
            found += [(old, last if last.versions else near) for old in near.old(keys)]
        return found


def outdated_warning(known: KnownFacts, turn: Turn, by_id: Mapping[str, Record]) -> str:
    """Return a warning of what has become of the values that a turn states, or "" if they all hold."""
    changes = known.updated_index(ChangedAttributes)
    if not changes.changed:
        return ""
    text = fold(turn.text[:_SEARCHED_CHARACTERS])
    entities = [e for e in changes.changed if e == USER or (e in text and find(e, text) >= 0)]
    own: dict[Slot, list[Evidence]] = {(e, name): [] for e in entities for name in changes.changed[e]}
    for item in known.by_turn.get(turn.id, ()):
        own.setdefault(known.slot_of(item), []).append(item)
    warnings = [
        _warning(old, now, turn, text, by_id)
        for slot in sorted(own)
        for old, now in changes.old_values(known, slot, turn, text, own[slot])
    ]
    return "; ".join(list(dict.fromkeys(filter(None, warnings)))[:_MOST_WARNINGS])


def _may_be_old(known: KnownFacts, portions: Portions, item: Evidence) -> bool:
    """Tell whether evidence is for a value that may have ended, or for a note that may end with a fact."""
    if not (said := portions.evidence_if_only_stated(item)):
        return True
    return item.attribute == "note" and any(len(known.by_turn[e.parents[0]]) > 1 for e in said if e.parents)


def _warning(old: Fact, now: _Versions, turn: Turn, text: str, by_id: Mapping[str, Record]) -> str:
    """Return the warning for an old value, or "" if the turn with this folded text needs none."""
    if old.attribute == "note" and old.status == "superseded":
        return ""  # The fact that it holds gives the warning.
    if not _states(turn, text, old) or _said(old) in now.held:
        return ""
    if old.doubt:
        return f"may have changed; {doubting_words(old, by_id)}"
    word = {"retracted": "never true", "rejected": "overruled"}.get(old.status, "superseded")
    successor = next((fact for fact in now.current if _replaces(fact, old)), None)
    if not successor:
        return f"{word}, does not hold: {_label(old)}"
    # A turn that also has the new value may only tell of the change, unless it is evidence.
    is_evidence = any(citation.turn == turn.id for citation in old.support)
    is_stale = is_evidence or find(value_key(successor.value), text) < 0
    return f"{word}, now {now.label(successor)}" if is_stale else ""


def _label(fact: Fact) -> str:
    return f"{fact.label}: {shortened(fact.safe_value)}"


def _states(turn: Turn, text: str, fact: Fact) -> bool:
    """Return whether the turn is evidence for a fact, or has both its value and what that is a value of."""
    kinds = [citation.kind for citation in fact.evidence if citation.turn == turn.id]
    if kinds:
        return not any(kind in DENIALS for kind in kinds)
    if find(fold(as_text(fact.value)), text) < 0:
        return False
    if fact.subject != USER:
        return True
    name = canonical(fact.attribute)
    return find(name, text) >= 0 or name in attributes_in(text)


def _said(fact: Fact) -> tuple[str, str, str]:
    return canonical(fact.attribute), value_key(fact.value), value_key(fact.context)


def _replaces(new: Fact, old: Fact) -> bool:
    if value_key(new.context) != value_key(old.context):
        return False
    return not new.many or value_key(new.value) == value_key(old.value)
