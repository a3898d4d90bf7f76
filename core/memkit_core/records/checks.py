"""The stored form of the checks of answers that reads share."""

from msgspec import Struct

from memkit_core.records.turns import Spans


class CheckNote(Struct):
    """The note that is saved with one segment. It holds only numbers, so the store's own key seals it."""

    #: This is a digest of what the checks depended on, and a note with another one is ignored.
    basis: str
    #: These are the refused spans of each answer that was checked, by its position in the log.
    refused: dict[int, Spans] = {}
