"""The choice of the facts that belong in the context of one question."""

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from heapq import nlargest
from itertools import islice
from typing import NamedTuple

from memkit_core.facts.graph import edges, target, walk
from memkit_core.facts.index import FactIndex, IndexedFact
from memkit_core.facts.known import KnownFacts, Slot
from memkit_core.facts.lines import ContextLine, age_note, describe_fact, doubting_words
from memkit_core.facts.vocabulary import (
    CORE,
    HOUSEHOLD,
    RELATIVES,
    SAFETY,
    as_text,
    attribute_key,
    attributes_in,
    find,
)
from memkit_core.language.cues import ATTRIBUTES, GRAMMAR
from memkit_core.records import Record
from memkit_core.records.facts import PICKED, USER, Evidence
from memkit_core.records.turns import Turn
from memkit_core.text.normalize import fold
from memkit_core.text.secrets import mask
from memkit_core.text.terms import terms

_HOPS = 3
_QUERY_END = 500
#: An entity is shown in full only if it has no more attributes than this.
_SMALL_ENTITY = 12
#: A question with no more terms than this, such as "what do I like?", asks for a whole list.
_GENERAL_QUESTION = 4
_SHORT_LIST = 3
_MOST_FACTS = 16
_MOST_HINTS = 5
_MOST_INSTRUCTIONS, _MOST_CONSTRAINTS = 8, 16
#: This many characters before a note are searched for words that make it an instruction.
_BEFORE_NOTE = 30
#: This many of the latest conflicts are shown even if the question is not about them.
#: Disputed conflicts come before pending ones.
_OTHER_CONFLICTS = 3
_LEAST_SCORE = 0.24
_HALF_LIFE_DAYS = 365


class ContextFacts(NamedTuple):
    """The facts that were chosen for one question's context, by section."""

    #: Core facts say who the user is, and instructions say how they want things done.
    core: list[ContextLine]
    instructions: list[ContextLine]
    conflicts: list[ContextLine]
    #: These facts are relevant to the question, and the best comes first.
    facts: list[ContextLine]
    #: These are the names of the entities that the question leads to without naming them.
    hints: list[str]


def relevant_facts(
    known: KnownFacts, query: str, now: datetime, by_id: Mapping[str, Record], shared: str | None = None
) -> ContextFacts:
    """Return the facts for a question's context, from one log. `shared` names the log's space, if any."""
    if not known.entities:
        return ContextFacts([], [], [], [], [])
    index = known.updated_index(FactIndex)
    # Only the two ends of a long query are read, since a question comes before or after pasted text.
    ends = query[:_QUERY_END], query[_QUERY_END:][-_QUERY_END:]
    question = _QuestionMatcher(known, index, "".join(ends))

    def lines(scored: Iterable[tuple[float, IndexedFact]], heading: str) -> list[ContextLine]:
        heading = f"{heading}, shared by {shared}:" if shared else f"{heading}:"
        return [_line(indexed, score, heading, known, now, by_id, shared) for score, indexed in scored]

    slots = dict.fromkeys([*((USER, name) for name in (*CORE, *sorted(known.policy.core))), *index.core])
    always = [e for slot in {(USER, "note"): None, **index.always} for e in index.current_facts(known, slot)]
    core = [
        e for slot in slots for e in index.current_facts(known, slot) if e.fact.core and e.slot[1] != "note"
    ]
    core += [e for e in always if e.fact.core and not e.fact.labels and e not in core]
    core += nlargest(
        _MOST_CONSTRAINTS,
        (e for e in always if _is_constraint(e, known, index.speakers) and e not in core),
        key=_recency,
    )
    orders = (e for e in always if e.fact.status == "current" and is_instruction(e, by_id))
    instructions = sorted(orders, key=_recency)[-_MOST_INSTRUCTIONS:]
    weighted = [(relevance * _weight(indexed, now), indexed) for relevance, indexed in question.relevant()]
    # A picked sentence is left to recall, which shows its whole turn, for as long as that turn is kept.
    weighted = [
        (s, e)
        for s, e in weighted
        if s >= _LEAST_SCORE and not (PICKED in e.fact.labels and e.turns and e.turns[-1] in by_id)
    ]
    best = nlargest(_MOST_FACTS, weighted, key=lambda pair: (pair[0], _recency(pair[1])))
    latest = (index.current_facts(known, slot) for slot in islice(reversed(index.may_conflict), _MOST_FACTS))
    others = sorted(
        (e for values in latest for e in values if e.fact.rivals and _in_conflict(e)),
        key=lambda e: e.fact.status,
    )
    conflicts = [(0.5, e) for e in others[:_OTHER_CONFLICTS]] + best + [(1.0, e) for e in core]
    ordinary = ((s, e) for s, e in best if not (e in core or _in_conflict(e) or e in instructions))
    # The later of two instructions scores higher.
    standing = lines(((0.5 + n / 50, e) for n, e in enumerate(instructions)), "Standing instructions")
    return ContextFacts(
        lines(((1 - n / (100 + n), e) for n, e in enumerate(core) if not _in_conflict(e)), "Core facts"),
        # An instruction applies however old it is, so its age is not shown.
        [line._replace(age_note="") for line in standing],
        lines({e.text: (score, e) for score, e in conflicts if _in_conflict(e)}.values(), "Open conflicts"),
        lines(ordinary, "Facts"),
        question.hints(),
    )


