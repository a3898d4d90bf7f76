"""The check of claims that hold no value: what the user said, did or is, and what became of their records."""

from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from itertools import pairwise

from memkit_core.extraction.statements import statements
from memkit_core.facts.places import lies_in
from memkit_core.facts.vocabulary import RELATIVES, attributes_in, canonical, value_key
from memkit_core.firewall.action_check import been_through, judge_action
from memkit_core.firewall.answer_parser import AnswerSentence
from memkit_core.firewall.finding import Finding
from memkit_core.firewall.sources import Source, SourcePassage
from memkit_core.language.cues import CLAIMS, GRAMMAR
from memkit_core.lazy import lazy
from memkit_core.records.facts import USER
from memkit_core.text.clauses import phrases
from memkit_core.text.concepts import Words, broadened, concepts, key_words, relatives, spellings, words
from memkit_core.text.parsed import parse
from memkit_core.text.people import SPEAKER, as_listener_says, person_at
from memkit_core.text.sentences import is_question
from memkit_core.text.tags import LABELS
from memkit_core.text.terms import keywords
from memkit_core.text.values import Value, same


class Form(Enum):
    """The ways in which an answer states something. Where two overlap, the earlier form counts."""

    #: These tell of the past: "you said that", "we talked about", "you ordered" and "I have cancelled".
    RECALLED = CLAIMS.RECALLED
    DISCUSSED = CLAIMS.DISCUSSED
    HAPPENED = CLAIMS.HAPPENED
    DONE = CLAIMS.DONE
    #: These may be mere turns of phrase: "the wall you painted" and "you painted the wall".
    IMPLIED_OF = CLAIMS.IMPLIED_OF
    IMPLIED = CLAIMS.IMPLIED
    #: These tell how things are: "you live in", "Hi Ana", "your dog Rex", "as a nurse" and "your asthma".
    DESCRIBED = CLAIMS.DESCRIBED
    ADDRESSED = CLAIMS.ADDRESSED
    NAMED = CLAIMS.NAMED
    PROFESSION = CLAIMS.PROFESSION
    PRESUMED = CLAIMS.PRESUMED


_OF_THE_PRESENT = Form.DESCRIBED, Form.ADDRESSED, Form.NAMED, Form.PROFESSION, Form.PRESUMED
#: These forms are claims only where memory has another value for the attribute.
_GUESSES = {Form.PROFESSION: {"job"}, Form.ADDRESSED: {"name", "alias"}}
#: These forms only mention something, so it does not matter what the user said about it.
_MENTIONS = Form.DISCUSSED, Form.NAMED, Form.PRESUMED, Form.ADDRESSED

#: These forms often put the user's words differently. The others report an event or give a name.
_REWORDED = Form.RECALLED, Form.DISCUSSED, Form.DESCRIBED, Form.PRESUMED

_ACTIONS = "cancel return refund exchange ship deliver approve reject renew process sell quit pay order book"
#: This share of a statement's words must be on record.
_NEEDED_SHARE = 0.6
_MOST_PASSAGES = 12
_ON_TOPIC = 0.3


@dataclass
class AnswerStatement:
    """A span of a sentence that claims something in words, rather than by a value."""

    sentence: AnswerSentence
    form: Form
    start: int
    end: int

    @property
    def kind(self) -> str:
        return "attribute" if self.form in _OF_THE_PRESENT else "past"

    @property
    def text(self) -> str:
        return self.sentence.text[self.start : self.end]

    @lazy
    def words(self) -> list[str]:
        """Return the statement's words, without those of its values, which are judged separately."""
        found = dict.fromkeys(words(self.sentence.wording[self.start : self.end]))
        # "You work as a nurse" says no more than "a nurse".
        return [w for w in found if w not in concepts("work") or not CLAIMS.WORKS_AS.is_in(self.text)]

    @lazy
    def values(self) -> list[Value]:
        return [each.value for each in self.sentence.values if self.start <= each.value.start < self.end]

    @lazy
    def ids(self) -> list[Value]:
        return [value for value in self.values if value.kind == "id"]

    @lazy
    def attributes(self) -> set[str]:
        """Return the known attributes that the statement may be about."""
        return _GUESSES.get(self.form) or attributes_in(self.text)

    @lazy
    def is_of_anyone(self) -> bool:
        """Tell whether the statement recalls the user's words without saying whom they were about."""
        return self.form is Form.RECALLED and not GRAMMAR.LISTENER.is_in(self.text)

    @lazy
    def essential(self) -> Words:
        """Return the words that no rewording would change: names, relatives and actions."""
        names = (word for name in GRAMMAR.NAME.finditer("a " + self.text) for word in words(name[0]))
        return concepts(_ACTIONS).union(names, relatives()).intersection(self.words)


