"""Claims that hold no value: what the user said, did or is, and what became of their records."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from memkit_core.facts.fact import Fact
from memkit_core.facts.vocabulary import as_text, attributes_in, canonical
from memkit_core.firewall.figures import Finding
from memkit_core.firewall.knowledge import holds
from memkit_core.firewall.reading import Sentence
from memkit_core.firewall.sources import Entry, Source
from memkit_core.firewall.values import find_values, same
from memkit_core.firewall.verdicts import Citation
from memkit_core.firewall.words import Words, clauses, concepts, key_words, matches, says, spellings, words
from memkit_core.records.facts import USER

_KINDS = {
    "RECALLED": "past",
    "DISCUSSED": "past",
    "HAPPENED": "past",
    "DONE": "past",
    "IMPLIED_OF": "past",
    "IMPLIED": "past",
    "DESCRIBED": "attribute",
    "ADDRESSED": "attribute",
    "NAMED": "attribute",
    "PROFESSION": "attribute",
    "PRESUMED": "attribute",
}
#: These are claims only where memory has another value for the attribute.
_GUESSES = {"PROFESSION": {"job"}, "ADDRESSED": {"name", "alias"}}
#: These only mention something, so it does not matter what was said of it.
_MENTIONS = ("DISCUSSED", "NAMED", "PRESUMED", "ADDRESSED")
_ENOUGH = 0.6
_EVENTS = "cancel return refund exchange ship deliver approve reject renew process sell quit pay order book"
#: The states of a record that show each event to have happened.
_SHOWN_BY = {
    "cancel": "cancel",
    "return": "return refund",
    "refund": "refund cancel return exchange modified",
    "exchange": "exchange modified",
    "ship": "ship deliver return exchange",
    "deliver": "deliver return exchange",
    "approve": "approve refund finish",
    "reject": "reject",
    "close": "close resolve finish",
    "pending": "pending request process",
}


@dataclass
class Statement:
    sentence: Sentence
    cue: str
    start: int
    end: int

    @property
    def kind(self) -> str:
        return _KINDS[self.cue]

    @property
    def text(self) -> str:
        return self.sentence.text[self.start : self.end]

    @cached_property
    def words(self) -> list[str]:
        """Its words, less those of its values, which are judged apart."""
        return list(dict.fromkeys(words(self.sentence.wording[self.start : self.end])))

    @cached_property
    def attributes(self) -> set[str]:
        """The known attributes that it may be about."""
        return _GUESSES.get(self.cue) or attributes_in(self.text)

    @cached_property
    def essential(self) -> Words:
        """The words that no rewording would change: names, and what was done."""
        names = (word for name in matches("NAME", "a " + self.text) for word in words(name[0]))
        return concepts(_EVENTS).union(names).intersection(self.words)


def statements(sentence: Sentence) -> Iterator[Statement]:
    taken: list[tuple[int, int]] = []
    for cue in _KINDS:
        for match in matches(cue, sentence.text):
            start, end = match.start("what"), match.start("what") + len(match["what"].rstrip())
            opening = match.end() - len(match[0].lstrip(" ,:"))
            lead = sentence.text[sentence.clause_at(opening)[0] : start]
            free = start < end and not any(start < b and a < end for a, b in taken)
            advises = cue not in _MENTIONS and says("ADVICE", lead + sentence.wording[start:end])
            if free and sentence.asserts(max(0, start - 1)) and not advises and not says("GENERIC", lead):
                statement = Statement(sentence, cue, start, end)
                if statement.words:
                    taken.append((start, end))
                    yield statement


def judge(statement: Statement, facts: Source) -> Finding:
    grounds = statement.sentence.grounds
    if grounds.results and statement.cue in ("HAPPENED", "DONE"):
        return _by_results(statement)
    sources = [facts, *grounds.recent]
    found = _best(statement, sources)
    if not found or found.verdict != "supported":
        sources += grounds.older(spellings(statement.text))
        found = _best(statement, sources)
    if found:
        return found
    if statement.kind == "attribute":
        for entry in facts.entries:
            if canonical(entry.fields[-1][0]) in statement.attributes and len(entry.fields) == 1:
                return Finding("contradicted", "memory has another value", (entry.cite(),))
    if statement.cue in _GUESSES or (statement.cue.startswith("IMPLIED") and not _is_concrete(statement, sources)):
        return Finding("general", "it may be a manner of speaking")
    return Finding("unsupported", "nothing on record says so")


def _is_concrete(statement: Statement, sources: Sequence[Source]) -> bool:
    """Whether a deed in everyday words has a name or an object that memory has never heard of."""
    known = frozenset().union(*(source.words for source in sources))
    verb, *objects = statement.words[:: -1 if statement.cue == "IMPLIED_OF" else 1]
    unheard = bool(objects) and known.isdisjoint(objects)
    dated = says("DATED", statement.sentence.text)
    return not statement.essential - {verb} <= known or (unheard and (verb in known or dated))


def outdated(sentence: Sentence, facts: Sequence[Fact]) -> Iterator[tuple[tuple[int, int], Finding]]:
    """The clauses that state, as if it held, a value that a fact no longer has."""
    for fact in (fact for fact in facts if not holds(fact) and fact.value is not None):
        present = [
            f for f in facts if holds(f) and (f.subject, f.attribute) == (fact.subject, fact.attribute)
        ]
        for start, end in sentence.clauses:
            clause = sentence.text[start:end]
            if _states(sentence, clause, fact) and not any(_has_value(sentence, clause, f) for f in present):
                if (
                    sentence.asserts(end - 1)
                    and not says("FORMERLY", clause)
                    and not says("NEGATION", clause)
                ):
                    cited = tuple(Citation("fact", str(f)) for f in present[:3] or [fact])
                    yield (start, end), Finding("contradicted", "that no longer holds", cited)


def _states(sentence: Sentence, clause: str, fact: Fact) -> bool:
    if not _has_value(sentence, clause, fact):
        return False
    named = canonical(fact.attribute) in attributes_in(clause) or key_words(fact.attribute) & set(
        words(clause)
    )
    if fact.subject == USER:
        return bool(named) and says("PERSONAL", clause) and not says("ADVICE", clause)
    subject = fact.subject.removeprefix(f"{USER}'s ")
    numbers = find_values(subject, sentence.grounds.now)
    numbered = all(any(same(figure.value, number) for figure in sentence.figures) for number in numbers)
    return numbered and set(words(subject)) <= sentence.words


def _has_value(sentence: Sentence, clause: str, fact: Fact) -> bool:
    text, now = as_text(fact.value), sentence.grounds.now
    if values := find_values(text, now):
        return all(any(same(stated, value) for stated in find_values(clause, now)) for value in values)
    return bool(wanted := set(words(text))) and wanted <= set(words(clause))


def _by_results(statement: Statement) -> Finding:
    """With tools at work the wording is theirs, so only a failure or a record's status refutes an event."""
    grounds, claimed = statement.sentence.grounds, set(statement.words)
    latest, working = grounds.results[0], [source for source in grounds.results if not source.failed]
    supported = Finding("supported", "a tool reported on it", (latest.cite(latest.text[:1000]),))
    if says("NEGATION", statement.text):
        return supported
    if latest.failed and (statement.cue == "DONE" or not any(claimed <= source.words for source in working)):
        return Finding("contradicted", "the tool reported a failure", supported.evidence)
    records = [entry for source in working for entry in source.entries if entry.status]
    if named := [entry for entry in records if entry.goes_by(statement.sentence.subjects)]:
        records = [entry for entry in named if entry.source is named[0].source]
    if not records:
        return supported
    # What a tool did since may show only in its name or its message.
    since = [s for s in working if s.order > records[0].source.order and not any(e.status for e in s.entries)]
    shown = _events(" ".join(f"{source.about} {source.text[:300]}" for source in since)).union(
        *(_events(text) for entry in records for text in _texts(entry))
    )
    if claimed & concepts(" ".join(_SHOWN_BY)) - shown:
        return Finding("contradicted", "the record has another status", (records[0].cite(records[0].status),))
    return supported