def attribute_lines(
    known: KnownFacts, source: tuple[str, ...], now: datetime, by_id: Mapping[str, Record]
) -> list[ContextLine]:
    """Return a line for each value that the `source` of an earlier line has now."""
    shared, entity, attribute, *note = source
    heading = f"Changed facts, shared by {shared}:" if shared else "Changed facts:"
    index, slot = known.updated_index(FactIndex), (entity, attribute)
    if not note:
        values = index.current_facts(known, slot)
    elif isinstance(said := by_id.get(note[0]), Evidence):
        values = [
            e for e in index.current_among(known, slot, [said.value]) if e.fact.evidence[0].id == said.id
        ]
    else:
        values = []
    return [_line(indexed, 1, heading, known, now, by_id, shared) for indexed in values]


def _line(
    indexed: IndexedFact,
    score: float,
    heading: str,
    known: KnownFacts,
    now: datetime,
    by_id: Mapping[str, Record],
    shared: str | None,
) -> ContextLine:
    fact, id_ = indexed.fact, indexed.fact.evidence[0].id
    # Notes have nothing to do with each other, so each is a source of its own.
    source = (shared or "", *indexed.slot, *[id_] * (fact.attribute == "note"))
    if fact.doubt:
        return ContextLine(id_, describe_fact(fact, doubting_words(fact, by_id)), score, heading, (), source)
    return ContextLine(
        id_, indexed.text, score, heading, indexed.turns, source, age_note(fact, known.policy, now)
    )


def _is_constraint(indexed: IndexedFact, known: KnownFacts, speakers: Collection[str]) -> bool:
    """Return whether a fact bears on the health or safety of someone who speaks, or of their household."""
    entity, name = indexed.slot
    owners = [USER, *speakers]
    if "safety" in indexed.fact.labels or name not in SAFETY:
        is_told = entity in owners or any(known.entity(source) in owners for source in indexed.fact.sources)
        return "safety" in indexed.fact.labels and is_told
    owner, _, role = entity.rpartition("'s ")
    kin = (known.facts(o, role) for o in owners for role in HOUSEHOLD & known.entities.get(o, {}).keys())
    names = (known.entity(as_text(fact.value)) for facts in kin for fact in facts)
    return entity in owners or (owner in owners and role in HOUSEHOLD) or entity in names


def is_instruction(note: IndexedFact, by_id: Mapping[str, Record]) -> bool:
    """Return whether a note is an instruction, by words like "from now on" in it or just before it."""
    if note.fact.labels or note.slot != (USER, "note") or note.fact.core:
        return "instruction" in note.fact.labels and note.fact.subject in (USER, *note.fact.sources)
    if note.is_instruction is None:
        texts = [
            turn.text[max(0, each.span[0] - _BEFORE_NOTE) : each.span[1]]
            for each in note.fact.support
            if each.span and isinstance(turn := by_id.get(each.turn or ""), Turn)
        ]
        note.is_instruction = any(GRAMMAR.INSTRUCTION.is_in(text) for text in [str(note.fact.value), *texts])
    return note.is_instruction


def _in_conflict(indexed: IndexedFact) -> bool:
    return indexed.fact.status != "current"


def _recency(indexed: IndexedFact) -> tuple[datetime, str, str, int]:
    return indexed.fact.since, indexed.fact.subject, indexed.fact.attribute, indexed.place


def _weight(indexed: IndexedFact, now: datetime) -> float:
    """Return the factor, from 0 to 1, by which a fact's confidence and age scale its relevance."""
    fact = indexed.fact
    freshness: float = 0.5 ** (max(0, (now - fact.evidence[-1].at).days) / _HALF_LIFE_DAYS)
    importance = fact.confidence * (1 if len(fact.evidence) > 1 else 0.9)
    return (0.5 + 0.5 * importance) * (0.7 + 0.3 * freshness)


