"""The sentences of a turn as the learned tagger reads them, and the notes that are kept from those."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from memkit_core.extraction.gate import sentences_for_tagger
from memkit_core.extraction.history import AnalysedTurn
from memkit_core.extraction.statements import FactStatement, statements
from memkit_core.facts.places import is_place
from memkit_core.facts.vocabulary import RELATIVES, SAFETY, as_text
from memkit_core.language import LANGUAGES
from memkit_core.records.facts import DENIALS, PICKED
from memkit_core.records.turns import Spans
from memkit_core.text.spans import Span, overlaps
from memkit_core.text.tags import LABELS, Label, Role, Tags
from memkit_core.text.terms import keywords

Tagger = Callable[[str], Tags]

#: The tagger reads this many characters at once, and so many such windows at each end of a long turn.
_WINDOW, _WINDOWS_AT_EACH_END = 400, 3
#: A sentence is kept if one of its tokens is this likely to be a value that holds. The tagger is bolder in
#: Chinese. In a question or a request, a name is usually there only for the task, so it must be `_SURE`.
_WORTH_KEEPING, _WORTH_KEEPING_IN_CHINESE, _LABELLED = 0.33, 0.55, 0.5
_WORTH_KEEPING_IN_LONG_TURN = 0.7
#: Under the first of these chances the tagger overrules the rules. From the others on, it is relied upon.
_PLAUSIBLE, _SURE, _CERTAIN = 0.3, 0.9, 0.98
#: Programs have children too, as in "my child Component does not render".
_ONLY_PEOPLE = RELATIVES - {"child"}
_SHORT_TURN = 160
_ALWAYS_SHOWN: tuple[Label, ...] = ("safety", "instruction")
_LIKELY_TOGETHER = 0.4
_REPLACING: dict[str, Label] = {"home": "home", "employer": "work"}


class TaggedSentence(NamedTuple):
    text: str
    #: This is its place in the turn.
    span: Span
    #: The spans of the tags are places in the turn too.
    tags: Tags

    def chance(self, column: Role | Label, within: Span | None = None) -> float:
        return self.tags.chance(column, within or self.span)

    def phrases(self, role: Role, least: float) -> Iterator[str]:
        """Yield each run of tokens that have a role with at least this chance."""
        start = self.span[0]
        return (self.text[a - start : b - start] for a, b in self.tags.runs(role, least, self.span))


def tagged_sentences(analysed: AnalysedTurn, withdrawn: Spans, tag: Tagger) -> list[TaggedSentence]:
    """Return the speaker's own sentences, each read together with those around it."""
    windows: list[list[Span]] = []
    for span in analysed.parsed.sentences:
        if windows and span[1] - windows[-1][0][0] <= _WINDOW:
            windows[-1].append(span)
        else:
            windows.append([span])
    del windows[_WINDOWS_AT_EACH_END:-_WINDOWS_AT_EACH_END]
    found, passed = [], sentences_for_tagger(analysed, withdrawn, [s for window in windows for s in window])
    for window in windows:
        if own := [span for span in window if span in passed]:
            start, end = window[0][0], window[-1][1]
            tags = tag(analysed.text[start:end]).moved(start)
            found += [TaggedSentence(analysed.text[slice(*span)], span, tags) for span in own]
    return found


def implausible(sentences: Sequence[TaggedSentence], analysed: AnalysedTurn) -> list[Span]:
    """Return the spans where the rules see a fact and the tagger none, as in "I live in spreadsheets"."""
    # The tagger sees one turn, so it cannot judge an answer to a question, a change or a correction.
    plain = (s for s in analysed.statements if s.kind == "statement" and s.attribute != "note")
    return [
        statement.span
        for statement in (() if analysed.question else plain)
        if (around := [sentence for sentence in sentences if overlaps(statement.span, [sentence.span])])
        and all(_plausibility(statement, sentence, analysed) < _PLAUSIBLE for sentence in around)
    ]


def _plausibility(statement: FactStatement, sentence: TaggedSentence, analysed: AnalysedTurn) -> float:
    value = as_text(statement.value)
    if statement.attribute in _ONLY_PEOPLE:
        # A relative may be called anything, so only their loss counts against this, as in "my dog Rex died".
        start = analysed.text.find(value, *statement.span)
        # Other news of them, or the end of something else, explains what the tagger sees.
        if start < 0 or any(s.subject == value or s.kind in DENIALS for s in analysed.statements):
            return 1
        return 1 - sentence.chance("ended", (start, start + len(value))) * sentence.chance("change")
    chance = sentence.chance("holds") + sentence.chance("other")
    # A new home or employer replaces the old one, so one that is not written as a name must be on that topic.
    if (
        statement.subject == analysed.speaker
        and statement.attribute in _REPLACING
        and value.islower()
        and not is_place(value)
    ):
        return min(chance, sentence.chance(_REPLACING[statement.attribute]))
    return chance


