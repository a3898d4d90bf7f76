"""What the index keeps of each record, worked out once and saved in blocks."""

import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from memkit_core.recall.terms import cues, fold, terms
from memkit_core.records.base import derived_id, narrowest
from memkit_core.records.recall import Block
from memkit_core.records.turns import Turn
from memkit_core.text.indexable import indexable

#: Raise it when terms, cues or dates are found differently. Blocks of another version are ignored.
VERSION = 1

SKETCH = 16
TRAITS = np.dtype(
    [
        ("at", "<f8"),
        ("day", "<i4"),  # Where the speaker was, as an ordinal.
        ("first_day", "<i4"),  # The first stretch of days that the text speaks of, or zeros.
        ("last_day", "<i4"),
        ("length", "<i4"),
        ("distinct", "<i4"),
        ("asks", "u1"),
        ("self", "u1"),
        ("listener", "u1"),
        ("preference", "u1"),
        ("sketch", "u1", SKETCH),  # MinHash: two texts agree in about the share of terms that they share.
    ]
)
TERMS = np.dtype([("hash", "<u4"), ("count", "u1")])

# The manner of a text shows in its opening.
_OPENING = 1000
_SHUFFLES = np.array([zlib.crc32(bytes([n])) | 1 for n in range(SKETCH)], np.uint32)[:, None]


def hashed(words: Iterable[str]) -> NDArray[np.uint32]:
    return np.array([zlib.crc32(word.encode(errors="replace")) for word in words], np.uint32)


def analyse(turns: Sequence[Turn]) -> Block:
    texts = [indexable(turn) for turn in turns]
    counts = [Counter(terms(text)) for text in texts]
    traits = np.array([_traits(*each) for each in zip(turns, texts, counts, strict=True)], TRAITS)
    found = np.empty(traits["distinct"].sum(), TERMS)
    found["hash"] = hashed(term for count in counts for term in count)
    found["count"] = np.minimum([n for count in counts for n in count.values()], 255)
    if (worded := traits["distinct"] > 0).any():
        starts = (traits["distinct"].cumsum() - traits["distinct"])[worded]
        traits["sketch"][worded] = (np.minimum.reduceat(found["hash"] * _SHUFFLES, starts, axis=1) % 251).T
    ids = tuple(turn.id for turn in turns)
    return Block(
        id=derived_id("block", VERSION, ids),
        at=turns[-1].at,
        session=turns[-1].session,
        domains=narrowest(turns),
        parents=ids,
        version=VERSION,
        traits=traits.tobytes(),
        terms=found.tobytes(),
    )


def _traits(turn: Turn, text: str, count: Counter[str]) -> tuple[Any, ...]:
    local = turn.at.astimezone(ZoneInfo(turn.zone))
    opening = fold(text[:_OPENING])
    dates: list[Any] = []
    days = (dates[0].first.toordinal(), dates[0].last.toordinal()) if dates else (0, 0)
    manner = [min(cues(name, opening), 255) for name in ("SELF", "LISTENER", "PREFERENCE")]
    return (
        turn.at.timestamp(),
        local.toordinal(),
        *days,
        count.total(),
        len(count),
        "?" in fold(text[-200:]),
        *manner,
        0,
    )
