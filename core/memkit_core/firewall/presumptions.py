"""The check of what an answer takes for granted about the user, as the learned tagger finds it.

Words alone cannot show that a rewording is true. So a claim is refused only if the user's words go against
it, or if it gives the user a relative or a pet of whom memory has no trace. Any other is left unchecked.
"""

from collections.abc import Iterator, Sequence
from functools import cache

from memkit_core.firewall.answer_parser import AnswerSentence, StatedValue
from memkit_core.firewall.evidence_set import LONGEST_TAGGED, EvidenceSet
from memkit_core.firewall.finding import Finding
from memkit_core.firewall.sources import Source
from memkit_core.firewall.statement_check import (
    AnswerStatement,
    Form,
    may_be_reworded,
    mentions,
    on_record,
    only_of_others,
)
from memkit_core.language.cues import CLAIMS, GRAMMAR
from memkit_core.text.clauses import phrases
from memkit_core.text.concepts import concepts, relatives, spellings, synonyms, words
from memkit_core.text.people import as_listener_says
from memkit_core.text.spans import Span, overlaps
from memkit_core.text.terms import keywords
from memkit_core.text.values import Value, comparable, same

#: These are chances from the tagger, from the faintest that counts to one that can be relied on.
_PERHAPS, _MAYBE, _CLAIMED, _SURE = 0.03, 0.1, 0.5, 0.9
#: A short turn tells of a change if the tagger gives it this chance.
_CHANGED = 0.3
#: Anyone may have a boss or a friend, and a partner is often only implied.
_CLOSE_KIN = "child son daughter brother sister mother father grandmother grandfather dog cat"
#: A negation reaches this many words, and a turn with this many terms at most is short.
_NEGATED_WORDS, _FEW_TERMS = 3, 10
_UNCHECKED = Finding("unchecked", "it is about the user, in words that memory does not have")


def outdated_words(sentence: AnswerSentence) -> Iterator[tuple[Span, Finding]]:
    """Yield a finding for each clause that rests on a value which later words may have ended."""
    evidence = sentence.evidence
    for span in dict.fromkeys(sentence.clause_at(start) for start, _ in sentence.claimed(_PERHAPS)):
        clause = sentence.text[slice(*span)]
        if CLAIMS.FORMERLY.is_in(clause) or sentence.tags.chance("ended", span) >= _CLAIMED:
            continue
        sources = (*evidence.recent, *evidence.older(spellings(clause)))
        said = sorted(
            (source for source in sources if source.kind == "user"), key=lambda source: source.order
        )
        claimed = keywords(clause)
        for n, source in enumerate(said[:-1]):  # Nothing follows the last that could end its value.
            told = claimed & source.terms and claimed & evidence.held_terms(source, _MAYBE)
            if told and (cause := _ended_by(sentence, told, said[n:])):
                yield span, Finding("unsupported", "later words may have changed that", (cause.cite(),))
                break


def judge_presumptions(sentence: AnswerSentence, facts: Source) -> Iterator[tuple[Span, Finding]]:
    for span in sentence.claimed(_CLAIMED):
        statement = AnswerStatement(sentence, Form.PRESUMED, *span)
        found = (_refusal(statement, facts) or on_record(statement, facts)) if statement.words else None
        yield span, found or _UNCHECKED


def is_advice(stated: StatedValue) -> bool:
    """Tell whether a quantity stands in a sentence in which the tagger sees no claim about the user."""
    sentence, evidence = stated.sentence, stated.sentence.evidence
    has_records = evidence.results or evidence.system_prompts or CLAIMS.ACCOUNT.is_in(sentence.text)
    if has_records or stated.value.kind != "quantity" or CLAIMS.ASKS_MEMORY.is_in(evidence.questions[0]):
        return False
    start = (as_user := as_listener_says(stated.clause)).find(stated.text)
    told = evidence.tag(as_user).chance("holds", (start, start + len(stated.text)))
    return sentence.tags.chance("holds", (stated.value.start, stated.value.end)) < _MAYBE and told < _CLAIMED


def conflicting_value(stated: StatedValue) -> Finding | None:
    """Return a refusal if the user gave another day or time for the very thing that is claimed."""
    sentence, value = stated.sentence, stated.value
    # Another number may be a sum or a part of the user's, so only days and times are compared.
    if not (value.moments and overlaps(sentence.clause_at(value.start), sentence.claimed(_CLAIMED))):
        return None
    said = (s for s in (*sentence.evidence.recent, *sentence.evidence.older(spellings(stated.clause))))
    known = [
        k for source in said if source.kind == "user" for k in source.values if comparable(value, k.value)
    ]
    if any(same(each.value, k.value) for each in sentence.values for k in known):
        return None
    alike = [k for k in known if _is_as_long(k.value, value)]
    if rivals := [k for k in alike if k.passage.words & stated.words]:
        return Finding.of("contradicted", "the user gave another value", rivals)
    return None


