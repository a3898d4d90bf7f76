"""Claims that hold no value: what the user said, did or is, and what became of their records."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from memkit_core.facts.vocabulary import attributes_in, canonical
from memkit_core.firewall.events import been_through, by_results
from memkit_core.firewall.finding import Finding
from memkit_core.firewall.reading import Sentence
from memkit_core.firewall.sources import Entry, Source
from memkit_core.firewall.values import Value, same
from memkit_core.firewall.words import Words, clauses, concepts, matches, says, spellings, words
from memkit_core.lazy import lazy

#: The languages' patterns for statements. Of two that overlap, the earlier counts.
_PAST = ("RECALLED", "DISCUSSED", "HAPPENED", "DONE", "IMPLIED_OF", "IMPLIED")
_ATTRIBUTE = ("DESCRIBED", "ADDRESSED", "NAMED", "PROFESSION", "PRESUMED")
#: These are claims only where memory has another value for the attribute.
_GUESSES = {"PROFESSION": {"job"}, "ADDRESSED": {"name", "alias"}}
#: These only mention something, so it does not matter what was said of it.
_MENTIONS = ("DISCUSSED", "NAMED", "PRESUMED", "ADDRESSED")

_DEEDS = "cancel return refund exchange ship deliver approve reject renew process sell quit pay order book"
#: The share of a statement's words that must be on record.
_ENOUGH = 0.6
_MOST_ENTRIES = 12


@dataclass
class Statement:
    sentence: Sentence
    cue: str
    start: int
    end: int

    @property
    def kind(self) -> str:
        return "past" if self.cue in _PAST else "attribute"

    @property
    def text(self) -> str:
        return self.sentence.text[self.start : self.end]

    @lazy
    def words(self) -> list[str]:
        """Its words, less those of its values, which are judged apart."""
        found = dict.fromkeys(words(self.sentence.wording[self.start : self.end]))
        # "You work as a nurse" says no more than "a nurse".
        return [word for word in found if word not in concepts("work") or not says("WORKS_AS", self.text)]

    @lazy
    def values(self) -> list[Value]:
        return [f.value for f in self.sentence.figures if self.start <= f.value.start < self.end]

    @lazy
    def ids(self) -> list[Value]:
        return [value for value in self.values if value.kind == "id"]

    @lazy
    def attributes(self) -> set[str]:
        """The known attributes that it may be about."""
        return _GUESSES.get(self.cue) or attributes_in(self.text)

    @lazy
    def essential(self) -> Words:
        """The words that no rewording would change: names, and what was done."""
        names = (word for name in matches("NAME", "a " + self.text) for word in words(name[0]))
        return concepts(_DEEDS).union(names).intersection(self.words)


def statements(sentence: Sentence) -> Iterator[Statement]:
    taken: list[Statement] = []
    for cue in (*_PAST, *_ATTRIBUTE):
        for match in matches(cue, sentence.text):
            start = match.start("what")
            statement = Statement(sentence, cue, start, start + len(match["what"].rstrip()))
            free = not any(start < other.end and other.start < statement.end for other in taken)
            if free and statement.words and _is_asserted(statement):
                taken.append(statement)
                yield statement


def judge(statement: Statement, facts: Source) -> Finding:
    grounds = statement.sentence.grounds
    if found := _by_results(statement):
        return found
    sources = [facts, *grounds.recent]
    if not (found := _best(statement, sources)) or not found.ok:
        sources += grounds.older([*(id_.code for id_ in statement.ids), *spellings(statement.text)])
        found = _best(statement, sources)
    if found:
        return found
    if statement.cue == "DISCUSSED" and (source := _spread_over_the_talk(statement)):
        return Finding("supported", "it came up", (source.cite(),))
    # A fact about the user is a record of one field.
    for entry in facts.entries if statement.kind == "attribute" else ():
        if len(entry.fields) == 1 and canonical(entry.fields[0][0]) in statement.attributes:
            value = {*words(entry.fields[0][1])}
            if value and value >= {*statement.words[1:], *statement.words[-1:]}:
                return Finding("supported", "it is on record", (entry.cite(),))
            found = found or Finding("contradicted", "memory has another value", (entry.cite(),))
    if found:
        return found
    if statement.cue in _GUESSES or (statement.cue.startswith("IMPLIED") and _is_vague(statement, sources)):
        return Finding("general", "it may be a manner of speaking")
    return Finding("unsupported", "nothing on record says so")


def _is_asserted(statement: Statement) -> bool:
    sentence, opening = statement.sentence, max(0, statement.start - 1)
    start, end = sentence.clause_at(opening)
    if not sentence.asserts(opening) or says("GENERIC", sentence.wording[start:opening]):
        return False
    # A question or a piece of advice still takes for granted what it mentions or recalls.
    asks = statement.cue != "RECALLED" and sentence.text[:end].rstrip().endswith(("?", "？"))
    return statement.cue in _MENTIONS or not (asks or says("ADVICE", sentence.wording[start : statement.end]))


def _by_results(statement: Statement) -> Finding | None:
    sentence = statement.sentence
    if not (sentence.grounds.results and statement.kind == "past" and says("TRANSACTION", statement.text)):
        return None
    if statement.cue in ("RECALLED", "DISCUSSED") or says("NEGATION", statement.text):
        return None
    if not statement.essential - concepts(_DEEDS) <= sentence.grounds.familiar:
        return None
    return by_results(sentence, frozenset(statement.words), statement.ids, just_done=statement.cue == "DONE")


def _spread_over_the_talk(statement: Statement) -> Source | None:
    """A topic may take two turns in a row: "My appointment is at 2", "They moved it"."""
    said = [source for source in statement.sentence.grounds.recent if source.kind == "user"]
    return next((a for a, b in pairwise(said) if a.words | b.words >= {*statement.words}), None)


def _is_vague(statement: Statement, sources: Sequence[Source]) -> bool:
    """Whether a deed in everyday words has no name, and no object, that memory has never heard of."""
    known = frozenset().union(*(source.words for source in sources))
    verb, *objects = statement.words[:: -1 if statement.cue == "IMPLIED_OF" else 1]
    unheard = (
        objects and known.isdisjoint(objects) and (verb in known or says("DATED", statement.sentence.text))
    )
    return not unheard and statement.essential - {verb} <= known


def _best(statement: Statement, sources: Sequence[Source]) -> Finding | None:
    wanted, against = frozenset(statement.words), None
    entries = [e for source in sources if source.words & wanted for e in source.entries if e.words & wanted]
    entries.sort(key=lambda entry: (-len(entry.words & wanted), -entry.source.order))
    for entry in (entry for entry in entries[:_MOST_ENTRIES] if _covers(statement, entry)):
        if statement.cue not in _MENTIONS and entry.source.kind in ("user", "fact"):
            clause = _closest_clause(statement, entry)
            if not _bears_witness(statement, entry, clause):
                continue
            if _is_opposite(statement, clause):
                against = against or Finding("contradicted", "the user said the opposite", (entry.cite(),))
                continue
        if not (against and statement.kind == "attribute"):
            return Finding("supported", "it is on record", (entry.cite(),))
    return against


def _covers(statement: Statement, entry: Entry) -> bool:
    """Whether the entry says what the statement does, allowing for rewording but not for a swap."""
    found = [value for value in statement.values if any(same(value, datum.value) for datum in entry.data)]
    has_other_id = any(datum.value.kind == "id" for datum in entry.data) and not {*found} & {*statement.ids}
    if statement.ids and has_other_id:
        return False
    if entry.source.kind == "fact":
        return entry.words.union(*(been_through(text) for _, text in entry.fields)) >= {*statement.words}
    missing = [word for word in statement.words if word not in entry.source.words]
    other_verb = found and statement.cue != "IMPLIED_OF" and missing == statement.words[:1]
    if statement.essential.intersection(missing) or (not other_verb and _is_swapped(statement, entry)):
        return False
    return 1 - len(missing) / (len(statement.words) + len(found)) >= _ENOUGH


def _is_swapped(statement: Statement, entry: Entry) -> bool:
    """Whether the entry has another word just where the statement has its own."""
    for step in (1, -1):
        following = dict(pairwise(words(entry.sentence)[::step]))
        for word, ours in pairwise(statement.words[::step]):
            theirs = following.get(word)
            if theirs and theirs not in statement.sentence.words and ours not in entry.source.words:
                return True
    return False


def _closest_clause(statement: Statement, entry: Entry) -> str:
    parts = [
        *(entry.sentence[start:end] for start, end in clauses(entry.sentence)),
        *map(" ".join, entry.fields),
    ]
    return max(parts, key=lambda part: len({*words(part)} & {*statement.words}), default="")


def _bears_witness(statement: Statement, entry: Entry, clause: str) -> bool:
    """A question, a wish, or what is said of someone else, does not show that it is so."""
    if entry.doubtful or (statement.cue == "DONE" and entry.source.kind == "user"):
        return False
    if statement.kind == "attribute" and says("ENDED", clause):
        return False
    if statement.cue == "HAPPENED" and not says("INTENT", statement.text):
        deeds = statement.essential & concepts(_DEEDS) or {statement.words[0]}
        if any(deeds & {*words(clause[wish.end() :])[:2]} for wish in matches("INTENT", clause)):
            return False
    about_anyone = statement.cue == "RECALLED" and not says("LISTENER", statement.text)
    return about_anyone or not _is_of_someone_else(statement, entry)


def _is_of_someone_else(statement: Statement, entry: Entry) -> bool:
    """Whether all that is said of the statement's last word is said of a person whom it does not mention."""
    owners, owner = [], set[str]()
    for clause in (entry.sentence[start:end] for start, end in clauses(entry.sentence)):
        if other := next(matches("SOMEONE_ELSE", clause), None):
            owner = set(words(other["who"]))
        elif says("SPEAKER", clause):
            owner = set()
        if statement.words[-1] in words(clause):
            owners.append(owner)
    return bool(owners) and all(owner and not owner & statement.sentence.words for owner in owners)


def _is_opposite(statement: Statement, clause: str) -> bool:
    """Whether one of the two is negated, and the negation governs words that they share."""
    if says("NEGATION", clause) == says("NEGATION", statement.text):
        return False
    shared = {*statement.words} & {*words(clause)}
    negations = ((text, match) for text in (clause, statement.text) for match in matches("NEGATION", text))
    return any(shared & {*words(text[match.start() :])[:2]} for text, match in negations)
