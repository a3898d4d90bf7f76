"""The write gate, which decides which words of a turn may become memories, and how much the turn matters.

The rules read only first-hand clauses. The tagger and the chat model can judge a question or a plan for
themselves, so the gate keeps from them only the words that can never be a fact about the speaker.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from math import prod

from memkit_core.extraction.history import AnalysedTurn, visible_before
from memkit_core.facts.vocabulary import as_text, find
from memkit_core.language.cues import CLAUSES, EVENTS, GRAMMAR
from memkit_core.records.turns import Spans
from memkit_core.text.clauses import Clause, Stance, withdrawal_cue
from memkit_core.text.normalize import lowered
from memkit_core.text.spans import Span, overlaps
from memkit_core.text.terms import terms

#: Storage format 1 noted that a turn was read again once it had been recalled this often.
OFTEN_RECALLED = 3
#: Words that were said this often before are routine, such as an automatic status message.
_ROUTINE = 2
_FEWEST_TERMS = 2
_NEAR_TURNS = 8
#: The latest changes of a session's state say what its task is.
_STATE_CHANGES = 10

_NOT_OWN: tuple[Stance, ...] = "quotation", "pasted text"
_NOT_THE_USER = {"assistant": "the assistant's words", "system": "system text", "tool": "tool text"}


@dataclass(frozen=True)
class Signals:
    """The signs that a turn is worth keeping."""

    #: This is true if the speaker asked to have the turn remembered.
    requested: bool = False
    #: Novelty is 1 for words that were never said before, and falls with each repeat.
    novelty: float = 0
    #: Emotion is the strength of feeling, from 0 to 1, and valence is its direction, from -1 to 1.
    emotion: float = 0
    valence: float = 0
    #: Relevance is 1 for an answer to the assistant, or else grows with the terms shared with the state.
    relevance: float = 0
    failure: bool = False
    irreversible: bool = False
    recalls: int = 0

    @property
    def salience(self) -> float:
        """Return all the signals as one figure from 0 to 1, for ranking what to keep."""
        weighted = (
            0.9 * self.requested,
            0.2 * self.novelty,
            0.6 * self.emotion,
            0.4 * self.relevance,
            0.6 * self.failure,
            0.7 * self.irreversible,
            0.6 * min(self.recalls / OFTEN_RECALLED, 1),
        )
        return round(1 - prod(1 - weight for weight in weighted), 3)


@dataclass(frozen=True)
class GateResult:
    """The gate's decision on one turn, with its reason."""

    promoted: bool
    reason: str
    signals: Signals
    #: These clauses may become evidence.
    clauses: Sequence[Clause] = ()


def apply_gate(analysed: AnalysedTurn, withdrawn: Spans = (), *, recalls: int = 0) -> GateResult:
    """Judge a turn's first-hand clauses, leaving out its `withdrawn` spans."""
    if analysed.turn.role != "user":
        signals = Signals(failure=analysed.turn.failed, recalls=recalls)
        return GateResult(False, _NOT_THE_USER[analysed.turn.role], signals)
    remaining = [clause for clause in analysed.clauses if not is_withdrawn(clause.start, withdrawn)]
    first_hand = [clause for clause in remaining if clause.first_hand]
    signals = _signals(analysed, first_hand, recalls)
    stated = any(not is_withdrawn(statement.span[0], withdrawn) for statement in analysed.statements)
    if reason := _reason_for(analysed, first_hand, signals, stated):
        return GateResult(True, reason, signals, first_hand)
    reason = "withdrawn" if len(remaining) < len(analysed.clauses) else _reason_against(analysed, signals)
    return GateResult(False, reason, signals)


def sentences_for_tagger(analysed: AnalysedTurn, withdrawn: Spans, sentences: Sequence[Span]) -> set[Span]:
    """Return those of the sentences in which the speaker says something, all in their own words."""
    barred = [*withdrawn, *_with_stance(analysed, *_NOT_OWN, "role-play", "withdrawal")]
    spoken = [(c.start, c.end) for c in analysed.clauses if c.stance != "small talk"]
    # Among named speakers, a sentence with another's name and no "I" is said to them or of them.
    session = visible_before(analysed.turn, analysed.reader.history.sessions[analysed.turn.session])
    others = {t.name for t in islice(session, _NEAR_TURNS) if t.name and t.role != "tool"} - {
        analysed.speaker
    }
    for start, end in sentences if others else ():
        words = analysed.parsed.lower[start:end]
        if any(find(lowered(name), words) >= 0 for name in others) and not GRAMMAR.FIRST_PERSON.is_in(words):
            barred.append((start, end))
    return {span for span in sentences if overlaps(span, spoken) and not overlaps(span, barred)}