def _is_as_long(one: Value, other: Value) -> bool:
    """Tell whether two dates are both days or both months, since a day does not contradict its month."""
    lengths = [value.moments[1] - value.moments[0] for value in (one, other) if value.kind == "date"]
    return not lengths or max(lengths) - min(lengths) <= 3


def _refusal(statement: AnswerStatement, facts: Source) -> Finding | None:
    sentence = statement.sentence
    is_about_user = relatives().isdisjoint(sentence.words) and GRAMMAR.LISTENER.is_in(sentence.text)
    if (
        is_about_user
        and not GRAMMAR.NAME.is_in(statement.text)
        and (said := only_of_others(statement, facts))
    ):
        return Finding("unsupported", "that was said of someone else", (said.cite(),))
    found = mentions(statement, facts)
    is_sure = sentence.tags.chance("holds", (statement.start, statement.end)) >= _SURE
    # Asked outright, the assistant should give the user's own words back.
    if (
        is_sure
        and not found
        and sentence.number == 0
        and CLAIMS.ASKS_MEMORY.is_in(sentence.evidence.questions[0])
    ):
        return Finding("unsupported", "nothing on record says so")
    if (
        is_sure
        and found
        and not CLAIMS.OPPOSITE.is_in(sentence.text)
        and all(_denies(p.sentence, statement) for p in found)
    ):
        return Finding("contradicted", "the user said the opposite", (found[0].cite(),))
    for kin in concepts(_CLOSE_KIN).intersection(statement.words):
        sources = facts, *sentence.evidence.recent, *sentence.evidence.older(synonyms([kin]))
        if all(kin not in source.words for source in sources) and not may_be_reworded(statement, facts):
            return Finding("unsupported", "nothing on record says so")
    return None


def _denies(said: str, statement: AnswerStatement) -> bool:
    """Tell whether the statement's last word follows closely on a negation, as in "we have no oven"."""
    parts = (said[start:end] for start, end in phrases(said))
    after = (words(part[no.end() :]) for part in parts for no in CLAIMS.OPPOSITE.finditer(part))
    return any(statement.words[-1] in following[:_NEGATED_WORDS] for following in after)


def _ended_by(sentence: AnswerSentence, value: frozenset[str], said: Sequence[Source]) -> Source | None:
    """Return the last turn that may have ended a value which the first of the turns `said` tells of."""
    evidence, (first, *later) = sentence.evidence, said
    if not (cause := next(_possible_endings(evidence, value, first, later[::-1]), None)):
        return None
    # An answer that has the new value knows of the change.
    answered = keywords(sentence.text)
    since = (source for source in later[later.index(cause) :] if source.terms & answered)
    return None if any(answered & evidence.held_terms(source, _CLAIMED) for source in since) else cause


def _possible_endings(
    evidence: EvidenceSet, value: frozenset[str], first: Source, later: Sequence[Source]
) -> Iterator[Source]:
    """Yield the later turns that may end a value. Tagging is slow, so a turn is tagged only if it could."""
    parts = [first.text[slice(*span)] for span in phrases(first.text[:LONGEST_TAGGED])]
    told = cache(lambda: evidence.tag(max(parts, key=lambda part: len(keywords(part) & value))))
    is_brief = len(parts) <= 2 and len(first.terms) <= _FEW_TERMS
    for source in later:
        is_named, is_short = not value.isdisjoint(source.terms), len(source.terms) <= _FEW_TERMS
        # "Packed that in" is about whatever came just before it.
        follows = is_brief and evidence.are_consecutive(first, source)
        if not (is_named or (is_short and (follows or told().topic()[1] >= _SURE))):
            continue
        tags = evidence.tags_of(source)
        if tags.chance("change") < (_CHANGED if is_short else _SURE):
            continue
        ended, (topic, chance) = tags.terms("ended", _SURE, source.text), tags.topic()
        if not is_short:  # In a long turn, only a plain ending of the value counts.
            ends_it = bool(value & ended)
        elif is_named or (ended and ended.isdisjoint(first.terms)):
            ends_it = is_named
        else:
            # "I moved to Ghent" says what it is about, so it ends only a value that may be on that topic.
            ends_it = told().chance(topic) >= (_MAYBE if follows else _SURE) if chance >= _SURE else follows
        if ends_it:
            yield source
