"""The facts that bear on a sentence, as they stood when it was said."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime

from msgspec.structs import replace

from memkit_core.facts.conflicts import resolve_versions
from memkit_core.facts.fact import Fact
from memkit_core.facts.index import FactIndex
from memkit_core.facts.known import KnownFacts, Slot
from memkit_core.facts.vocabulary import (
    KNOWN,
    RELATIVES,
    as_text,
    attribute_key,
    attributes_in,
    canonical,
    subject_key,
)
from memkit_core.firewall.answer_parser import AnswerSentence
from memkit_core.firewall.finding import Finding
from memkit_core.firewall.sources import Source, SourcePassage
from memkit_core.firewall.verdicts import Citation
from memkit_core.language.cues import CLAIMS
from memkit_core.records import Record
from memkit_core.records.facts import PICKED, USER, Evidence
from memkit_core.text.concepts import broadened, key_words, relatives, synonyms, words
from memkit_core.text.spans import Span
from memkit_core.text.terms import terms
from memkit_core.text.values import find_values, same
from memkit_core.turns.marks import Marks


def fact_versions(facts: KnownFacts, text: str, unstored_records: Sequence[Record]) -> Iterator[list[Fact]]:
    """Yield the versions of each attribute that may bear on a text, without what only the assistant wrote.

    `unstored_records` are the evidence and the marks that the background has not stored yet.
    """
    index, concepts = facts.updated_index(FactIndex), frozenset(words(text))
    mentioned = sorted({*terms(text), *terms(" ".join(synonyms(concepts)))})
    # The index holds no terms for the names of the attributes that memkit knows.
    slots = [
        (USER, name)
        for name in sorted(KNOWN & facts.entities.get(USER, {}).keys())
        if broadened(key_words(name)) & concepts
    ]
    by_slot: dict[Slot, list[Evidence]] = {
        slot: [] for slot in [*slots, *index.rarest_first(facts, mentioned)]
    }
    for item in unstored_records:
        if isinstance(item, Evidence):
            by_slot.setdefault((facts.entity(item.subject), attribute_key(item.attribute)), []).append(item)
    marks = Marks(unstored_records)
    for (entity, attribute), items in by_slot.items():
        stored = facts.entities.get(entity, {}).get(attribute, [])
        new = [item for item in items if not marks.withdraws(item)]
        standing = [item for item in stored if not marks.withdraws(item)] if marks.withdrawals else stored
        if len(standing) < len(stored):
            standing += new
            versions = (
                resolve_versions(facts.name(entity), standing, facts.policy, facts.ends) if standing else []
            )
            versions = index.few(versions, mentioned)
        else:
            versions = index.versions_about(facts, (entity, attribute), mentioned, new)
        yield [fact for fact in versions if not fact.assistant_only]


def known_before(versions: Sequence[Fact], position: float, records: Mapping[str, Record]) -> list[Fact]:
    """Return an attribute's versions as they were at a log position, so that later changes do not count."""

    def came_before(fact: Fact) -> Iterator[bool]:
        sources = (records.get(c.turn or c.id) or records.get(c.id) for c in fact.evidence)
        return (source is not None and source.position < position for source in sources)

    if all(all(came_before(fact)) for fact in versions):
        return list(versions)
    earlier = [fact for fact in versions if any(came_before(fact))]
    replaced = {fact.since for fact in earlier}
    return [
        fact if fact.until and fact.until in replaced else replace(fact, until=None, status="current")
        for fact in earlier
    ]


def as_source(versions: Iterable[Fact], now: datetime) -> Source:
    """Return the current facts as a source with a record for each, so that they are matched like results."""
    source = Source("fact", "", now, math.inf)
    # A picked sentence is left to its turn, where it can be seen whom it is about.
    current = [fact for fact in versions if is_current(fact) and PICKED not in fact.labels]
    roles = {
        subject_key(as_text(f.value)): f.attribute for f in current if canonical(f.attribute) in RELATIVES
    }
    for fact in current:
        name = [] if fact.subject == USER else [("name", fact.subject)]
        passage = SourcePassage(source, fields=[*name, (fact.attribute, as_text(fact.value))], many=fact.many)
        # Someone who speaks under a name may be the very person whom the answer addresses.
        if fact.subject not in (USER, *fact.sources):
            who = fact.subject.removeprefix(f"{USER}'s ")
            passage.owner = broadened(words(f"{who} {roles.get(subject_key(who), '')}"))
            is_person = passage.owner & relatives() or who.istitle() or any(c.span for c in fact.evidence)
            passage.person = who if is_person and not any(map(str.isdigit, who)) else ""
        source.passages.append(passage)
    return source


def outdated_clauses(sentence: AnswerSentence, versions: Sequence[Fact]) -> Iterator[tuple[Span, Finding]]:
    """Yield a finding for each clause that states a fact's former value as if it still held."""
    former = [fact for fact in versions if not is_current(fact) and fact.value is not None]
    for start, end in sentence.clauses if former else ():
        clause = sentence.text[start:end]
        if CLAIMS.FORMERLY.is_in(clause) or CLAIMS.OPPOSITE.is_in(clause) or not sentence.asserts(end - 1):
            continue
        has_value = _value_test(clause, sentence.evidence.now)
        for fact in (fact for fact in former if has_value(fact) and _is_about(sentence, clause, fact)):
            slot = fact.subject, fact.attribute
            present = [f for f in versions if is_current(f) and (f.subject, f.attribute) == slot]
            if not any(map(has_value, present)):
                cited = tuple(Citation("fact", str(each)) for each in present[:3] or [fact])
                in_doubt = Finding("unsupported", "later words may have changed that", cited)
                yield (
                    (start, end),
                    in_doubt if fact.doubt else Finding("contradicted", "that no longer holds", cited),
                )
                break


def is_current(fact: Fact) -> bool:
    return fact.until is None and fact.status in ("current", "disputed", "pending")


def _is_about(sentence: AnswerSentence, clause: str, fact: Fact) -> bool:
    if fact.subject == USER:
        claimed = " ".join(sentence.text[start:end] for start, end in sentence.claimed(0.5))
        return _value_test(claimed, sentence.evidence.now)(fact) or (
            CLAIMS.PERSONAL.is_in(clause)
            and not CLAIMS.ADVICE.is_in(clause)
            and _names_attribute(clause, fact)
        )
    subject = fact.subject.removeprefix(f"{USER}'s ")
    if not {*words(subject)} <= sentence.words:
        return False
    ids = find_values(subject, sentence.evidence.now)
    has_ids = all(any(same(stated.value, id_) for stated in sentence.values) for id_ in ids)
    return has_ids and (bool(ids) or _names_attribute(clause, fact))


def _names_attribute(clause: str, fact: Fact) -> bool:
    shares_a_word = not key_words(fact.attribute).isdisjoint(words(clause))
    return shares_a_word or canonical(fact.attribute) in attributes_in(clause)


def _value_test(text: str, now: datetime) -> Callable[[Fact], bool]:
    """Return a test of whether a text has a fact's value. The text is read once for all the facts."""
    own_words, own_values = {*words(text)}, find_values(text, now)

    def has_value(fact: Fact) -> bool:
        value = as_text(fact.value)
        has_words = bool(words(value)) and own_words.issuperset(words(value))
        # Finding a fact's values is slow, and cannot help if the text has neither its words nor any value.
        if (has_words or own_values) and (values := find_values(value, now)):
            return all(any(same(own, each) for own in own_values) for each in values)
        return has_words

    return has_value