def picked_from(
    sentences: Sequence[TaggedSentence], analysed: AnalysedTurn, stated: Sequence[FactStatement]
) -> list[FactStatement]:
    """Return what the tagger adds to the statements that the rules have `stated`."""
    agreed = [statement for sentence in sentences for statement in _on_topic(sentence, analysed)]
    return [*agreed, *_notes(sentences, analysed, [*stated, *agreed])]


def _on_topic(sentence: TaggedSentence, analysed: AnalysedTurn) -> list[FactStatement]:
    """Return the value in "I'm a roofer", which no list has, if the tagger is sure of it and of the topic."""
    topic, chance = sentence.tags.topic(sentence.span)
    if chance < _LABELLED:
        return []
    values = list(sentence.phrases("holds", _WORTH_KEEPING))
    clauses = [clause for clause in analysed.clauses if overlaps((clause.start, clause.end), [sentence.span])]
    found = statements(analysed.text, clauses, analysed.speaker, topic=topic)
    read = {statement.span for statement in analysed.statements}
    return [each for each in found if each.span not in read and each.value in values]


def _notes(
    sentences: Sequence[TaggedSentence], analysed: AnalysedTurn, stated: Sequence[FactStatement]
) -> list[FactStatement]:
    """Return a note for each sentence that tells something lasting which the rules have not `stated`."""
    # A label can put a note in every prompt, so more is asked of it in long turns and in talk among people.
    least = _LABELLED if len(analysed.text) <= _SHORT_TURN and not analysed.turn.name else _SURE
    telling = (sentence for sentence in sentences if _is_worth_keeping(sentence, analysed))
    kept = [(sentence, labels) for sentence in telling if (labels := _labels_if_new(sentence, stated, least))]
    spans = [sentence.span for sentence, _ in kept]
    # The rest of a short turn may show that a sentence is not meant, so it is quoted too unless that is sure.
    is_alone = len(kept) == 1 and not stated and len(sentences) == len(analysed.parsed.sentences)
    if is_alone and len(analysed.text) <= _SHORT_TURN and kept[0][0].chance("holds") < _CERTAIN:
        spans = [(sentences[0].span[0], sentences[-1].span[1])]
    return [
        FactStatement(analysed.speaker, "note", text, span, labels=labels)
        for span, (_, labels) in zip(spans, kept, strict=True)
        if "•" not in (text := analysed.text[slice(*span)].strip())
    ]


def _is_worth_keeping(sentence: TaggedSentence, analysed: AnalysedTurn) -> bool:
    start, end = sentence.span
    least = _WORTH_KEEPING if is_latin(sentence.text) else _WORTH_KEEPING_IN_CHINESE
    # Many sentences give many chances to be wrong, so more is asked of each in a long turn.
    least = max(least, _WORTH_KEEPING_IN_LONG_TURN * (len(analysed.text) > _SHORT_TURN))
    clauses = (clause for clause in analysed.clauses if start <= clause.start < end)
    stating = ((clause.start, clause.end) for clause in clauses if clause.stance == "statement")
    chance = sentence.chance("holds")
    is_marked = max(map(sentence.chance, _ALWAYS_SHOWN)) >= _SURE
    return chance >= _SURE or (
        chance >= least and (is_marked or any(sentence.chance("holds", span) >= least for span in stating))
    )


def is_latin(text: str) -> bool:
    """Tell whether a text is mostly in the Latin script."""
    return max(LANGUAGES, key=lambda language: len(re.findall(language.word, text[:1000]))).is_latin


def _labels_if_new(
    sentence: TaggedSentence, stated: Sequence[FactStatement], least: float
) -> tuple[str, ...]:
    labels = [label for label in LABELS if label != "change" and sentence.chance(label) >= least]
    # Two guesses that are each barely likely must not put a sentence in every prompt.
    if sentence.chance("holds") * max(map(sentence.chance, _ALWAYS_SHOWN)) < _LIKELY_TOGETHER:
        labels = [label for label in labels if label not in _ALWAYS_SHOWN]
    stated = [each for each in stated if overlaps(each.span, [sentence.span]) and each.kind not in DENIALS]
    understood = keywords(" ".join(f"{each.subject} {as_text(each.value)}" for each in stated))
    is_news = not all(keywords(value) & understood for value in sentence.phrases("holds", _WORTH_KEEPING))
    is_unseen_risk = "safety" in labels and not any(each.attribute in SAFETY for each in stated)
    return (PICKED, *labels) if is_news or is_unseen_risk else ()
