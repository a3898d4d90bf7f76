"""A user's turns in the order they were said, and the analysis of each in the light of those before it."""

import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice, takewhile
from typing import TypeVar

import numpy as np

from memkit_core.extraction.statements import FactStatement, PreviousTurn, statements
from memkit_core.language import LANGUAGES
from memkit_core.language.cues import CLAUSES
from memkit_core.lazy import lazy
from memkit_core.recall.arrays import Column
from memkit_core.records import Record
from memkit_core.records.extraction import ExtractionDone
from memkit_core.records.facts import USER
from memkit_core.records.state import StateChange
from memkit_core.records.turns import Turn
from memkit_core.text.clauses import Clause, clauses
from memkit_core.text.indexable import blanked
from memkit_core.text.normalize import lowered
from memkit_core.text.parsed import parse
from memkit_core.text.sentences import is_question, last_sentence
from memkit_core.turns.index import OnTurns, Turns, count_before

R = TypeVar("R", bound=Record)

_BYTES_PER_RECORD = 200
_REPLY_ENDING = 300
_LONGEST_ANSWER = 100


class TurnHistory(OnTurns):
    """The part of a view that extraction reads. It only grows, so it is safe to read without the lock."""

    kinds = ExtractionDone, StateChange

    def __init__(self, turns: Turns) -> None:
        super().__init__(turns)
        self.turns, self.sessions = turns.all, turns.sessions
        self.known, self.marks = turns.known, turns.marks
        #: These two are keyed by the id of the turn that each record came from.
        self.model_extractions: dict[str, ExtractionDone] = {}
        self.evidence = turns.evidence
        self.states: dict[str, list[StateChange]] = defaultdict(list)
        self.nbytes = 0
        self._lock = threading.Lock()
        self._hashes = Column(np.int64)
        self._role_play_starts: dict[str, tuple[list[Turn], int]] = {}

    def earlier_repeats(self, turn: Turn) -> Iterator[Turn]:
        """Return the earlier turns in which the user said exactly the same, latest first."""
        with self._lock:
            new = self.turns[len(self._hashes.values) :]
            self._hashes.extend(np.fromiter((hash(turn.text) for turn in new), np.int64, len(new)))
        earlier = self._hashes.values[: count_before(self.turns, turn.position)]
        same_hash = (self.turns[n] for n in np.flatnonzero(earlier == hash(turn.text))[::-1])
        return (t for t in same_hash if (t.role, t.text) == ("user", turn.text) and t.domains <= turn.domains)

    def role_play_starts(self, session: str) -> list[Turn]:
        """Return the user's turns in a session that may begin a role-play."""
        found, seen = self._role_play_starts.get(session) or ([], 0)
        if new := self.sessions.get(session, [])[seen:]:
            found = found + [turn for turn in new if turn.role == "user" and _names_a_role(turn.text)]
            self._role_play_starts[session] = found, seen + len(new)
        return found

    def extend(self, records: Sequence[Record], /) -> None:
        for record in records:
            if isinstance(record, ExtractionDone):
                self.model_extractions[record.parents[0]] = record
            elif isinstance(record, StateChange):
                self.states[record.session].append(record)
        self.nbytes += len(records) * _BYTES_PER_RECORD


def _names_a_role(text: str) -> bool:
    contains = text.lower().__contains__
    return any(any(map(contains, language.clauses.ROLE_WORDS)) for language in LANGUAGES)


def visible_before(turn: Turn, records: Sequence[R]) -> Iterator[R]:
    """Return the records that the turn's speaker could see when saying it, latest first."""
    indexes = reversed(range(count_before(records, turn.position)))
    return (records[n] for n in indexes if records[n].domains <= turn.domains)


def next_turns(turn: Turn, turns: Sequence[Turn], count: int) -> Sequence[Turn]:
    start = count_before(turns, turn.position + 1)
    return turns[start : start + count]