def find_statements(sentence: AnswerSentence) -> Iterator[AnswerStatement]:
    """Yield the statements that a sentence asserts. No two of them overlap."""
    taken: list[AnswerStatement] = []
    for form in Form:
        for match in (match for cue in form.value for match in cue.finditer(sentence.text)):
            start = match.start("what")
            statement = AnswerStatement(sentence, form, start, start + len(match["what"].rstrip()))
            free = not any(start < other.end and other.start < statement.end for other in taken)
            if free and statement.words and _is_asserted(statement):
                taken.append(statement)
                yield statement


def judge_statement(statement: AnswerStatement, facts: Source) -> Finding:
    """Judge a statement by the tools' results, then by recent and older passages, and then by the facts."""
    if found := _by_results(statement):
        return found
    if found := on_record(statement, facts):
        return found
    sources = _all_sources(statement, facts)
    if statement.form is Form.DISCUSSED and (source := _across_two_turns(statement)):
        return Finding("supported", "it came up", (source.cite(),))
    for passage in facts.passages if statement.kind == "attribute" else ():
        attribute = canonical(passage.fields[-1][0])
        is_same_person = (attribute in RELATIVES) == (statement.words[0] in relatives()) and not passage.owner
        if is_same_person and attribute in statement.attributes:
            value = {*words(passage.fields[-1][1])}
            names = (value_key(name[0]) for name in GRAMMAR.NAME.finditer(statement.text))
            is_within = any(lies_in(value_key(passage.fields[-1][1]), name) for name in names)
            if is_within or (value and value >= {*statement.words[1:], *statement.words[-1:]}):
                return Finding("supported", "it is on record", (passage.cite(),))
            if passage.many:  # Liking one thing does not rule out liking another.
                found = found or Finding("unsupported", "memory has only other values", (passage.cite(),))
            else:
                found = found or Finding("contradicted", "memory has another value", (passage.cite(),))
    if found:
        return found
    is_implied = statement.form in (Form.IMPLIED, Form.IMPLIED_OF)
    if statement.form in _GUESSES or (is_implied and _is_vague(statement, sources)):
        return Finding("unchecked", "it may be a manner of speaking")
    if may_be_reworded(statement, facts):
        return Finding("unchecked", "the user spoke of this, but in other words")
    return Finding("unsupported", "nothing on record says so")


def may_be_reworded(statement: AnswerStatement, facts: Source) -> bool:
    """Tell whether the statement may reword something that the user said and that no rule read."""
    sentence, evidence = statement.sentence, statement.sentence.evidence
    sources = _all_sources(statement, facts)
    said = [s for s in sources if s.kind == "user" and not all(p.only_asks for p in s.passages)]
    is_exact = statement.form not in _REWORDED or CLAIMS.ASKS_MEMORY.is_in(evidence.questions[0])
    seen = frozenset().union(*(source.words for source in said))
    if is_exact or not statement.essential - relatives() <= seen or only_of_others(statement, facts):
        return False
    clause = as_listener_says(sentence.text[slice(*sentence.clause_at(statement.start))])
    tags = evidence.tag(clause)
    areas = [label for label in LABELS[2:] if tags.chance(label) >= _ON_TOPIC]
    values = tags.terms("holds", _ON_TOPIC, clause) or keywords(statement.text)
    return any(
        (values & source.terms or any(evidence.tags_of(source).chance(area) >= _ON_TOPIC for area in areas))
        and not statements(source.text, parse(source.text).clauses, USER)
        for source in said[:_MOST_PASSAGES]
    )


def mentions(statement: AnswerStatement, facts: Source) -> list[SourcePassage]:
    """Return the user's sentences that have the statement's last word."""
    said = (source for source in _all_sources(statement, facts) if source.kind == "user")
    return [p for source in said for p in source.passages if statement.words[-1] in p.words]