def hidden_from_model(analysed: AnalysedTurn, withdrawn: Spans) -> Spans:
    """Return the spans that were pasted, quoted or taken back."""
    return (*_with_stance(analysed, *_NOT_OWN), *withdrawn)


def is_worth_a_call(analysed: AnalysedTurn, hidden: Spans) -> bool:
    """Tell whether a turn has more for the chat model than small talk or a routine message."""
    # A bare "yes" may answer a question about the user, and a withdrawal that is only a cue has been applied.
    says_something = any(
        not withdrawal_cue(clause.lower) and (clause.stance != "small talk" or analysed.question)
        for clause in analysed.clauses
        if not is_withdrawn(clause.start, hidden)
    )
    repeats = islice(analysed.reader.history.earlier_repeats(analysed.turn), _ROUTINE)
    return says_something and (
        bool(analysed.statements or analysed.question) or len(list(repeats)) < _ROUTINE
    )


def _with_stance(analysed: AnalysedTurn, *stances: Stance) -> list[Span]:
    return [(clause.start, clause.end) for clause in analysed.clauses if clause.stance in stances]


def is_withdrawn(offset: int, withdrawn: Spans) -> bool:
    return any(start <= offset < end for start, end in withdrawn)


def _reason_for(analysed: AnalysedTurn, first_hand: Sequence[Clause], signals: Signals, stated: bool) -> str:
    """Return the first reason to let a turn pass, or "" if there is none."""
    if not first_hand and not stated:
        return ""
    claims = [clause.lower for clause in first_hand if clause.stance == "statement"]
    is_new = signals.novelty > 1 / (1 + _ROUTINE)
    reasons = {
        "asked to remember": signals.requested,
        "states a fact": stated,
        "often recalled": signals.recalls >= OFTEN_RECALLED,
        "an irreversible decision": is_new and signals.irreversible,
        "a failure": is_new and signals.failure,
        "strong feeling": is_new and signals.emotion >= 0.5,
        "bears on the task": is_new and signals.relevance >= 0.5,
        "about the speaker": any(map(GRAMMAR.FIRST_PERSON.search, claims)),
        "something new": is_new and len(terms(" ".join(claims))) >= _FEWEST_TERMS,
    }
    return next((reason for reason, holds in reasons.items() if holds), "")


def _reason_against(analysed: AnalysedTurn, signals: Signals) -> str:
    longest = max(analysed.clauses, key=lambda c: (c.stance != "small talk", c.end - c.start), default=None)
    if longest is None or longest.stance != "statement":
        return longest.stance if longest else "small talk"
    return "said before" if signals.novelty <= 1 / (1 + _ROUTINE) else "too slight"


def _signals(analysed: AnalysedTurn, first_hand: Sequence[Clause], recalls: int) -> Signals:
    turn, history = analysed.turn, analysed.reader.history
    words = lowered(" ".join(analysed.text[clause.start : clause.end + 1] for clause in first_hand))
    affirmed = " ".join(clause.lower for clause in first_hand if not CLAUSES.DENIAL.search(clause.lower))
    pleased, upset = len(EVENTS.PLEASED.findall(affirmed)), len(EVENTS.UPSET.findall(affirmed))
    feeling = (pleased + upset) and pleased + upset + len(EVENTS.EMPHASIS.findall(words))
    repeats = sum(1 for _ in islice(history.earlier_repeats(turn), 9))
    changes = islice(visible_before(turn, history.states.get(turn.session, ())), _STATE_CHANGES)
    task = " ".join(as_text(value)[:1000] for change in changes for value in change.values.values())
    shared = len(set(terms(task)).intersection(terms(words))) if task else 0
    answers = any(clause.stance == "statement" for clause in first_hand) and analysed.question
    return Signals(
        requested=any(clause.remember and clause.stance != "question" for clause in analysed.clauses),
        novelty=1 / (1 + repeats),
        emotion=round(1 - 0.6**feeling, 3),
        valence=round((pleased - upset) / (pleased + upset or 1), 3),
        relevance=1 if answers else 1 - 0.5**shared,
        failure=bool(EVENTS.FAILURE.search(words)),
        irreversible=bool(EVENTS.IRREVERSIBLE.search(affirmed)),
        recalls=recalls,
    )
