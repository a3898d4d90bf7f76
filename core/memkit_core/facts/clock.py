"""Keeps what was said in the log's order, even if the clock that timed it stepped back."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from msgspec.structs import replace

from memkit_core.records import Record
from memkit_core.records.base import UNSTAMPED
from memkit_core.records.facts import Evidence
from memkit_core.records.turns import Turn

#: A turn that was stored this soon after its time took that time from the clock.
_AT_ONCE = timedelta(seconds=5)


class Clock:
    """A view's part."""

    kinds = Turn, Evidence

    def __init__(self) -> None:
        #: The latest time that any writer's clock has given.
        self.latest = UNSTAMPED
        #: For each turn that was stored while a clock was behind that, what it was.
        self._behind: dict[str, datetime] = {}

    @property
    def nbytes(self) -> int:
        return 100 * len(self._behind)

    def extend(self, records: Sequence[Record], /) -> None:
        for record in records:
            if isinstance(record, Evidence):
                timed = not (record.dated or record.parents or record.final)
            else:
                timed = abs(record.recorded - record.at) <= _AT_ONCE
                if timed and record.recorded < self.latest:
                    self._behind[record.id] = self.latest
            if timed and record.at > self.latest:
                self.latest = record.at

    def in_order(self, record: Record) -> Record:
        """Evidence of such a turn is no earlier than what came before the turn, unless it is old news."""
        if isinstance(record, Evidence) and record.parents[0] in self._behind and record.at != record.since:
            return not_before(record, self._behind[record.parents[0]])
        return record


def not_before(item: Evidence, moment: datetime) -> Evidence:
    # Evidence that is dated well after it was recorded would be taken for something yet to happen.
    return replace(item, at=moment, recorded=moment) if item.at < moment else item
