"""The comparison of an answer with the facts, by who it is about, which attribute and which value.

The answer is read by the same rules as the user's turns, once its "you" has been turned into "I".
"""

from collections.abc import Iterator, Sequence
from itertools import chain

from memkit_core.extraction.statements import FactStatement, statements
from memkit_core.facts.fact import Fact
from memkit_core.facts.places import lies_in
from memkit_core.facts.vocabulary import RELATIVES, as_text, canonical, subject_key, value_key
from memkit_core.firewall.answer_parser import AnswerSentence
from memkit_core.firewall.finding import Finding
from memkit_core.firewall.relevant_facts import is_current
from memkit_core.firewall.verdicts import Citation
from memkit_core.language.cues import CLAIMS, GRAMMAR
from memkit_core.records.facts import DENIALS, USER
from memkit_core.text.clauses import clauses
from memkit_core.text.concepts import Words, broadened, key_words, words
from memkit_core.text.normalize import lowered
from memkit_core.text.people import as_listener_says
from memkit_core.text.spans import Span

#: A job has too many names for two different ones to be a contradiction.
_ONE_NAME = "home", "hometown", "employer", "school", "name"
_NEGATIVE = "avoids", "dislikes", "note"
_LONGEST_CLAUSE = 200


def contradicted_clauses(
    sentence: AnswerSentence, versions: Sequence[Fact]
) -> Iterator[tuple[Span, Finding]]:
    """Yield a finding for each clause that gives a fact another value, or denies it."""
    facts = [fact for fact in versions if is_current(fact) and fact.attribute != "note"]
    for start, end in sentence.clauses if facts and not sentence.asks else ():
        clause = sentence.text[start:end]
        if len(clause) > _LONGEST_CLAUSE or GRAMMAR.SPEAKER.is_in(clause):
            continue  # In the first person, the assistant speaks of itself.
        negates, may_differ = GRAMMAR.NEGATION.is_in(clause), _may_go_against(clause, facts)
        if not (negates or may_differ) or CLAIMS.SUPPOSED.is_in(clause) or CLAIMS.ADVICE.is_in(clause):
            continue
        denied = (fact for fact in facts if negates and _denies(clause, fact, facts))
        stated = _read(clause) if may_differ else []
        replaced = (fact for each in stated for fact in _against(each, facts))
        if fact := next(chain(denied, replaced), None):
            yield (
                (start, end),
                Finding("contradicted", "memory says otherwise", (Citation("fact", str(fact)),)),
            )


def _may_go_against(clause: str, facts: Sequence[Fact]) -> bool:
    """Tell whether a clause is worth reading: some fact has only one name, or has a word of the clause."""
    said = {*words(clause)}
    return any(
        canonical(fact.attribute) in _ONE_NAME or not said.isdisjoint(words(as_text(fact.value)))
        for fact in facts
    )


def _read(clause: str) -> list[FactStatement]:
    clause = as_listener_says(clause)
    return statements(clause, clauses(clause, lowered(clause)), USER)


def _against(stated: FactStatement, facts: Sequence[Fact]) -> list[Fact]:
    """Return the facts that cannot hold if the statement does."""
    subject, value = subject_key(stated.subject), value_key(stated.value)
    own = [f for f in facts if canonical(f.attribute) == stated.attribute and subject in _names(f, facts)]
    alike = [fact for fact in own if not {*words(as_text(fact.value))}.isdisjoint(words(value))]
    if stated.kind in DENIALS:
        return [fact for fact in alike if {*words(value)} <= {*words(as_text(fact.value))}]
    is_near = any(lies_in(value_key(f.value), value) or lies_in(value, value_key(f.value)) for f in own)
    is_another = stated.attribute in _ONE_NAME and not (alike or is_near or stated.also)
    return [fact for fact in own if is_another and not fact.many]


def _denies(clause: str, fact: Fact, facts: Sequence[Fact]) -> bool:
    """Tell whether a negated clause only denies that the subject has any such thing, as in "no allergies"."""
    if canonical(fact.attribute) in _NEGATIVE:
        return False
    who: Words = frozenset(words(" ".join(_names(fact, facts)).replace(USER, "")))
    said, kind = frozenset(words(clause)), broadened(key_words(fact.attribute))
    is_about = GRAMMAR.LISTENER.is_in(clause) if fact.subject == USER else bool(said & who)
    return is_about and bool(said & kind) and said <= who | kind | {*words(as_text(fact.value))}


def _names(fact: Fact, facts: Sequence[Fact]) -> set[str]:
    """Return the keys that a fact's subject goes by, such as "jo" and "user's sister"."""
    subject = subject_key(fact.subject)
    kin = (
        f for f in facts if canonical(f.attribute) in RELATIVES and subject_key(as_text(f.value)) == subject
    )
    return {subject, *(f"{subject_key(f.subject)}'s {canonical(f.attribute)}" for f in kin)}
