"""Which turns make up a transcript, and which of a resent history's messages are already stored."""

from collections.abc import Collection, Iterable, Sequence
from difflib import SequenceMatcher
from itertools import takewhile

from memkit_core.records import Record
from memkit_core.records.turns import Arrangement, Turn


def arranged(records: Iterable[Record]) -> list[str]:
    """The ids in the transcript that one session's records spell out."""
    ids: list[str] = []
    for record in records:
        if isinstance(record, Arrangement):
            ids = list(record.turns)
        elif isinstance(record, Turn):
            ids.append(record.id)
    return ids


def continued(current: Sequence[str], window: Sequence[str], anchors: Collection[str | None]) -> list[str]:
    """The transcript up to the first of the window's anchors, and from there on the window."""
    return list(dict.fromkeys([*takewhile(lambda id_: id_ not in anchors, current), *window]))


def align(stored: Sequence[str], resent: Sequence[str]) -> dict[int, int]:
    """For each resent fingerprint that repeats a stored one, the index of that one.

    People do say "yes" twice, so a message counts as stored only where the order agrees too.
    """
    for size in range(min(len(stored), len(resent)), 0, -1):
        start = len(stored) - size
        # The usual case: the whole history, or a sliding window on it, then what is new.
        if stored[start] == resent[0] and stored[start:] == resent[:size]:
            return {n: start + n for n in range(size)}
    # Backwards, so that of two equal matches the later one wins.
    matcher = SequenceMatcher(None, stored[::-1], resent[::-1], autojunk=len(resent) > 2000)
    return {
        len(resent) - 1 - theirs - n: len(stored) - 1 - ours - n
        for ours, theirs, size in matcher.get_matching_blocks()
        for n in range(size)
    }
