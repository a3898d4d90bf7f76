"""What the write gate decided, and why."""

from dataclasses import dataclass
from datetime import datetime

from memkit_core.api.scope import Scope, asynchronous
from memkit_core.extraction.gate import Signals, judge
from memkit_core.extraction.history import History, Reader
from memkit_core.extraction.withdrawals import withdrawals_around, withdrawn_spans


@dataclass(frozen=True)
class Decision:
    """Whether one turn may become facts. It stays recallable either way."""

    #: The turn's id, session and time.
    id: str
    session: str
    at: datetime
    promoted: bool
    reason: str
    signals: Signals
    #: How many pieces of evidence it has given so far.
    evidence: int
    #: Why each of the chat model's candidates that was refused was.
    refusals: tuple[str, ...]


class GateMethods(Scope):
    def decisions(self, *, all_sessions: bool = False) -> list[Decision]:
        """The gate's decision on each turn of this session, or of all that it can see, oldest first."""
        with self._audited("decisions") as event:
            with self._view() as view:
                history = view.part(History)
                turns = history.turns if all_sessions else history.sessions.get(self.session_id, [])
                turns = list(filter(self._sees, turns))
            reader = Reader(history)
            marks = [*history.marks, *withdrawals_around(turns, reader)]
            withdrawn = withdrawn_spans(filter(self._sees, marks))
            found = []
            for turn in turns:
                reading, evidence = history.readings.get(turn.id), len(history.evidence.get(turn.id, ()))
                verdict = judge(
                    reader.read(turn), withdrawn[turn.id], recalls=reading.recalls if reading else 0
                )
                promoted, reason = verdict.promoted, verdict.reason
                if turn.role == "tool" and evidence:
                    promoted, reason = True, "a mapped tool result"
                refusals = reading.refusals if reading else ()
                found.append(
                    Decision(
                        turn.id, turn.session, turn.at, promoted, reason, verdict.signals, evidence, refusals
                    )
                )
            event.figures["turns"] = len(found)
        return found

    adecisions = asynchronous(decisions)