def _texts(entry: Entry) -> Iterator[str]:
    yield entry.source.about
    yield from (text for _, text in entry.fields)
    yield from (text for items in entry.lists.values() for item in items if item for _, text in item.fields)


def _events(state: str) -> Words:
    """The events that a record in this state has been through."""
    found = concepts("pending") if len(state) < 40 and says("UNDER_WAY", state) else key_words(state)
    return found.union(*(concepts(event) for event, signs in _SHOWN_BY.items() if concepts(signs) & found))


def _best(statement: Statement, sources: Sequence[Source]) -> Finding | None:
    wanted, against = set(statement.words), None
    entries = [entry for source in sources if source.words & wanted for entry in source.entries]
    for entry in sorted(entries, key=lambda entry: (-len(entry.words & wanted), -entry.source.order))[:12]:
        if not entry.words & wanted or not _covers(statement, entry):
            continue
        clause = _closest_clause(statement, entry)
        if statement.cue not in _MENTIONS and entry.source.kind in ("user", "fact"):
            done = statement.cue in ("HAPPENED", "DONE") and not says("INTENT", statement.text)
            if (
                entry.doubtful
                or _is_of_someone_else(statement, entry)
                or statement.cue == "DONE"
                or (done and _only_intends(statement, clause))
            ):
                continue
            if says("NEGATION", clause) != says("NEGATION", statement.text) and _is_denied(statement, clause):
                against = against or Finding("contradicted", "the user said the opposite", (entry.cite(),))
                continue
        return (
            against
            if against and statement.kind == "attribute"
            else Finding("supported", "it is on record", (entry.cite(),))
        )
    return against


