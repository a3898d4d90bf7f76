"""The built-in extractor, which reads a turn clause by clause and collects what it states."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from memkit_core.extraction.notes import notes
from memkit_core.facts.places import is_place
from memkit_core.facts.vocabulary import (
    KNOWN,
    MANY,
    RELATIVES,
    attributes_in,
    canonical,
    value_after_no,
    value_key,
)
from memkit_core.language.cues import CLAUSES
from memkit_core.records.facts import DENIALS, TENTATIVE, Kind
from memkit_core.text.clauses import Clause
from memkit_core.text.parser import Parser, Slots, parsers_for
from memkit_core.text.spans import Span

#: A clause that is longer than this is taken for prose, and is not parsed.
_LONGEST_CLAUSE = 400
_MOST_IN_A_TURN = 200
_TYPO_SIMILARITY = 0.6
#: A correction can apply to only this many of the latest statements.
_CORRECTABLE = 10
_MASKED = "•"
#: The rules give these attributes, which hold several values and are not in the vocabulary.
_ALSO_MANY = {"runs"}
#: This attribute holds the relatives who have not been named.
_FAMILY = "family"
_PREFERENCES = {"likes", "avoids"}
#: So many people have these roles that two mentions without a name may be of different people.
_VAGUE_ROLES = {"friend", "classmate", "neighbour"}
_NOT_FAMILY = {*_VAGUE_ROLES, "colleague", "boss", "roommate", "direct report", "dog", "cat"}


@dataclass(frozen=True, slots=True)
class FactStatement:
    """A value that a span of a turn gives to one attribute of one subject."""

    subject: str
    attribute: str
    #: In an ending, None stands for whatever the current value is.
    value: Any
    span: Span
    kind: Kind = "statement"
    replaces: Any = None
    context: str = ""
    many: bool = False
    also: bool = False
    labels: tuple[str, ...] = ()


class PreviousTurn(NamedTuple):
    """A turn that the next one may correct."""

    statements: Sequence[FactStatement] = ()
    clauses: Sequence[Clause] = ()
    #: This is true if the assistant has spoken since that turn.
    answered: bool = False


def statements(
    text: str,
    clauses: Sequence[Clause],
    speaker: str,
    question: str = "",
    previous_turn: Callable[[], PreviousTurn] = PreviousTurn,
    topic: str = "",
) -> list[FactStatement]:
    """Return what the clauses of a text state.

    `question` is what the assistant has just asked. `previous_turn` gives the speaker's
    last turn, which "sorry, I meant Bruges" refers to. `topic` is what the tagger sees the text is about.
    """
    reader = _ClauseReader(speaker, parsers_for(text), question, previous_turn)
    reader.topic = topic or ("name" if CLAUSES.GREETING.match(text[:40].lower()) else "")
    for clause in clauses:
        reader.read(clause)
    found = reader.found or (reader.answer(clauses) if question else [])
    found = found or reader.objection(text, clauses)
    named = {statement.attribute for statement in found}
    found = [s for s in found if s.attribute != _FAMILY or canonical(s.value) not in named]
    noted = notes(text, clauses, {statement.span[0] for statement in found})
    found += [FactStatement(speaker, "note", note, span) for note, span in noted]
    return list(filter(_is_storable, found))[:_MOST_IN_A_TURN]


def _is_storable(statement: FactStatement) -> bool:
    """Return whether a statement is free of secrets, and is about someone who can be identified."""
    is_secret = _MASKED in f"{statement.value}{statement.context}"
    return not is_secret and statement.subject.partition("'s ")[2] not in _VAGUE_ROLES


class _PreviousClause(NamedTuple):
    """The information that a clause takes from the one before it."""

    #: A clause with no subject is about `subject`, and "he" or "she" refers to `third_person`.
    subject: str
    third_person: str
    understood: bool
    #: This is true if the clause is joined to one about someone else, who could not be identified.
    hides_subject: bool


class _ClauseReader:
    """A reader of one turn's clauses, which carries the subject and context from each to the next."""

    def __init__(
        self,
        speaker: str,
        parsers: Sequence[Parser],
        question: str,
        previous_turn: Callable[[], PreviousTurn],
    ) -> None:
        self.found: list[FactStatement] = []
        self.topic = ""
        self._speaker, self._parsers, self._previous_turn = speaker, parsers, previous_turn
        self._question = question
        self._sentence = -1
        self._subject = self._third_person = ""
        self._context = ""
        self._correcting = self._understood = self._sentence_has_text = self._about_another = False

    def read(self, clause: Clause) -> None:
        if clause.sentence != self._sentence:
            self._sentence, self._subject, self._context = clause.sentence, "", ""
            # "Sorry, typo." applies to the next sentence only.
            self._correcting &= not self._sentence_has_text
            self._sentence_has_text = self._about_another = False
        self._correcting |= clause.corrects
        if not clause.text:
            return
        hides_subject = clause.joined and self._about_another and not self._subject
        self._about_another = hides_subject or any(p.someone_else.search(clause.text) for p in self._parsers)
        self._sentence_has_text = True
        # "I have a cat, called Mimi" goes on about the cat, and "I have a cat and live here" doesn't.
        continues = self._understood and not clause.joined
        implied = (self._third_person or self._subject) if continues else self._subject * clause.joined
        previous = _PreviousClause(
            implied if self._subject else "", self._third_person, self._understood, hides_subject
        )
        self._subject, self._third_person, self._understood = "", "", False
        if clause.stance != "statement" or len(clause.text) > _LONGEST_CLAUSE:
            return
        for parser in self._parsers:
            text = parser.plain(clause.text.replace("’", "'"))
            if parser.no_longer.search(text):
                self.found += self._endings(parser, clause)
                return
            found = self._statements(parser, text, clause, previous)
            found = found or self._corrections(parser, text, clause)
            if found:
                self.found += found
                self._correcting, self._context = False, ""
                return

    def answer(self, clauses: Sequence[Clause]) -> list[FactStatement]:
        """Return what a bare value states as an answer to the assistant's question."""
        said = [clause for clause in clauses if clause.stance != "small talk"]
        if len(said) == 1 and said[0].stance == "statement" and len(said[0].text) <= _LONGEST_CLAUSE:
            for parser in self._parsers:
                bare = parser.bare.search(parser.plain(said[0].text))
                if bare and (slots := parser.answer(self._question, bare["value"])):
                    return list(self._from_slots(self._speaker, slots, said[0], "statement"))
        return []

    def objection(self, text: str, clauses: Sequence[Clause]) -> list[FactStatement]:
        """Return the correction that a bare "no, Bruges" makes, if the last value was of the same sort."""
        key = value_after_no(text) if len(text) <= _LONGEST_CLAUSE else ""
        if not key or not clauses or clauses[-1].stance != "statement":
            return []
        last, earlier = clauses[-1], self._previous_turn()
        value = last.text[-len(key) :]
        said = [clause.start for clause in earlier.clauses if clause.stance != "small talk"]
        for wrong in reversed(earlier.statements):
            if value_key(value) == key and wrong.span[0] in said[-1:] and self._can_replace(value, wrong):
                span = last.start, last.end
                return [replace(wrong, value=value, span=span, kind="correction", replaces=wrong.value)]
        return []

    def _can_replace(self, value: str, wrong: FactStatement) -> bool:
        old, new = value_key(wrong.value), value_key(value)
        if wrong.kind in DENIALS or wrong.attribute == "note" or old == new:
            return False
        if self._question and not (
            old in self._question.lower() and wrong.attribute in attributes_in(self._question)
        ):
            return False
        if is_place(old) and is_place(new):
            return True
        if not any(parser.value(value, whole=True) for parser in self._parsers):
            return False
        is_name = wrong.value[0].isupper() and value[0].isupper()
        alike = (is_name or (old.isdigit() and new.isdigit())) and not self._previous_turn().answered
        return alike or _similarity(old, new) > _TYPO_SIMILARITY + 0.1

    def _statements(
        self, parser: Parser, text: str, clause: Clause, previous: _PreviousClause
    ) -> list[FactStatement]:
        """Return what a clause with a subject and a predicate states."""
        if setting := parser.context.search(text):
            self._context, text = setting["context"], text[setting.end() :]
        who, predicate = parser.subject(text)
        subject, found = self._subject_of(parser, who, text, clause, previous)
        if not subject:
            return []
        old = parser.instead_of.search(predicate)
        predicate = predicate[: old.start()] if old else predicate
        kind, slots = parser.predicate(predicate)
        may_name = not slots and bool(who) and "stranger" not in who and "called" not in who
        if may_name:
            expects_name = "speaker" not in who or self._correcting or bool(old)
            kind, slots = "statement", parser.on_topic(predicate, "name" if expects_name else self.topic)
        if not self._is_credible(who, slots, previous):
            return found
        if self._correcting or old:
            kind = "retraction" if kind == "ending" else "correction"
        self._subject, self._understood = subject, bool(slots) or not predicate
        if subject != self._speaker and (self._understood or "relative" in who):
            self._third_person = subject
        for statement in self._from_slots(subject, slots, clause, kind):
            if may_name and kind == "statement" and statement.attribute == "name":
                statement = replace(statement, labels=(TENTATIVE,))  # "I'm Dana" replaces no name.
            elif statement.attribute in ("job", "employer") and kind == "statement":
                statement = replace(statement, also=CLAUSES.ALSO.is_in(clause.lower))
            found.append(self._with_old_value(statement, old["old"] if old else None))
        return found

    def _subject_of(
        self, parser: Parser, who: dict[str, str], text: str, clause: Clause, previous: _PreviousClause
    ) -> tuple[str, list[FactStatement]]:
        """Return who the clause is about, or "" if unsure, and any statement that names a relative."""
        if "relative" in who:
            return self._relative(self._speaker, who["relative"], who.get("called", ""), clause)
        if who:
            return self._speaker if "speaker" in who else who.get("stranger", previous.third_person), []
        return previous.subject or (self._speaker if parser.subjectless.search(text) else ""), []

    def _is_credible(self, who: dict[str, str], slots: Slots, previous: _PreviousClause) -> bool:
        if "name" in slots and ("stranger" in who or (not who and previous.subject == self._speaker)):
            return False  # "I live in a village, called Doel" does not name the speaker.
        if previous.hides_subject and not who:
            # The speaker did not move in "Tom quit and moved to Rome". An allergy is too costly to lose.
            return "allergy" in slots
        if "stranger" in who:  # "Python's syntax is simple" is about no one.
            return all(canonical(name) in KNOWN for name in slots.get("attribute", ()))
        # In "I try to rest and avoid stress", "avoid" belongs to "try".
        return (
            bool(who) or not previous.subject or previous.understood or not _PREFERENCES.intersection(slots)
        )

    def _relative(self, owner: str, role: str, name: str, clause: Clause) -> tuple[str, list[FactStatement]]:
        """Return who the relative is, and the statement that names them, if they are named."""
        role = canonical(role)
        named = [FactStatement(owner, role, name, (clause.start, clause.end), many=True)] if name else []
        return name or f"{owner}'s {role}", named

    def _from_slots(self, subject: str, slots: Slots, clause: Clause, kind: Kind) -> Iterator[FactStatement]:
        """Yield a statement for each value that the parser found in a clause."""
        span = clause.start, clause.end
        context = slots.pop("context", [self._context])[0]
        owner, _, role = subject.rpartition("'s ")
        if "relative" in slots:
            for name in slots.get("called", [""]):
                self._third_person, named = self._relative(subject, slots["relative"][0], name, clause)
                yield from (replace(statement, kind=kind) for statement in named)
                if not name and canonical(slots["relative"][0]) not in _NOT_FAMILY:
                    yield FactStatement(subject, _FAMILY, slots["relative"][0], span, kind, many=True)
        elif slots.get("name") == [subject]:
            return
        elif role and owner and "name" in slots:
            self._subject = self._third_person = slots["name"][0]
            yield FactStatement(owner, role, slots["name"][0], span, kind, many=True)
        else:
            if "attribute" in slots:
                slots = {slots["attribute"][0]: slots["value"]}
            for name, values in slots.items():
                attribute = canonical(name)
                where = context if attribute == "likes" or attribute not in KNOWN else ""
                if not values and kind not in DENIALS:  # "I'm retired" leaves no employer.
                    yield FactStatement(subject, attribute, None, span, "ending")
                elif not values and len(slots) == 1:
                    yield FactStatement(subject, attribute, None, span, kind)
                for value in values:
                    if attribute == "owns" and canonical(value) in RELATIVES:
                        self._third_person = f"{subject}'s {canonical(value)}"
                    yield FactStatement(
                        subject, attribute, value, span, kind, None, where, attribute in _ALSO_MANY
                    )

    def _with_old_value(self, statement: FactStatement, old: str | None) -> FactStatement:
        """Fill in the value that a correction replaces, so that it does not void an older, true value."""
        if statement.kind != "correction":
            return statement
        slot = statement.subject, statement.attribute
        earlier = [s.value for s in reversed(self._recent_statements()) if (s.subject, s.attribute) == slot]
        if old := old or max(earlier, key=lambda value: _similarity(value, statement.value), default=None):
            return replace(statement, replaces=old)
        # A correction with no earlier value makes sense only for an attribute that holds one value.
        is_many = statement.many or statement.attribute in MANY
        return replace(statement, kind="statement") if is_many else statement

    def _endings(self, parser: Parser, clause: Clause) -> list[FactStatement]:
        """Return the ending that "not any more" gives to the last statement or the assistant's question."""
        if self.found:
            return [replace(self.found[-1], span=(clause.start, clause.end), kind="ending")]
        still = parser.still.search(self._question)
        slots = parser.predicate(still["predicate"])[1] if still else {}
        return list(self._from_slots(self._speaker, slots, clause, "ending"))

    def _corrections(self, parser: Parser, text: str, clause: Clause) -> list[FactStatement]:
        """Return an earlier statement again, corrected to the bare value that this clause gives."""
        bare = parser.bare.search(text)
        old = bare and (bare["old"] or bare["wrong"])
        if not bare or not (old or self._correcting):
            return []
        earlier = [s for s in reversed(self._recent_statements()) if s.value and s.attribute != "note"]
        if old:  # "Not Ghent, Bruges" needs no apology to be a correction.
            earlier = [s for s in earlier if value_key(s.value) == value_key(old)]
            self._correcting |= bool(earlier)
        if not earlier or not (value := parser.value(bare["value"], plain=True)):
            return []
        wrong = max(earlier, key=lambda s: _similarity(s.value, value))
        if _similarity(wrong.value, value) < _TYPO_SIMILARITY:
            wrong = earlier[0]
            # After "I like jazz. Is the gig on Friday?", "I meant Saturday" is about the question.
            since = [c for c in self._previous_turn().clauses if c.start >= wrong.span[1] and not self.found]
            moved_on = not old and any(c.stance != "small talk" for c in since)
            if moved_on or _has_digits(wrong.value) != _has_digits(value):
                return []
        span = clause.start, clause.end
        return [replace(wrong, value=value, span=span, kind="correction", replaces=wrong.value)]

    def _recent_statements(self) -> Sequence[FactStatement]:
        return self.found[-_CORRECTABLE:] or self._previous_turn().statements[-_CORRECTABLE:]


def _similarity(one: Any, other: Any) -> float:
    return SequenceMatcher(None, value_key(one), value_key(other)).ratio()


def _has_digits(value: str) -> bool:
    return any(map(str.isdigit, value))
