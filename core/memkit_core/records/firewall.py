"""What is stored about the answers that the firewall has checked."""

from typing import ClassVar

from msgspec import Struct

from memkit_core.records.base import Record
from memkit_core.records.turns import Spans


class CheckedRange(Record, kw_only=True, tag="checked"):
    """A range of log positions whose answers have been checked, and marked if they failed."""

    quiet: ClassVar[bool] = True

    #: The range has `length` positions and ends at `through`. A skipped batch leaves a gap between ranges.
    through: int
    length: int = 0


class CheckNote(Struct):
    """The note that is saved with one segment. It holds only numbers, so the store's own key seals it."""

    #: This is a digest of what the checks depended on, and a note with another one is ignored.
    basis: str
    #: These are the refused spans of each answer that was checked, by its position in the log.
    refused: dict[int, Spans] = {}
