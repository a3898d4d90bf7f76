"""What it takes to show a turn and never changes, worked out once."""

from collections.abc import Sequence
from zoneinfo import ZoneInfo

from memkit_core.lazy import lazy
from memkit_core.recall.excerpt import Excerpts
from memkit_core.records import Record
from memkit_core.records.turns import Turn
from memkit_core.text.dates import DateMention, find_dates
from memkit_core.text.indexable import indexable

_MOST_HELD = 5000
_READING_BYTES = 500


class Reading:
    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self.text = indexable(turn)
        self.excerpts = Excerpts(self.text)

    @lazy
    def dates(self) -> list[DateMention]:
        return self.dates_in(self.text)

    def dates_in(self, text: str) -> list[DateMention]:
        """The dates in a form of its text that count from the day it was said."""
        if self._turn.role not in ("user", "assistant"):
            return []  # A document's "yesterday" need not count from the day that it was fetched.
        now = self._turn.at.astimezone(ZoneInfo(self._turn.zone))
        return [found for found in find_dates(text, now) if found.relative]


class Readings:
    """A view's part, so that it goes when anything is deleted. It fills as turns are shown."""

    def __init__(self) -> None:
        self._held: dict[str, Reading] = {}
        self.nbytes = 0

    def extend(self, records: Sequence[Record], /) -> None: ...

    def of(self, turn: Turn) -> Reading:
        if (reading := self._held.get(turn.id)) is None:
            if len(self._held) >= _MOST_HELD:
                self._held.clear()
                self.nbytes = 0
            reading = self._held[turn.id] = Reading(turn)
            self.nbytes += _READING_BYTES + len(reading.text)
        return reading
