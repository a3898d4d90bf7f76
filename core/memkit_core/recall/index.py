"""The index that recall searches: a table of a log's turns, with one row for each in the log's order."""

from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from datetime import date
from itertools import count, pairwise
from operator import attrgetter
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from memkit_core.recall.analysis import DATES, TERMS, TRAITS, VERSION, analyse
from memkit_core.recall.arrays import Column, Floats, Mask, Postings, Rows, VectorTable
from memkit_core.recall.sections import SectionIndex
from memkit_core.records.base import Domains, Record
from memkit_core.records.recall import Embedding, SectionKeywords, SegmentKeywords, join_embeddings
from memkit_core.records.turns import Turn
from memkit_core.text.dates import DateMention
from memkit_core.text.indexable import exceeds_opening
from memkit_core.turns.index import OnTurns, Turns

#: This row number means that a session has no turn `before` or `after` a given one.
NOWHERE = -1

_ROW_BYTES = 160
_ANALYSED_AT_ONCE = 256
_TERMS_AT_ONCE = 1 << 20

T = TypeVar("T", bound=Hashable)


class LabelColumn(Generic[T]):
    """A column of values that repeat, each kept as a number."""

    def __init__(self) -> None:
        self.numbers: dict[T, int] = defaultdict(count().__next__)
        self._column = Column(np.intp)

    @property
    def values(self) -> NDArray[np.intp]:
        return self._column.values

    def extend(self, labels: Iterable[T]) -> None:
        self._column.extend(np.fromiter(map(self.numbers.__getitem__, labels), np.intp))

    def among(self, labels: Iterable[T]) -> Mask:
        """Return a mask of the rows that have one of these labels."""
        wanted = np.zeros(len(self.numbers), bool)
        wanted[[self.numbers[label] for label in labels if label in self.numbers]] = True
        if wanted.all() or not wanted.any():
            return np.full(len(self.values), wanted.any())
        return wanted.take(self.values)


class RowsById(Mapping[str, int]):
    """The row of each turn, found through its position, since a second dict of all ids takes much RAM."""

    def __init__(self, by_id: Mapping[str, Record], turns: Sequence[Turn]) -> None:
        self._by_id, self._turns = by_id, turns
        #: This holds each row's position in the log.
        self.positions = array("q")

    def __getitem__(self, id_: str) -> int:
        row = bisect_left(self.positions, place := self._by_id[id_].position)
        if row == len(self.positions) or self.positions[row] != place:
            raise KeyError(id_)
        return row

    def __iter__(self) -> Iterator[str]:
        return (turn.id for turn in self._turns)

    def __len__(self) -> int:
        return len(self.positions)

    def find(self, ids: Iterable[str]) -> Rows:
        """Return the row of each id, or `NOWHERE` if it has none."""
        places = np.array([0 if r is None else r.position for r in map(self._by_id.get, ids)], np.int64)
        if not (len(places) and self.positions):
            return np.full(len(places), NOWHERE)
        rows = (positions := np.asarray(self.positions)).searchsorted(places)
        return np.where(positions.take(rows, mode="clip") == places, rows, NOWHERE)


