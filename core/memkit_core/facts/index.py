"""An index that finds the few attributes that a text may be about, without resolving all the others."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain, islice, pairwise
from typing import Any

from memkit_core.facts.conflicts import unended
from memkit_core.facts.fact import Fact
from memkit_core.facts.known import KnownFacts, Slot
from memkit_core.facts.latest_by_term import LatestByTerm
from memkit_core.facts.lines import describe_fact
from memkit_core.facts.portions import ByValue, Portions
from memkit_core.facts.vocabulary import KNOWN, SAFETY, as_text
from memkit_core.lazy import lazy
from memkit_core.records.facts import DENIALS, PICKED, USER, Evidence
from memkit_core.text.terms import keywords

#: Of the many entities or attributes that share a term, only the latest are looked at.
_LATEST = 12
_MOST_SLOTS = 20
#: Of an attribute with more versions than this, only the latest and those that share a term are read.
_MOST_VERSIONS = 8
_ALWAYS = frozenset({"safety", "instruction"})


class IndexedFact:
    """A current fact with its terms. Many are scored and few are shown, so its text is made on first use."""

    def __init__(self, fact: Fact, slot: Slot, words: frozenset[str]) -> None:
        self.fact, self.slot, self.words = fact, slot, words
        #: This is the fact's place among its slot's current facts, oldest first.
        self.place = 0
        #: This says whether the fact is a standing instruction, and is None until that has been checked.
        self.is_instruction: bool | None = None

    @lazy
    def turns(self) -> tuple[str, ...]:
        """Return the turns that state the fact, or none if any of the evidence has no turn."""
        turns = [citation.turn or "" for citation in self.fact.support]
        return tuple(turns) if all(turns) else ()

    @lazy
    def text(self) -> str:
        return describe_fact(self.fact)


class FactIndex:
    """An index of the known facts by term. A dict whose values are None is a set, in order of change."""

    def __init__(self) -> None:
        self.core: dict[Slot, None] = {}
        #: These slots may hold a standing instruction, or someone's health or safety constraint.
        self.always: dict[Slot, None] = {}
        #: Every slot is here.
        self.latest: dict[Slot, None] = {}
        #: These slots may hold a conflict.
        self.may_conflict: dict[Slot, None] = {}
        #: This holds the terms of each entity's name.
        self.names: dict[str, frozenset[str]] = {}
        #: These entities speak for themselves in the conversation.
        self.speakers: set[str] = set()
        #: These names, such as Will, consist of stop words and so have no terms.
        self.stop_word_names: list[str] = []
        #: This holds the terms of each attribute's name, unless the attribute is a built-in one.
        self.attributes: dict[str, frozenset[str]] = {}
        #: This counts each slot's picked notes that `current_facts` leaves out.
        self.left_to_recall: Counter[Slot] = Counter()
        self._entities, self._showing = LatestByTerm[str](_LATEST), LatestByTerm[Slot](_LATEST)
        #: These are the values that a context may show, by their text.
        self._shown: dict[Slot, dict[str, Any]] = defaultdict(dict)
        self._current: dict[Slot, tuple[int, list[IndexedFact]]] = {}
        self._slots, self._values = LatestByTerm[Slot](_LATEST), LatestByTerm[Any](_LATEST)
        #: This evidence is not in `_slots` and `_values` yet, which a context does not read.
        self._waiting: list[tuple[Slot, list[Evidence]]] = []
        self._kinds: dict[Slot, type[Portions]] = {}
        self._words: dict[str, tuple[str, ...]] = {}

    def update(self, known: KnownFacts, changes: Mapping[Slot, list[Evidence]], /) -> None:
        for alias in known.names.aliases.keys() - self.names.keys():
            self._add_name(alias)
        for slot, new in changes.items():
            entity, name = slot
            if entity not in self.names and entity != USER:
                self._add_name(entity)
            if name not in self.attributes:
                self.attributes[name] = frozenset() if name in KNOWN else keywords(name)
            self._waiting.append((slot, new))
            self._note_kinds(new, slot)
            self._note_shown(known, new, slot)
            self.latest[slot] = self.latest.pop(slot, None)
            if slot in self.may_conflict or _may_conflict(known.evidence(slot), new):
                self.may_conflict[slot] = self.may_conflict.pop(slot, None)

    def entities(self, words: Iterable[str]) -> set[str]:
        """Return the names of entities that have one of these terms."""
        return {name for word in words for name in self._entities.get(word)}

    def slots(self, words: Iterable[str]) -> set[Slot]:
        """Return the slots that have one of these terms in their attribute or in any value, old or new."""
        self._index_waiting()
        return {slot for word in words for slot in self._slots.get(word)}

    def showing(self, words: Iterable[str]) -> set[Slot]:
        """Return the slots that have one of these terms in their attribute or in a value to be shown."""
        return {slot for word in words for slot in self._showing.get(word)}

    def rarest_first(self, known: KnownFacts, words: Iterable[str]) -> list[Slot]:
        """Return the few slots that have these terms in a name or a value, the rarest terms' first."""
        self._index_waiting()
        groups: list[Sequence[Slot]] = []
        for word in words:
            named = (known.names.entity(name) for name in self._entities.get(word))
            theirs = [(e, name) for e in named for name in islice(known.entities.get(e, ()), _MOST_SLOTS)]
            groups += self._slots.get(word), theirs
        groups.sort(key=len)
        return list(dict.fromkeys(chain.from_iterable(groups)))[:_MOST_SLOTS]

    def versions_about(
        self, known: KnownFacts, slot: Slot, words: Iterable[str], unstored: Sequence[Evidence]
    ) -> list[Fact]:
        """Return the few versions that are worth reading, of an attribute that may have thousands."""
        values = list(self._values_with(words).values())
        versions = known.portions(slot).versions_of(values, _MOST_VERSIONS, unstored)
        return self.few(known.standing(slot, versions), words)

    def few(self, versions: Sequence[Fact], words: Iterable[str]) -> list[Fact]:
        """Return the latest of these versions, and those that have the rarest of these terms."""
        earlier, latest = versions[:-_MOST_VERSIONS], versions[-_MOST_VERSIONS:]
        values = self._values_with(words) if earlier else {}
        likely = [f for f in earlier if type(f.value) is not str or f.value in values] if values else []
        last = {value: fact for fact in likely if (value := as_text(fact.value)) in values}
        return [*last.values(), *latest]

    def current_facts(self, known: KnownFacts, slot: Slot) -> list[IndexedFact]:
        """Return a slot's values that hold or are in doubt, but perhaps not the notes left to recall."""
        if slot not in self.latest:
            return []
        revision, facts = self._current.get(slot) or (0, [])
        if revision != known.revision(slot):
            facts = self.current_among(known, slot, self._shown[slot].values(), facts)
            for place, indexed in enumerate(facts):
                indexed.place = place
            self._current[slot] = known.revision(slot), facts
        return facts

    def current_among(
        self, known: KnownFacts, slot: Slot, values: Collection[Any], before: Iterable[IndexedFact] = ()
    ) -> list[IndexedFact]:
        """Return some values of a slot that hold or are in doubt, with any of these that do."""
        versions = known.standing(slot, known.portions(slot).last_versions(values))
        same = {id(indexed.fact): indexed for indexed in before}
        return [
            same.get(id(fact)) or IndexedFact(fact, slot, frozenset(self._words_of(fact)))
            for fact in unended(versions)
            if not (fact.rivals and _shown_with_another(fact))
        ]

    def current_about(
        self, known: KnownFacts, slot: Slot, words: frozenset[str], label: str | None
    ) -> list[IndexedFact]:
        """Return a slot's values that hold or are in doubt. A note needs one of the terms, or the label."""
        if slot[1] != "note":
            return self.current_facts(known, slot)
        notes = (
            e for e in known.evidence(slot) if label in e.labels or not words.isdisjoint(self._words_of(e))
        )
        return self.current_among(known, slot, [note.value for note in notes])

    def _values_with(self, words: Iterable[str]) -> dict[str, Any]:
        """Return a few values that have the rarest of these terms, by their text."""
        self._index_waiting()
        rarest = sorted(map(self._values.get, words), key=len)
        return {as_text(value): value for value in islice(chain.from_iterable(rarest), _MOST_SLOTS)}

    def _index_waiting(self) -> None:
        for slot, evidence in self._waiting:
            self._slots.add(self.attributes[slot[1]], slot)
            for item in evidence:
                # Only notes are searched again, so the terms of the other values are not worth keeping.
                words = self._words_of(item) if slot[1] == "note" else keywords(_text(item))
                self._slots.add(words, slot)
                self._values.add(words, item.value)
        self._waiting = []

    def _words_of(self, stated: Evidence | Fact) -> tuple[str, ...]:
        """Return the terms of a value and its context, which are worked out once for each text."""
        if (text := _text(stated)) not in self._words:
            self._words[text] = tuple(keywords(text))
        return self._words[text]

    def _note_shown(self, known: KnownFacts, new: Sequence[Evidence], slot: Slot) -> None:
        """Index the values that a context may show, which of a long history are few."""
        portions = known.portions(slot)
        if self._kinds.get(slot) is not type(portions):
            # A correction may bring back a value that was passed over while the slot was split.
            self._kinds[slot], new = type(portions), known.evidence(slot)
            del self.left_to_recall[slot]
        shown = portions.may_hold(new)
        if isinstance(portions, ByValue):
            stated = [item for item in shown if item.kind not in DENIALS]
            shown = [item for item in stated if not _is_left_to_recall(item, known)]
            self.left_to_recall[slot] += len(stated) - len(shown)
            self._shown[slot] |= {as_text(item.value): item.value for item in shown}
        self._showing.add(self.attributes[slot[1]].union(*map(self._words_of, shown)), slot)

    def _note_kinds(self, new: Sequence[Evidence], slot: Slot) -> None:
        if slot[0] not in self.speakers and any(item.source == item.subject for item in new):
            self.speakers.add(slot[0])
        if any(item.core for item in new):
            self.core[slot] = None
        labels = chain.from_iterable({item.labels for item in new})
        if not _ALWAYS.isdisjoint(labels) or (slot[1] in SAFETY and slot[0] != USER):
            self.always[slot] = None

    def _add_name(self, name: str) -> None:
        self.names[name] = keywords(name.removeprefix(f"{USER}'s "))
        if not self.names[name]:
            self.stop_word_names.append(name)
        self._entities.add(self.names[name], name)


def _text(stated: Evidence | Fact) -> str:
    return f"{as_text(stated.value)} {stated.context}" if stated.context else as_text(stated.value)


def _is_left_to_recall(item: Evidence, known: KnownFacts) -> bool:
    """Tell whether evidence is a picked note that no context lists, because recall can show its turn."""
    is_plain = PICKED in item.labels and _ALWAYS.isdisjoint(item.labels) and not item.core
    return is_plain and bool(item.parents) and item.parents[0] in known.records


def _may_conflict(evidence: Sequence[Evidence], new: Sequence[Evidence]) -> bool:
    """Return whether new evidence adds a second source, or a direct write that may be concurrent."""
    if any(item.source != evidence[0].source for item in new):
        return True
    writes = pairwise(item for item in evidence if not item.parents)
    return not all(item.parents for item in new) and any(
        a.at == b.at or b.seen < a.position for a, b in writes
    )


def _shown_with_another(fact: Fact) -> bool:
    """Return whether a fact is shown on a later rival's line, as under the "side_by_side" rule."""
    return fact.status == "current" and any(rival.version > fact.version for rival in fact.rivals)