def _is_of_someone_else(statement: Statement, entry: Entry) -> bool:
    """Whether all that is said of the statement's last word is said of a person whom it does not mention."""
    if statement.cue == "RECALLED" and not says("LISTENER", statement.text):
        return False
    owners, owner = [], set[str]()
    for start, end in clauses(entry.sentence):
        clause = entry.sentence[start:end]
        if other := next(matches("SOMEONE_ELSE", clause), None):
            owner = set(words(other["who"]))
        elif says("SPEAKER", clause):
            owner = set()
        if statement.words[-1] in words(clause):
            owners.append(owner)
    return bool(owners) and all(owner and not owner & statement.sentence.words for owner in owners)


def _only_intends(statement: Statement, clause: str) -> bool:
    """Whether the deed is the very thing wished for, as in "I want to cancel"."""
    wishes = (words(clause[match.end() :])[:2] for match in matches("INTENT", clause))
    deeds = statement.essential & concepts(_EVENTS) or {statement.words[0]}
    return any(deeds & set(wish) for wish in wishes)


def _is_denied(statement: Statement, clause: str) -> bool:
    """Whether the negation, on whichever side it is, governs words that the two share."""
    shared = set(statement.words) & set(words(clause))
    denials = (
        words(text[m.start() :])[:2] for text in (clause, statement.text) for m in matches("NEGATION", text)
    )
    return any(shared & set(denied) for denied in denials)


def _closest_clause(statement: Statement, entry: Entry) -> str:
    parts = [entry.sentence[start:end] for start, end in clauses(entry.sentence)]
    parts += map(" ".join, entry.fields)
    return max(parts, key=lambda part: len(set(words(part)) & set(statement.words)), default="")


def _covers(statement: Statement, entry: Entry) -> bool:
    """Whether the entry says what the statement does, allowing for rewording but not for a swap."""
    source = entry.source
    values = [f.value for f in statement.sentence.figures if statement.start <= f.value.start < statement.end]
    found = [value for value in values if any(same(value, datum.value) for datum in entry.data)]
    if all(any(v.kind == "id" for v in each) for each in (values, [datum.value for datum in entry.data])):
        if not any(value.kind == "id" for value in found):
            return False
    if source.kind == "fact":
        return entry.words.union(*(_events(text) for _, text in entry.fields)) >= set(statement.words)
    missing = [word for word in statement.words if word not in source.words]
    if _is_swapped(statement, entry) or statement.essential.intersection(missing):
        return False
    return 1 - len(missing) / (len(statement.words) + len(found)) >= _ENOUGH


def _is_swapped(statement: Statement, entry: Entry) -> bool:
    """Whether the entry has another word just where the statement has its own."""
    ours, theirs = statement.words, words(entry.sentence)
    for step in (1, -1):
        following = dict(zip(theirs[::step], theirs[::step][1:], strict=False))
        for word, next_word in zip(ours[::step], ours[::step][1:], strict=False):
            other = following.get(word)
            if other and other not in statement.sentence.words and next_word not in entry.source.words:
                return True
    return False