def may_state_or_withdraw(turn: Turn) -> bool:
    """Return whether a turn could state something or take it back, whatever was said before it."""
    text, looks_back = blanked(turn), False

    def earlier() -> PreviousTurn:
        nonlocal looks_back
        looks_back = True
        return PreviousTurn()

    found = parse(text).clauses
    stances = {clause.stance for clause in found}
    may_answer = "statement" in stances and len(text) <= _LONGEST_ANSWER
    if may_answer or "withdrawal" in stances:
        return True
    return bool(statements(text, found, USER, "", earlier)) or looks_back


class TurnReader:
    """A cache that analyses each turn at most once. Make one for each piece of work, and then discard it."""

    def __init__(self, history: TurnHistory) -> None:
        self.history = history
        self._read: dict[str, AnalysedTurn] = {}

    def read(self, turn: Turn) -> "AnalysedTurn":
        if turn.id not in self._read:
            self._read[turn.id] = AnalysedTurn(self.history.known(turn), self)
        return self._read[turn.id]


class AnalysedTurn:
    """One turn without its secrets, with its clauses and statements, which are worked out on first use."""

    def __init__(self, turn: Turn, reader: TurnReader) -> None:
        self.turn, self.reader = turn, reader
        self.speaker = turn.name or USER
        self.text = blanked(turn)
        self.parsed = parse(self.text)

    @lazy
    def clauses(self) -> list[Clause]:
        if self._in_role_play():
            return clauses(self.text, self.parsed.lower, in_role=True)
        return self.parsed.clauses

    @lazy
    def statements(self) -> list[FactStatement]:
        """Return the statements that the built-in extractor finds in the turn."""
        question = self.question if len(self.text) <= _LONGEST_ANSWER else ""
        found = statements(self.text, self.clauses, self.speaker, question, lambda: self._previous_turn)
        return [statement for statement in found if not self._is_choice(statement)]

    @lazy
    def reply(self) -> str:
        """Return the end of what the assistant said just before the turn."""
        last = next(visible_before(self.turn, self.reader.history.sessions[self.turn.session]), None)
        return blanked(last)[-_REPLY_ENDING:] if last and last.role == "assistant" else ""

    @lazy
    def question(self) -> str:
        """Return the question with which the assistant ended, or "" if there was none."""
        return last_sentence(self.reply) if is_question(self.reply) else ""

    def earlier(self, *, any_session: bool = False) -> Iterator["AnalysedTurn"]:
        """Return the same speaker's earlier turns, latest first."""
        history = self.reader.history
        turns = history.turns if any_session else history.sessions[self.turn.session]
        visible = visible_before(self.turn, turns)
        return (self.reader.read(t) for t in visible if t.role == "user" and t.name == self.turn.name)

    @lazy
    def _previous_turn(self) -> PreviousTurn:
        """Return the speaker's last turn, which may itself correct the one before that."""
        last = PreviousTurn()
        for other in reversed(list(islice(self.earlier(), 3))):
            found = statements(
                other.text, other.clauses, other.speaker, other.question, partial(PreviousTurn, *last)
            )
            last = PreviousTurn(found, other.clauses)
        return last._replace(answered=bool(self.reply))

    def _is_choice(self, statement: FactStatement) -> bool:
        """Return whether a statement only picks one of the options that the assistant has offered."""
        if statement.attribute != "likes" or statement.kind != "statement":
            return False
        reply, words = lowered(self.reply), lowered(self.text[slice(*statement.span)])
        offered = lowered(statement.value) in reply and CLAUSES.OPTIONS.search(reply)
        return bool(offered) and not CLAUSES.HABITUAL.search(words)

    def _in_role_play(self) -> bool:
        """Return whether the turn is inside a role-play that an earlier turn began."""
        starts = self.reader.history.role_play_starts(self.turn.session)
        openings = map(self.reader.read, visible_before(self.turn, starts))
        if opening := next((other for other in openings if other._begins_role_play), None):
            since = takewhile(lambda other: other.turn.position > opening.turn.position, self.earlier())
            return not any(other._ends_role_play for other in since)
        return False

    @lazy
    def _begins_role_play(self) -> bool:
        return any(clause.stance == "role-play" for clause in self.parsed.clauses[-1:])

    @lazy
    def _ends_role_play(self) -> bool:
        return bool(CLAUSES.OUT_OF_ROLE.search(self.parsed.lower))
