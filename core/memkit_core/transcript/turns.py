"""A view's turns, which it files once for all the parts that read them."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter
from typing import TypeVar

from memkit_core.records import Record
from memkit_core.records.turns import Turn

R = TypeVar("R", bound=Record)

position = attrgetter("position")


class Turns:
    """In the log's order. Its lists only grow, so they may be read after the view is released."""

    def __init__(self, turns: Sequence[Turn] = ()) -> None:
        self.all: list[Turn] = []
        self.sessions: dict[str, list[Turn]] = defaultdict(list)
        self.extend(turns)

    def extend(self, turns: Sequence[Turn]) -> None:
        for session, run in groupby(turns, attrgetter("session")):
            self.sessions[session] += run
        self.all += turns

    def among(self, session: str, others: Sequence[Record], after: int) -> list[Record]:
        """A session's turns and some other records together, from past a position."""
        return sorted([*since(self.sessions.get(session, ()), after), *since(others, after)], key=position)


class OnTurns:
    """A part that is made with its view's turns."""

    def __init__(self, turns: Turns) -> None:
        self._turns = turns


def since(records: Sequence[R], after: int) -> Sequence[R]:
    return records[bisect_right(records, after, key=position) :]