def only_of_others(statement: AnswerStatement, facts: Source) -> SourcePassage | None:
    """Return a sentence with the statement's last word, if the user only ever said that of someone else."""
    found, names = (
        mentions(statement, facts),
        {passage.person for passage in facts.passages if passage.person},
    )
    return (
        found[0]
        if found and all(_is_of_another_person(statement, p.sentence, names) for p in found)
        else None
    )


def on_record(statement: AnswerStatement, facts: Source) -> Finding | None:
    """Return the finding from the facts and the turns, if one of them has the statement's words."""
    found = _by_passages(statement, [facts, *statement.sentence.evidence.recent])
    return found if found and found.ok else _by_passages(statement, _all_sources(statement, facts))


def _all_sources(statement: AnswerStatement, facts: Source) -> list[Source]:
    evidence, ids = statement.sentence.evidence, (id_.code for id_ in statement.ids)
    return [facts, *evidence.recent, *evidence.older([*ids, *spellings(statement.text)])]


def _is_asserted(statement: AnswerStatement) -> bool:
    sentence, opening = statement.sentence, max(0, statement.start - 1)
    start, end = sentence.clause_at(opening)
    if not sentence.asserts(opening) or CLAIMS.GENERIC.is_in(sentence.wording[start:opening]):
        return False
    # A question or a piece of advice still takes for granted what it mentions or recalls.
    asks = statement.form is not Form.RECALLED and is_question(sentence.text[:end])
    wording = sentence.wording[start : statement.end]
    return statement.form in _MENTIONS or not (asks or CLAIMS.ADVICE.is_in(wording))


def _by_results(statement: AnswerStatement) -> Finding | None:
    """Judge an action such as a refund by the tools' results, or return None if they do not bear on it."""
    sentence = statement.sentence
    is_past = statement.kind == "past"
    if not (sentence.evidence.results and is_past and CLAIMS.TRANSACTION.is_in(statement.text)):
        return None
    if statement.form in (Form.RECALLED, Form.DISCUSSED) or CLAIMS.OPPOSITE.is_in(statement.text):
        return None
    if not statement.essential - concepts(_ACTIONS) <= sentence.evidence.result_words:
        return None
    just_done = statement.form is Form.DONE
    return judge_action(sentence, frozenset(statement.words), statement.ids, just_done=just_done)


def _across_two_turns(statement: AnswerStatement) -> Source | None:
    """Find a topic that takes two of the user's turns in a row: "My appointment is at 2", "They moved it"."""
    said = [source for source in statement.sentence.evidence.recent if source.kind == "user"]
    return next((a for a, b in pairwise(said) if a.words | b.words >= {*statement.words}), None)


def _is_vague(statement: AnswerStatement, sources: Sequence[Source]) -> bool:
    """Tell whether an action is told in everyday words, with no name or object that is new to memory."""
    seen = frozenset().union(*(source.words for source in sources))
    verb, *objects = statement.words[:: -1 if statement.form is Form.IMPLIED_OF else 1]
    is_new = objects and seen.isdisjoint(objects)
    is_new = is_new and (verb in seen or CLAIMS.DATED.is_in(statement.sentence.text))
    return not is_new and statement.essential - {verb} <= seen


def _by_passages(statement: AnswerStatement, sources: Sequence[Source]) -> Finding | None:
    """Return the finding from the passages that share most words with the statement, if any covers it."""
    wanted, against = frozenset(statement.words), None
    passages = [p for source in sources if source.words & wanted for p in source.passages if p.words & wanted]
    passages.sort(key=lambda passage: (-len(passage.words & wanted), -passage.source.order))
    names = {passage.person for passage in sources[0].passages if passage.person}
    for passage in (passage for passage in passages[:_MOST_PASSAGES] if _covers(statement, passage)):
        if passage.source.kind == "user" and _is_of_another_person(statement, passage.sentence, names):
            continue
        if statement.form not in _MENTIONS and passage.source.kind in ("user", "fact"):
            clause = _closest_clause(statement, passage)
            if not _shows_it_is_so(statement, passage, clause):
                continue
            if _is_opposite(statement, clause):
                against = against or Finding("contradicted", "the user said the opposite", (passage.cite(),))
                continue
        if not (against and statement.kind == "attribute"):
            return Finding("supported", "it is on record", (passage.cite(),))
    return against


