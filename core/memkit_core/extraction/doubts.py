"""Finds the facts that a later sentence may have changed, without knowing any verb of change.

The tagger sees whether the words that name a known value tell of its end. It also sees that some part of the
speaker's life, such as their home, has changed, even where the sentence does not name the old value.
"""

from collections.abc import Sequence

from memkit_core.extraction.statements import FactStatement
from memkit_core.extraction.tagged import TaggedSentence, Tagger
from memkit_core.facts.fact import Fact
from memkit_core.facts.vocabulary import as_text, canonical
from memkit_core.language.cues import GRAMMAR
from memkit_core.records.facts import USER
from memkit_core.text.spans import overlaps
from memkit_core.text.tags import Topic
from memkit_core.text.terms import keywords

#: A fact is in doubt if its named value is this likely to have ended, or its topic to have changed.
_ENDED, _CHANGED = 0.55, 0.6
#: A sentence tells only of an end if nothing in it is this likely to hold.
_GOES_ON = 0.5
_MOST_FOR_A_SENTENCE = 3

#: These attributes may belong to each topic.
_ATTRIBUTES: dict[Topic, tuple[str, ...]] = {
    "home": ("home", "address"),
    "work": ("job", "employer"),
    "name": ("name",),
    "partner": ("partner", "wife", "husband", "girlfriend", "boyfriend"),
    "medication": ("medication",),
    "allergy": ("allergy",),
    "diet": ("diet",),
    "contact": ("phone", "email"),
    "study": ("school",),
    "vehicle": ("owns",),
    "phone": ("owns",),
    "pet": ("owns", "pet", "dog", "cat"),
}


def may_tell_of_change(sentence: TaggedSentence) -> bool:
    """Tell whether the sentence is worth comparing with what is known."""
    return max(sentence.chance("ended"), sentence.chance("change")) >= _ENDED


def words_that_may_end(sentence: TaggedSentence) -> frozenset[str]:
    """Return the terms at which the sentence may tell of the end of a value."""
    (start, end), text = sentence.span, sentence.text
    spans = [span for span in sentence.tags.spans if start <= span[0] < end]
    found = set[str]()
    for token, following in zip(spans, [*spans[1:], *spans[-1:]], strict=True):
        if sentence.chance("ended", token) * sentence.chance("change") >= _ENDED:
            word = text[token[0] - start : token[1] - start]
            # Two tokens are read together, because a Chinese term has two characters.
            found |= keywords(
                word if word.isascii() else f"{word} {text[token[0] - start : following[1] - start]}"
            )
    return frozenset(found) & keywords(text)


def changed_topic(sentence: TaggedSentence) -> Topic | None:
    """Return the part of the speaker's life that the sentence says has changed, if any."""
    topic, chance = sentence.tags.topic(sentence.span)
    return topic if sentence.chance("change") * chance >= _CHANGED else None


def may_be_on(topic: Topic, fact: Fact) -> bool:
    is_own = fact.subject == USER or fact.subject in fact.sources
    return is_own and (canonical(fact.attribute) in _ATTRIBUTES[topic] or topic in fact.labels)


def doubted_by(
    sentence: TaggedSentence, stated: Sequence[FactStatement], facts: Sequence[Fact], tag: Tagger
) -> list[Fact]:
    """Return those of the current facts, latest first, that a sentence of a turn may have changed."""
    # "Maria works at Siemens now" tells of a change in Maria's life, and not that she is no longer a sister.
    subjects = keywords(" ".join(each.subject for each in stated if overlaps(each.span, [sentence.span])))
    said, ending = keywords(sentence.text), words_that_may_end(sentence)
    named = [(fact, _value_words(fact, tag) & said) for fact in facts]
    ended = [
        fact
        for fact, words in named
        if (hit := words & ending) and (hit - subjects or _may_be_a_parting(sentence, fact))
    ]
    if ended:
        return ended[:_MOST_FOR_A_SENTENCE]
    if not (topic := changed_topic(sentence)):
        return []
    on_topic = [f for f, words in named if not words and may_be_on(topic, f) and _is_about(topic, f, tag)]
    # People have several drugs or pets, so the sentence may be about another one unless it names none.
    is_the_only_one = len(on_topic) == 1 and (topic == "pet" or sentence.chance("ended") < _ENDED)
    is_clear = is_the_only_one or topic not in ("medication", "allergy", "pet")
    return on_topic[:_MOST_FOR_A_SENTENCE] if is_clear else []


def _may_be_a_parting(sentence: TaggedSentence, fact: Fact) -> bool:
    """Tell whether news of a partner may be about the couple, as "Tom moved after our divorce" is."""
    # An opening "my" only says who the partner is.
    has_speaker = any(match.start() for match in GRAMMAR.FIRST_PERSON.finditer(sentence.text.lower()))
    return may_be_on("partner", fact) and has_speaker and sentence.chance("holds") < _GOES_ON


def _value_words(fact: Fact, tag: Tagger) -> frozenset[str]:
    """Return the terms that carry a fact's value. In a note those are the ones for which it was kept."""
    text = as_text(fact.value)
    return (fact.attribute == "note" and tag(text).terms("holds", 0.2, text)) or keywords(text)


def _is_about(topic: Topic, fact: Fact, tag: Tagger) -> bool:
    """Tell whether a belonging is the car, phone or pet that a topic needs, by the words that told of it."""
    words = fact.support[-1].quote
    return fact.attribute != "owns" or bool(words and tag(words).chance(topic) >= _CHANGED)