class RecallIndex(OnTurns):
    """The part of a view that holds the traits, terms and vectors of its turns, in every domain."""

    kinds = Turn, SegmentKeywords, Embedding, SectionKeywords

    def __init__(self, turns: Turns) -> None:
        super().__init__(turns)
        self.records: list[Turn] = []
        self.row_of = RowsById(turns.by_id, self.records)
        self.sessions = LabelColumn[str]()
        self.domains = LabelColumn[Domains]()
        #: Each speaker is a role and a name.
        self.speakers = LabelColumn[tuple[str, str | None]]()
        self.postings = Postings()
        self.sections = SectionIndex()
        #: The tables are kept by model and width, so that the vectors of two models are never compared.
        self.vectors: dict[tuple[str, int], VectorTable] = {}
        #: This maps each session to the row of its last turn.
        self.last_row_of: dict[str, int] = {}
        self._columns = {name: Column(TRAITS[name].base, *TRAITS[name].shape) for name in TRAITS.names or ()}
        self._columns |= {name: Column(np.intp) for name in ("before", "after")}
        self._columns |= {name: Column(np.int32) for name in ("new_terms", "dates_from")}
        self._dates = Column(DATES)
        #: These are the terms of the last rows, which are not in `postings` yet while a long log is loading.
        self._waiting = bytearray()

    def __getitem__(self, name: str) -> NDArray[Any]:
        """Return the column with this name.

        The columns are the `TRAITS`, `new_terms` (how many terms a turn was the first in its domain to use),
        and `before` and `after` (the rows of its neighbours in its session).
        """
        return self._columns[name].values

    @property
    def nbytes(self) -> int:
        vectors = sum(table.nbytes for table in self.vectors.values())
        return len(self.records) * _ROW_BYTES + self.postings.nbytes + self.sections.nbytes + vectors

    def find(self, hashes: NDArray[np.uint32]) -> tuple[Rows, Rows, Floats]:
        """Return what `Postings.find` does, counting once a term that only a long turn's sections hold."""
        which, rows, counts = self.postings.find(hashes)
        if not self.sections.nbytes:
            return which, rows, counts
        terms, long = self.sections.find(hashes)
        new = ~np.isin(long * len(hashes) + terms, rows * len(hashes) + which)
        ones = np.ones(np.count_nonzero(new), counts.dtype)
        return np.append(which, terms[new]), np.append(rows, long[new]), np.append(counts, ones)

    def visible(self, domains: Domains, but: Iterable[str] = ()) -> Mask:
        """Return a mask of the rows that a session with these domains may see, without the ids in `but`."""
        visible = self.domains.among(needed for needed in self.domains.numbers if needed <= domains)
        return visible & ~self.among(but)

    def among(self, ids: Iterable[str]) -> Mask:
        """Return a mask of the rows that have one of these ids."""
        found = np.zeros(len(self.records), bool)
        rows = self.row_of.find(ids)
        found[rows[rows != NOWHERE]] = True
        return found

    def tokens(self, domains: Domains) -> int:
        """Return an estimate of the tokens in all the turns that these domains may see."""
        return int(self["tokens"].sum(where=self.visible(domains), dtype=int))

    def names(self, domains: Domains) -> list[str]:
        """Return the names of the people and assistants who have a turn that these domains may see."""
        named = {n: name for (role, name), n in self.speakers.numbers.items() if name and role != "tool"}
        if not named:
            return []
        turn_counts = np.bincount(self.speakers.values, self.visible(domains))
        return [name for number, name in named.items() if turn_counts[number]]

    def windows(self, rows: Rows, distance: int, visible: Mask) -> Rows:
        """Return the window of turns around each of these rows, within its session.

        The result has a column for each given row, which runs from `distance` turns before it to `distance`
        turns after it. A turn that is missing or hidden is `NOWHERE`.
        """
        lines = [rows]
        for _ in range(distance):
            earlier = np.where(lines[0] == NOWHERE, NOWHERE, self["before"][lines[0]])
            later = np.where(lines[-1] == NOWHERE, NOWHERE, self["after"][lines[-1]])
            lines = [earlier, *lines, later]
        found = np.array(lines)
        return np.where(visible[found], found, NOWHERE)

    def last_of(self, session: str, most: int, domains: Domains) -> list[Turn]:
        """Return those of a session's last turns that these domains may see, oldest first."""
        row, turns = self.last_row_of.get(session, NOWHERE), list[Turn]()
        while row != NOWHERE and len(turns) < most:
            turns.insert(0, self.records[row])
            row = self["before"][row]
        return [turn for turn in turns if turn.domains <= domains]

    def relative_dates(self, turn: Turn) -> list[DateMention]:
        """Return the relative dates, such as "yesterday", in the opening of a turn's text."""
        row = self.row_of[turn.id]
        found = self._dates.values[self["dates_from"][row] :][: self["relative"][row]].tolist()
        return [
            DateMention(a, b, date.fromordinal(first), date.fromordinal(last), True)
            for a, b, first, last in found
        ]

    def extend(self, records: Sequence[Record], /) -> None:
        turns = [record for record in records if type(record) is Turn]
        others = [record for record in records if type(record) is not Turn]
        if turns:
            start = len(self.records)
            self._add_rows(turns)
            saved = [r for r in others if isinstance(r, SegmentKeywords) and r.version == VERSION]
            self._add_analysis(start, saved)
        for record in join_embeddings(others):
            if isinstance(record, Embedding):
                self._add_vectors(record)
            elif isinstance(record, SectionKeywords):
                self.sections.add(self.row_of.get(record.parents[0], NOWHERE), record)

    def _add_rows(self, turns: Sequence[Turn]) -> None:
        start, end = len(self.records), len(self.records) + len(turns)
        self.records += turns
        self.row_of.positions.fromlist([turn.position for turn in turns])
        long = (turn for turn in turns if (turn.overflow or turn.tool_calls) and exceeds_opening(turn))
        self.sections.unfinished |= {self.row_of[turn.id]: set() for turn in long}
        self.sessions.extend([turn.session for turn in turns])
        self.domains.extend([turn.domains for turn in turns])
        self.speakers.extend(map(attrgetter("role", "name"), turns))
        # Within a run of one session's turns, each follows the row above it.
        before = np.arange(start - 1, end - 1)
        breaks = (np.flatnonzero(np.diff(self.sessions.values[start:])) + 1).tolist()
        for first, past in pairwise([0, *breaks, len(turns)]):
            before[first] = self.last_row_of.get(turns[first].session, NOWHERE)
            self.last_row_of[turns[first].session] = start + past - 1
        self._columns["before"].extend(before)
        self._columns["after"].extend(np.full(len(turns), NOWHERE))
        following = np.flatnonzero(before != NOWHERE)
        self["after"][before[following]] = start + following

    def _add_analysis(self, start: int, saved: Sequence[SegmentKeywords]) -> None:
        """Fill in the rows from `start` on, from saved blocks where they exist and otherwise by analysis."""
        blocks: list[SegmentKeywords] = []
        reached = start
        for block in saved:
            first, last = (self.row_of.get(id_, NOWHERE) for id_ in block.parents)
            # After a deletion since the turns were read, a block may lack some of them.
            if first >= reached and last + 1 - first == len(block.traits) // TRAITS.itemsize:
                blocks += [*_analyse_in_blocks(self.records[reached:first]), block]
                reached = last + 1
        blocks += _analyse_in_blocks(self.records[reached:])
        traits = np.frombuffer(b"".join(block.traits for block in blocks), TRAITS)
        counts = traits["relative"]
        self._columns["dates_from"].extend(len(self._dates.values) + counts.cumsum() - counts)
        self._dates.extend(np.frombuffer(b"".join(block.dates for block in blocks), DATES))
        for name in TRAITS.names or ():
            self._columns[name].extend(traits[name])
        for block in blocks:
            self._waiting += block.terms
        # One large sort is much quicker than merging the sorted terms of each page.
        if len(self.records) == len(self._turns.all) or len(self._waiting) >= _TERMS_AT_ONCE * TERMS.itemsize:
            self._add_postings()

    def _add_postings(self) -> None:
        terms, self._waiting = np.frombuffer(self._waiting, TERMS), bytearray()
        start = len(self["new_terms"])
        rows = np.arange(start, len(self.records), dtype=np.uint32)
        owners = np.repeat(rows, self["distinct"][start:] + self["stems"][start:])
        # A word is new once in each domain, or a hidden turn would change the scores of the visible ones.
        domains = self.domains.values if len(self.domains.numbers) > 1 else None
        firsts = self.postings.add(terms["hash"], owners, terms["count"], domains)
        self._columns["new_terms"].extend(np.bincount(firsts - start, minlength=len(rows)))

    def _add_vectors(self, embedding: Embedding) -> None:
        # While a deletion is under way, a vector may outlast its turn.
        rows = self.row_of.find(embedding.parents)
        table = self.vectors.setdefault((embedding.model, embedding.width), VectorTable(embedding.width))
        table.add(rows, embedding.vectors)


def _analyse_in_blocks(turns: Sequence[Turn]) -> list[SegmentKeywords]:
    return [analyse(turns[n : n + _ANALYSED_AT_ONCE]) for n in range(0, len(turns), _ANALYSED_AT_ONCE)]