class _QuestionMatcher:
    """A question, matched against the entities and attributes that it may ask about."""

    def __init__(self, known: KnownFacts, index: FactIndex, text: str) -> None:
        self._known, self._index = known, index
        self._words = frozenset(terms(text))
        self._asked = set(map(attribute_key, attributes_in(text)))
        self._wants_all = ATTRIBUTES.EVERYTHING.is_in(fold(text))
        similar = index.entities(self._words)
        self._written = {name for name in similar if index.names[name] <= self._words}
        self._written.update(name for name in index.stop_word_names if find(known.name(name), text) >= 0)
        self._named = {known.names.entity(name) for name in self._written}
        self._named |= {f"{USER}'s {role}" for role in self._asked & RELATIVES} & known.entities.keys()
        # "My order" may mean any order, but "order 1042" means no other order.
        name_terms = frozenset().union(*(index.names[name] for name in self._written))
        partial_matches = {name for name in similar if not index.names[name] & self._words <= name_terms}
        self._partly_named = partial_matches - self._named
        self._name_terms = name_terms
        self._only_names = self._words <= name_terms
        self._matches = index.showing(self._words) | {(USER, name) for name in self._asked}
        self._reached = walk(self._neighbours, self._named | self._referred_to(), _HOPS)

    def relevant(self) -> list[tuple[float, IndexedFact]]:
        """Return each fact that the question may be about, with its relevance from 0 to 1."""
        whole = [
            *filter(self._shown_in_full, [*self._reached, *self._partly_named]),
            *[USER][: self._wants_all],
        ]
        slots = self._matches.union(
            ((entity, name) for entity in whole for name in self._known.entities.get(entity, ())),
            ((entity, name) for entity in self._reached for name in self._asked),
        )
        return [
            (self._relevance(slot, asked * self._list_factor(indexed, length), indexed), indexed)
            for slot in slots
            if (values := self._index.current_facts(self._known, slot))
            for asked, length in [(self._asks_for(slot[1]), len(values) + self._index.left_to_recall[slot])]
            for indexed in self._shortlist(values)
        ]

    def hints(self) -> list[str]:
        """Return the names of the entities that the question leads to without naming them."""
        aliases = (alias for alias, entity in self._known.names.aliases.items() if entity in self._named)
        names = (name for name in (*self._reached, *aliases) if name not in self._written and name != USER)
        proper = (name for name in names if not name.startswith(f"{USER}'s "))
        return [mask(self._known.name(name)) for name in islice(proper, _MOST_HINTS)]

    def _referred_to(self) -> set[str]:
        """Return the entities that the question refers to through a relation, as "my sister" does."""
        owners = {USER, *self._named}
        slots = {slot for slot in self._matches if slot[0] in owners}
        slots.update((entity, name) for entity in self._named for name in self._asked)
        return {
            end
            for slot in slots
            for indexed in self._shortlist(self._index.current_facts(self._known, slot))
            if (self._asks_for(slot[1]) or indexed.words & self._words)
            and (end := target(self._known, indexed.fact))
        }

    def _neighbours(self, entities: Collection[str]) -> list[str]:
        small = islice(filter(self._shown_in_full, entities), _MOST_FACTS)
        return [edge.target for edge in edges(self._known, small) if edge.target != USER][:_MOST_FACTS]

    def _shown_in_full(self, entity: str) -> bool:
        """Return whether naming an entity asks for all its facts. Any question may name a speaker."""
        small = len(self._known.entities.get(entity, ())) <= _SMALL_ENTITY
        return small and (entity not in self._index.speakers or self._only_names)

    def _shortlist(self, values: list[IndexedFact]) -> list[IndexedFact]:
        """Return the latest values of a long list, and the older ones that share a term with the question."""
        older = (indexed for indexed in values[:-_MOST_FACTS] if not indexed.words.isdisjoint(self._words))
        return nlargest(_MOST_FACTS, older, key=lambda e: self._share(e.words)) + values[-_MOST_FACTS:]

    def _share(self, words: frozenset[str]) -> float:
        """Return the share of these terms that the question also has."""
        return len(words & self._words) / len(words) if words else 0

    def _asks_for(self, name: str) -> float:
        """Return how clearly the question asks for an attribute, from 0 to 1."""
        return 1 if name in self._asked else self._share(self._index.attributes.get(name, frozenset()))

    def _list_factor(self, indexed: IndexedFact, list_length: int) -> float:
        """Return a factor that lowers each value of a long list, if the question is specific.

        Such a question wants only one of the values, and recall is better at finding the turn that has it.
        """
        general = len(self._words) <= _GENERAL_QUESTION or list_length <= _SHORT_LIST
        return 1 if general or not indexed.turns else 1 / list_length

    def _relevance(self, slot: Slot, asked: float, indexed: IndexedFact) -> float:
        entity = slot[0]
        # A long value, such as a note, is never all in the question.
        stated = len(indexed.words & self._words) / min(len(indexed.words) or 1, 3)
        if indexed.turns and (stated < 0.5 or not (asked or entity == USER or entity in self._reached)):
            stated = 0  # For so weak a match, recall is the better judge of the turn that states the fact.
        match = min(1, max(asked, stated) + 0.2 * min(asked, stated))
        if entity == USER:
            return max(0.85 * match, 0.6 * self._wants_all)
        if entity in self._reached:
            nearness: float = 0.85 ** self._reached[entity]
            return nearness * (0.5 + 0.5 * match if self._shown_in_full(entity) else match)
        if entity in self._partly_named:
            return 0.3 + 0.3 * match
        if not self._named:
            return 0.5 * match
        return 0 if self._shares_part_of_a_name(indexed) else 0.5 * min(1, stated)

    def _shares_part_of_a_name(self, indexed: IndexedFact) -> bool:
        """Return whether a fact matches only part of a name in the question, as "shelf 3" does "box 3"."""
        whole = any(self._index.names[name] <= indexed.words for name in self._written)
        return not whole and indexed.words & self._words <= self._name_terms
