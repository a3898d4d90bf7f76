"""What it takes to show a turn and never changes, worked out once."""

from collections.abc import Sequence
from zoneinfo import ZoneInfo

from memkit_core.lazy import lazy
from memkit_core.recall.analysis import OPENING
from memkit_core.recall.excerpt import Excerpts
from memkit_core.recall.index import Index
from memkit_core.records import Record
from memkit_core.records.turns import Turn
from memkit_core.text.dates import DateMention, find_dates
from memkit_core.text.indexable import indexable

_MOST_HELD = 5000
_READING_BYTES = 500


class Reading:
    def __init__(self, turn: Turn, index: Index) -> None:
        self._turn, self._index = turn, index
        self.text = indexable(turn)
        self.excerpts = Excerpts(self.text)

    def dates_in(self, text: str) -> list[DateMention]:
        """The dates in a form of its text that count from the day it was said."""
        if self._turn.role not in ("user", "assistant"):
            return []  # A document's "yesterday" need not count from the day that it was fetched.
        if text == self.text:
            return self._dates
        return self._found_in(text)

    @lazy
    def _dates(self) -> list[DateMention]:
        indexed = len(self.text) <= OPENING and self._turn.id in self._index.row_of
        return self._index.relative_dates(self._turn) if indexed else self._found_in(self.text)

    def _found_in(self, text: str) -> list[DateMention]:
        now = self._turn.at.astimezone(ZoneInfo(self._turn.zone))
        return [found for found in find_dates(text, now) if found.relative]


class Readings:
    """A view's part, so that it goes when anything is deleted. It fills as turns are shown."""

    kinds = ()

    def __init__(self) -> None:
        self._held: dict[str, Reading] = {}
        self.nbytes = 0

    def extend(self, records: Sequence[Record], /) -> None: ...

    def of(self, turn: Turn, index: Index) -> Reading:
        if (reading := self._held.get(turn.id)) is None:
            if len(self._held) >= _MOST_HELD:
                self._held.clear()
                self.nbytes = 0
            reading = self._held[turn.id] = Reading(turn, index)
            self.nbytes += _READING_BYTES + len(reading.text)
        return reading
