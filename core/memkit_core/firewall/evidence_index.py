"""An index that finds the turns which bear on a claim, without reading the others."""

import math
import threading
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from itertools import islice

import numpy as np

from memkit_core.records import Record
from memkit_core.records.firewall import CheckedRange, CheckNote
from memkit_core.records.turns import Spans, Turn
from memkit_core.turns.index import OnTurns, Turns, count_before

_HITS_PER_SPELLING = 60
_MOST_SPELLINGS_KEPT = 20_000
_JOINED_AT_ONCE = 4096
# No text's UTF-8 holds this byte.
_END = b"\xff"


class EvidenceIndex(OnTurns):
    """The part of a view that searches its turns for evidence, and knows which answers were checked.

    The index only grows, so it can still be read after the view is released.
    """

    kinds = (CheckedRange,)

    def __init__(self, turns: Turns) -> None:
        super().__init__(turns)
        self.sessions, self.secrets, self.marks = turns.sessions, turns.secrets, turns.marks
        self.checked_through = 0
        #: This has a byte for each log position, which is 1 once the background has checked it.
        self._checked = bytearray()
        #: These are the refused spans of the answers that a read needed before the background, by position.
        self.checked_early: dict[int, Spans] = {}
        #: A segment's note is kept, because the store may not have the last write of it yet.
        self.notes: dict[int, CheckNote] = {}
        self._lock = threading.Lock()
        self._evidence_turns: list[Turn] = []
        self._turns_seen = 0
        self._text = bytearray()
        self._starts = array("q", [0])
        self._hits: dict[str, tuple[array[int], int]] = {}
        self._hit_count = 0

    @property
    def nbytes(self) -> int:
        arrays = len(self._text) + len(self._checked) + 16 * len(self._evidence_turns)
        return arrays + 4 * self._hit_count + 200 * len(self._hits)

    @property
    def evidence_turns(self) -> list[Turn]:
        """Return the turns that can be evidence, which are all but the assistant's."""
        with self._lock:
            new = self._turns.all[self._turns_seen :]
            self._evidence_turns += [turn for turn in new if turn.role != "assistant"]
            self._turns_seen += len(new)
        return self._evidence_turns

    def extend(self, records: Sequence[Record], /) -> None:
        for record in records:
            if isinstance(record, CheckedRange):
                self.checked_through = max(self.checked_through, record.through)
                end = min(record.through, record.position) + 1
                start = max(0, end - record.length)
                self._checked += bytes(max(0, end - len(self._checked)))
                self._checked[start:end] = b"\1" * (end - start)

    def has_checked(self, turn: Turn) -> bool:
        return turn.position < len(self._checked) and bool(self._checked[turn.position])

    def search(
        self, spellings: Sequence[str], before: float, may_see: Callable[[Turn], bool], k: int
    ) -> list[Turn]:
        """Return the `k` turns that hold the most and the rarest of these spellings. Later turns win ties."""
        count = count_before(self.evidence_turns, before)
        with self._lock:
            self._append_new_text()
            found = [hits for hits in map(self._turns_holding, spellings) if hits]
            ends = ((hits, bisect_left(hits, count)) for hits in found)
            scores = {n: 0.0 for hits, end in ends for n in hits[max(0, end - _HITS_PER_SPELLING) : end]}
            for hits in found:
                weight = math.log(1 + count / len(hits))
                for n in scores:
                    scores[n] += weight * (hits[bisect_right(hits, n) - 1] == n)
        best = (self._evidence_turns[n] for n in sorted(scores, key=lambda n: (scores[n], n), reverse=True))
        return list(islice(filter(may_see, best), k))

    def _append_new_text(self) -> None:
        """Append any new turns to the bytes that are searched."""
        # Scanning bytes for a few words costs far less than indexing every word on a cold read.
        while turns := self._evidence_turns[len(self._starts) - 1 :][:_JOINED_AT_ONCE]:
            text = _searchable(turns)
            ends = np.flatnonzero(np.frombuffer(text, np.uint8) == ord(_END)) + len(self._text) + 1
            self._starts.extend(ends.tolist())
            self._text += text
        if len(self._hits) > _MOST_SPELLINGS_KEPT:
            self._hits, self._hit_count = {}, 0

    def _turns_holding(self, spelling: str) -> Sequence[int]:
        """Return the numbers of the turns that hold a spelling, scanning only the bytes that are new."""
        hits, scanned = self._hits.get(spelling) or (array("i"), 0)
        needle, old_count = spelling.encode(), len(hits)
        while (at := self._text.find(needle, scanned)) >= 0:
            hits.append(bisect_right(self._starts, at) - 1)
            scanned = self._starts[hits[-1] + 1]
        self._hits[spelling] = hits, len(self._text)
        self._hit_count += len(hits) - old_count
        return hits


def _searchable(turns: Sequence[Turn]) -> bytes:
    """Join the turns' texts in lower case, without the separators that spellings of a number differ in."""
    return (_END.join([turn.text.encode() for turn in turns]) + _END).lower().translate(None, b",-_() ")
