"""A view's turns, which it files once for all the parts that read them."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from operator import attrgetter
from typing import TypeVar, cast

from msgspec.structs import replace

from memkit_core.records import Record
from memkit_core.records.facts import Evidence
from memkit_core.records.turns import Mark, SecretValues, Turn
from memkit_core.text.indexable import opening
from memkit_core.turns.marks import Marks
from memkit_core.turns.secrets import LogSecrets

R = TypeVar("R", bound=Record)

position = attrgetter("position")

_SHORT_ANSWER = 400


class Turns:
    """A log's turns in order. The lists only grow, so they may be read after the view is closed."""

    def __init__(self, records: Sequence[Record] = ()) -> None:
        self.all: list[Turn] = []
        self.sessions: dict[str, list[Turn]] = defaultdict(list)
        self.secrets = LogSecrets()
        self.marks = Marks()
        #: Every record that was filed is here, of whatever kind, in the log's order.
        self.by_id: dict[str, Record] = {}
        #: The evidence that was read from each turn is here, under the turn's id.
        self.evidence: dict[str, tuple[Evidence, ...]] = {}
        self.extend(records)

    def extend(self, records: Sequence[Record]) -> None:
        """File the turns among a log's next records. Nothing else has seen these, so they may be changed."""
        by_id, sessions = self.by_id, self.sessions
        for record in records:
            by_id[record.id] = record
            if type(record) is Turn:
                session = sessions[record.session]
                if record.secrets is None:
                    record.secrets = self.secrets.held_by(record, session)
                if record.secrets:
                    prose = record.role == "assistant" and len(record.text) > _SHORT_ANSWER
                    self.secrets.learn(record.secrets, record.session, from_answer=prose)
                session.append(record)
                self.all.append(record)
            elif type(record) is Mark:
                self.marks.add(record)
            elif type(record) is SecretValues:
                self._note(record)
            else:
                if type(record) is Evidence and record.parents:
                    self.evidence[record.parents[0]] = (*self.evidence.get(record.parents[0], ()), record)
                if self.secrets.values:
                    self.secrets.remove_from(record)

    def known(self, record: R) -> R:
        """Return the filed copy of a record, which knows its secrets. A new turn has them worked out."""
        if (own := self.by_id.get(record.id)) and own.position == record.position:
            return cast(R, own)
        if isinstance(record, Turn) and record.secrets is None:
            return replace(
                record, secrets=self.secrets.held_by(record, self.sessions.get(record.session, []))
            )
        return record

    def _note(self, masking: SecretValues) -> None:
        """Mask a record's values in its turn, and any that were not yet known in the turns since."""
        known = len(self.secrets.values)
        self.secrets.learn(masking.values, masking.session)
        if isinstance(evidence := self.by_id.get(masking.parents[0]), Evidence):
            self.secrets.remove_from(evidence)
        turns = reversed(self.sessions.get(masking.session, ()))
        if source := next((turn for turn in turns if turn.id == masking.parents[0]), None):
            source.secrets = tuple(sorted({*(source.secrets or ()), *masking.values}))
            for turn in since(self.all, source.position) if len(self.secrets.values) > known else ():
                turn.secrets = tuple(
                    sorted({*(turn.secrets or ()), *self.secrets.repeated_in(opening(turn), turn)})
                )

    def among(self, session: str, others: Sequence[Record], after: int) -> list[Record]:
        """Return a session's turns and some other records together, from past a position."""
        return sorted([*since(self.sessions.get(session, ()), after), *since(others, after)], key=position)


class OnTurns:
    """The base of a view's parts that are made with the view's turns."""

    def __init__(self, turns: Turns) -> None:
        self._turns = turns


def since(records: Sequence[R], after: int) -> Sequence[R]:
    return records[bisect_right(records, after, key=position) :]


def count_before(records: Sequence[Record], place: float) -> int:
    """Return how many of these records, which are in the log's order, come before a position."""
    return bisect_left(records, place, key=position)