def _covers(statement: AnswerStatement, passage: SourcePassage) -> bool:
    """Tell whether a passage says what the statement does, allowing for rewording but no swapped word."""
    found = [value for value in statement.values if any(same(value, known.value) for known in passage.values)]
    has_other_id = any(k.value.kind == "id" for k in passage.values) and not {*found} & {*statement.ids}
    if statement.ids and has_other_id:
        return False
    if passage.source.kind == "fact":
        return _is_stated_by(statement, passage)
    missing = [word for word in statement.words if word not in passage.source.words]
    other_verb = found and statement.form is not Form.IMPLIED_OF and missing == statement.words[:1]
    if statement.essential.intersection(missing) or (not other_verb and _is_swapped(statement, passage)):
        return False
    return 1 - len(missing) / (len(statement.words) + len(found)) >= _NEEDED_SHARE


def _is_stated_by(statement: AnswerStatement, fact: SourcePassage) -> bool:
    """Tell whether a fact has all of the statement's words, and is about whom the statement is about."""
    attribute, value = fact.fields[-1]
    owner, fact_words = fact.owner, key_words(f"{attribute} {value}") | been_through(value)
    if canonical(attribute) in RELATIVES:
        # The value of "sister" is what she is called.
        owner, fact_words = owner or broadened(key_words(attribute)), fact_words | concepts("name")
    is_about_owner = not owner or statement.is_of_anyone or not owner.isdisjoint(statement.words)
    return is_about_owner and fact_words | owner >= {*statement.words}


def _is_swapped(statement: AnswerStatement, passage: SourcePassage) -> bool:
    """Tell whether the passage has a different word in the very place where the statement has its own."""
    for direction in (1, -1):
        following = dict(pairwise(words(passage.sentence)[::direction]))
        for word, own in pairwise(statement.words[::direction]):
            other = following.get(word)
            if other and other not in statement.sentence.words and own not in passage.source.words:
                return True
    return False


def _closest_clause(statement: AnswerStatement, passage: SourcePassage) -> str:
    parts = [passage.sentence[start:end] for start, end in phrases(passage.sentence)]
    parts += map(" ".join, passage.fields)
    return max(parts, key=lambda part: len({*words(part)} & {*statement.words}), default="")


def _shows_it_is_so(statement: AnswerStatement, passage: SourcePassage, clause: str) -> bool:
    """Tell whether a passage proves the statement, which a question, a wish or an ended state does not."""
    if passage.only_asks or (statement.form is Form.DONE and passage.source.kind == "user"):
        return False
    if statement.kind == "attribute" and CLAIMS.ENDED.is_in(clause):
        return False
    if statement.form is Form.HAPPENED and not CLAIMS.INTENT.is_in(statement.text):
        actions = statement.essential & concepts(_ACTIONS) or {statement.words[0]}
        if any(actions & {*words(clause[wish.end() :])[:2]} for wish in CLAIMS.INTENT.finditer(clause)):
            return False
    return True


def _is_of_another_person(statement: AnswerStatement, said: str, names: Collection[str]) -> bool:
    """Tell whether the user said the statement's last word only of someone whom it is not about."""
    last, roles = statement.words[-1], relatives().intersection(statement.words)
    if statement.is_of_anyone or statement.form in (Form.DISCUSSED, Form.NAMED) or last in roles:
        return False

    def is_another(start: int, end: int) -> bool:
        place = start + bisect_left(range(start, end), True, key=lambda at: last in words(said[start:at]))
        person = person_at(said, place, names)
        if person in ("", SPEAKER):
            is_about_relative = person == SPEAKER and statement.words[0] in roles
            return is_about_relative and roles.isdisjoint(broadened(words(said[:end])))
        who = broadened(words(person))
        # "She" or a name may be any relative that the statement is about.
        return who.isdisjoint(statement.words) and not (roles and who.isdisjoint(relatives()))

    spans = [span for span in phrases(said) if last in words(said[slice(*span)])]
    return bool(spans) and all(is_another(*span) for span in spans)


def _is_opposite(statement: AnswerStatement, clause: str) -> bool:
    """Tell whether only one of the statement and the clause is negated, in words that they share."""
    if CLAIMS.OPPOSITE.is_in(clause) == CLAIMS.OPPOSITE.is_in(statement.text):
        return False
    shared = {*statement.words} & {*words(clause)}
    texts = clause, statement.text
    negations = ((text, match) for text in texts for match in CLAIMS.OPPOSITE.finditer(text))
    return any(shared & {*words(text[match.start() :])[:2]} for text, match in negations)
