"""The built-in extractor: follows a turn from clause to clause and collects what it states."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from typing import Any

from memkit_core.extraction.clauses import Clause
from memkit_core.extraction.grammar import Grammar, Slots, grammar
from memkit_core.extraction.patterns import cues_for
from memkit_core.facts.vocabulary import KNOWN, MANY, canonical, value_key
from memkit_core.records.facts import Kind

#: A longer clause is prose, and a longer note is a document.
_LONGEST_CLAUSE, _LONGEST_NOTE = 400, 1000
_TYPO_LIKENESS = 0.6
_BLANK = "•"
#: Attributes of the rules that the vocabulary doesn't know, and that hold several values.
_SEVERAL = {"avoids", "runs"}


@dataclass(frozen=True, slots=True)
class Statement:
    subject: str
    attribute: str
    #: None in an ending stands for whatever the value is.
    value: Any
    span: tuple[int, int]
    kind: Kind = "statement"
    replaces: Any = None
    context: str = ""
    many: bool = False


def statements(
    text: str,
    clauses: Sequence[Clause],
    speaker: str,
    question: str = "",
    said_before: Sequence[Statement] = (),
) -> list[Statement]:
    """What the clauses of a text state.

    `question` is what the assistant has just asked. `said_before` holds the statements of the speaker's
    last turn, which "sorry, I meant Bruges" refers to.
    """
    reader = _Reader(speaker, [grammar(name) for name in cues_for(text).languages], said_before)
    for clause in clauses:
        reader.read(clause)
    found = reader.found or (reader.answer(question, clauses) if question else [])
    found += _notes(text, clauses, speaker, found)
    return [s for s in found if _BLANK not in f"{s.subject}{s.attribute}{s.value}{s.context}"]


class _Reader:
    def __init__(self, speaker: str, grammars: Sequence[Grammar], said_before: Sequence[Statement]) -> None:
        self.found: list[Statement] = []
        self._speaker, self._grammars, self._said_before = speaker, grammars, said_before
        self._sentence = -1
        #: Who a clause with no subject is about, and who "she" is.
        self._subject = self._other = ""
        self._context = ""
        self._correcting = False

    def read(self, clause: Clause) -> None:
        if clause.sentence != self._sentence:
            self._sentence, self._subject, self._context = clause.sentence, "", ""
        self._correcting |= clause.corrects
        if not clause.text:
            return
        subject, other, self._subject, self._other = self._subject, self._other, "", ""
        if clause.stance != "statement" or len(clause.text) > _LONGEST_CLAUSE:
            return
        for language in self._grammars:
            text = language.plain(clause.text.replace("’", "'"))
            found = self._stated(language, text, clause, subject, other)
            if found or (self._correcting and (found := self._corrected(language, text, clause))):
                self.found += found
                self._correcting, self._context = False, ""
                return

    def answer(self, question: str, clauses: Sequence[Clause]) -> list[Statement]:
        said = [clause for clause in clauses if clause.stance != "small talk"]
        if len(said) == 1 and said[0].stance == "statement" and len(said[0].text) <= _LONGEST_CLAUSE:
            for language in self._grammars:
                bare = language.pattern(language.tables.BARE).match(language.plain(said[0].text))
                if bare and (slots := language.answer(question, bare["value"])):
                    return list(self._filled(self._speaker, slots, said[0], "statement"))
        return []

    def _stated(
        self, language: Grammar, text: str, clause: Clause, before: str, other: str
    ) -> list[Statement]:
        tables = language.tables
        if setting := language.pattern(tables.CONTEXT).match(text):
            self._context, text = setting["context"], text[setting.end() :]
        who, predicate = language.subject(text)
        found = []
        if "relative" in who:
            subject, found = self._relative(self._speaker, who["relative"], who.get("called"), clause)
            if not found and canonical(who["relative"]) in tables.VAGUE_RELATIVES:
                self._other = subject = ""
        elif who:
            subject = self._speaker if "speaker" in who else who.get("stranger", other)
        else:
            subject = before or (self._speaker if language.pattern(tables.SUBJECTLESS).match(text) else "")
        if not subject:
            return []
        old = language.pattern(tables.INSTEAD_OF).search(predicate)
        naming = bool(who) and "stranger" not in who and "called" not in who
        kind, slots = language.predicate(
            predicate[: old.start()] if old and old.start() > 4 else predicate, naming=naming
        )
        if "stranger" in who and any(canonical(name) not in KNOWN for name in slots.get("attribute", ())):
            return []  # "Python's syntax is simple" is about no one.
        if self._correcting or (old and old.start() > 4 and kind == "statement"):
            kind = "retraction" if kind == "ending" else "correction"
        if slots or not predicate or "speaker" in who:
            self._subject = subject
            if subject != self._speaker:
                self._other = subject
        filled = self._filled(subject, slots, clause, kind)
        return found + [self._replacing(statement, old and old["old"]) for statement in filled]

    def _relative(
        self, owner: str, role: str, name: str | None, clause: Clause
    ) -> tuple[str, list[Statement]]:
        """Who the relative is, and the statement that names them, if they are named."""
        role = canonical(role)
        named = [Statement(owner, role, name, (clause.start, clause.end), many=True)] if name else []
        return name or f"{owner}'s {role}", named

    def _filled(self, subject: str, slots: Slots, clause: Clause, kind: Kind) -> Iterator[Statement]:
        span = clause.start, clause.end
        context = slots.pop("context", [self._context])[0]
        owner, _, role = subject.rpartition("'s ")
        if "relative" in slots:
            name = slots.get("called", [None])[0]
            self._other, named = self._relative(subject, slots["relative"][0], name, clause)
            yield from (replace(statement, kind=kind) for statement in named)
        elif role and owner and "name" in slots:
            self._subject = self._other = slots["name"][0]
            yield Statement(owner, role, slots["name"][0], span, kind, many=True)
        else:
            if "attribute" in slots:
                slots = {slots["attribute"][0]: slots["value"]}
            for name, values in slots.items():
                attribute = canonical(name)
                where = context if attribute == "likes" or attribute not in KNOWN else ""
                for value in values or [None]:
                    yield Statement(subject, attribute, value, span, kind, None, where, attribute in _SEVERAL)

    def _replacing(self, statement: Statement, old: str | None) -> Statement:
        """A correction names what it corrects, lest it void an older value that was true."""
        if statement.kind != "correction":
            return statement
        slot = statement.subject, statement.attribute
        earlier = [s.value for s in self.found or self._said_before if (s.subject, s.attribute) == slot]
        if old or earlier:
            return replace(
                statement, replaces=old or max(earlier[::-1], key=lambda e: _likeness(e, statement.value))
            )
        # With nothing to point at, it could only mean the one value of an attribute that has one.
        return (
            replace(statement, kind="statement")
            if statement.many or statement.attribute in MANY
            else statement
        )

    def _corrected(self, language: Grammar, text: str, clause: Clause) -> list[Statement]:
        """The earlier statement again, with the bare value that this clause gives."""
        bare = language.pattern(language.tables.BARE).match(text)
        earlier = [s for s in self.found or self._said_before if s.value and s.attribute != "note"]
        if not bare or not earlier:
            return []
        old = bare["old"] or bare.groupdict().get("wrong")
        for shape in ("EMAIL", "PHONE", "VALUE"):
            for value in language.values(shape, bare["value"]):
                wrong = max(earlier[::-1], key=lambda s: _likeness(s.value, old or value))
                if _likeness(wrong.value, old or value) < _TYPO_LIKENESS:
                    wrong = earlier[-1]
                    if old or _has_digits(wrong.value) != _has_digits(value):
                        return []
                span = clause.start, clause.end
                return [replace(wrong, value=value, span=span, kind="correction", replaces=wrong.value)]
        return []


def _notes(text: str, clauses: Sequence[Clause], speaker: str, found: Sequence[Statement]) -> list[Statement]:
    """What the speaker asked to have remembered, in their words, where no rule has understood it."""
    understood = {statement.span[0] for statement in found}
    notes = []
    for n, clause in enumerate(clauses):
        if not clause.remember or clause.stance in ("question", "role-play", "withdrawal"):
            continue
        if not clause.text:  # "Remember this." is about what follows it, or else what came before.
            nearby = [c for c in (*clauses[n + 1 : n + 2], *clauses[max(n - 1, 0) : n]) if c.text]
            if not nearby or nearby[0].remember or nearby[0].stance not in ("statement", "plan"):
                continue
            clause = nearby[0]
        if clause.start not in understood and len(clause.text) <= _LONGEST_NOTE:
            notes.append(Statement(speaker, "note", clause.text, (clause.start, clause.end)))
    return notes


def _likeness(one: Any, other: Any) -> float:
    return SequenceMatcher(None, value_key(one), value_key(other)).ratio()


def _has_digits(value: str) -> bool:
    return any(map(str.isdigit, value))
