"""The arrays that the index is made of. Adding a record to any of them has a small, constant cost."""

import sys
from itertools import pairwise
from typing import Any, NamedTuple

import numkong
import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from memkit_core.records.recall import Embedding

Rows = NDArray[np.intp]
Floats = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]

# A posting is one integer: a term's hash, then a row, then the term's count in that row.
_COUNT_BITS, _ROW_BITS = 6, 26
_MERGE_RATIO = 8
# A merge holds its arrays twice and keeps a reply waiting, so runs of this size are merged no further.
_FULL_RUN = 1 << 18
_FEW_POSTINGS = 16
_JOINED_VECTORS = 1024
_LARGEST_BYTE = 127


class Column:
    """An array that can be appended to."""

    def __init__(self, dtype: DTypeLike, *shape: int) -> None:
        self._buffer = self.values = np.empty((0, *shape), dtype)

    def extend(self, values: ArrayLike) -> None:
        new = np.asarray(values, self._buffer.dtype)
        start, end = len(self.values), len(self.values) + len(new)
        if end > len(self._buffer):
            self._buffer = np.empty((end + end // 4 + 16, *self._buffer.shape[1:]), self._buffer.dtype)
            self._buffer[:start] = self.values
        self._buffer[start:end] = new
        self.values = self._buffer[:end]


class _Run(NamedTuple):
    """Sorted postings. A full run keeps each term's hash only once, which takes far less room."""

    #: These are whole postings: all of them, or in a full run the first of each term.
    keys: NDArray[np.uint64]
    postings: NDArray[np.unsignedinteger[Any]]
    #: In a full run, this gives the place of each key among the postings, and then their number.
    starts: NDArray[np.int32] | None = None

    @classmethod
    def of(cls, array: NDArray[np.uint64]) -> "_Run":
        if len(array) < _FULL_RUN:
            return cls(array, array)
        starts = np.flatnonzero(_begins_term(array))
        return cls(array[starts], array.astype(np.uint32), np.append(starts, len(array)).astype(np.int32))

    @property
    def nbytes(self) -> int:
        return self.keys.nbytes + (0 if self.starts is None else self.starts.nbytes + self.postings.nbytes)

    def ranges(self, bounds: NDArray[np.uint64]) -> NDArray[np.integer[Any]]:
        places = self.keys.searchsorted(bounds)
        return places if self.starts is None else self.starts[places]


class Postings:
    """An inverted index from terms to rows, in sorted runs that are full or much smaller than the last."""

    def __init__(self) -> None:
        self._runs: list[_Run] = []
        self.nbytes = 0

    def add(
        self,
        hashes: NDArray[np.uint32],
        rows: NDArray[np.uint32],
        counts: NDArray[np.uint8],
        groups: Rows | None = None,
    ) -> Rows:
        """Add postings, and return the first row that holds each new term whose count is not 0.

        If `groups` gives a number for every row, a term is new once in each group.
        """
        if not len(hashes):
            return np.empty(0, np.intp)
        array = hashes.astype(np.uint64)
        array <<= _ROW_BITS
        array |= rows
        array <<= _COUNT_BITS
        array |= np.minimum(counts, (1 << _COUNT_BITS) - 1)
        array.sort()
        firsts = self._firsts(array) if groups is None else self._firsts_by_group(array, groups)
        while self._runs and len(self._runs[-1].postings) < min(_MERGE_RATIO * len(array), _FULL_RUN):
            self.nbytes -= self._runs[-1].nbytes
            array = np.concatenate([self._runs.pop().keys, array])
            array.sort(kind="stable")  # A stable sort merges two sorted runs in one pass.
        self._runs.append(_Run.of(array))
        self.nbytes += self._runs[-1].nbytes
        return _rows(firsts[firsts & ((1 << _COUNT_BITS) - 1) != 0])

    def row_counts(self, hashes: NDArray[np.uint32]) -> Rows:
        """Return how many rows hold each term."""
        row_counts, bounds = np.zeros(len(hashes), np.intp), _bounds(hashes)
        for run in self._runs:
            starts, ends = run.ranges(bounds).T
            row_counts += ends - starts
        return row_counts

    def find(self, hashes: NDArray[np.uint32], last: int | None = None) -> tuple[Rows, Rows, Floats]:
        """Return three arrays that give each posting of these terms: its term's number, row and count.

        With `last`, each run gives only that many of a term's postings.
        """
        which, found = [np.empty(0, np.intp)], [np.empty(0, np.uint64)]
        numbers, bounds = np.arange(len(hashes)), _bounds(hashes)
        for run in self._runs:
            ranges = run.ranges(bounds)
            if last:
                ranges[:, 0] = np.maximum(ranges[:, 0], ranges[:, 1] - last)
            which.append(numbers.repeat(ranges[:, 1] - ranges[:, 0]))
            found += [run.postings[start:end] for start, end in ranges.tolist() if start < end]
        postings = np.concatenate(found)
        counts = (postings & ((1 << _COUNT_BITS) - 1)).astype(np.float32)
        return np.concatenate(which), _rows(postings), counts

    def _firsts(self, array: NDArray[np.uint64]) -> NDArray[np.uint64]:
        """Return the first posting of each term in a sorted array that the index does not have yet."""
        firsts: NDArray[np.uint64] = array.compress(_begins_term(array))
        for older, *_ in self._runs:
            nearest = older.take(older.searchsorted(firsts >> 32 << 32), mode="clip")
            firsts = firsts[(nearest ^ firsts) >> 32 != 0]
        return firsts

    def _firsts_by_group(self, array: NDArray[np.uint64], groups: Rows) -> NDArray[np.uint64]:
        """Return what `_firsts` would if each group had an index of its own. This is slower."""
        pairs = array >> 32 << 32 | groups[_rows(array)].astype(np.uint64)
        firsts: NDArray[np.uint64] = array[np.unique(pairs, return_index=True)[1]]
        # A few postings nearly always show that a common term is not new, and spare reading them all.
        for last in _FEW_POSTINGS, None:
            which, rows, _ = self.find((firsts >> 32).astype(np.uint32), last)
            firsts = np.delete(firsts, which[groups[rows] == groups[_rows(firsts[which])]])
        return firsts


class VectorTable:
    """One model's vectors, at one byte for each dimension, and the row that each belongs to.

    The vectors stay in the chunks that they came in, so a cold load never holds them twice.
    """

    def __init__(self, width: int) -> None:
        self.width = width
        self.rows = Column(np.intp)
        #: Each chunk is kept with the place of its first vector.
        self._chunks: list[tuple[int, NDArray[np.int8]]] = []
        self._scales = Column(np.float32)

    @property
    def nbytes(self) -> int:
        return len(self.rows.values) * (self.width + 12)

    def add(self, rows: Rows, packed: bytes) -> None:
        """Add vectors, given a row for each. A vector with a negative row is left out."""
        chunk = np.frombuffer(packed, np.int8).reshape(-1, self.width)
        if (rows < 0).any():
            rows, chunk = rows[rows >= 0], chunk[rows >= 0]
        if not len(chunk):
            return
        start = len(self.rows.values)
        self.rows.extend(rows)
        self._scales.extend(1 / np.maximum(np.sqrt(np.asarray(numkong.dot(chunk, chunk))), 1))
        if self._chunks and len(self._chunks[-1][1]) + len(chunk) <= _JOINED_VECTORS:
            start, last = self._chunks.pop()
            chunk = np.concatenate([last, chunk])
        self._chunks.append((start, chunk))

    def cosines(self, vector: Floats) -> Floats:
        """Return the product of a vector with each of the table's, taken at unit length."""
        # The vector is rounded to bytes too, since numpy would spend most of its time on making floats.
        rounded, products = np.frombuffer(pack(vector[None]), np.int8), np.empty_like(self._scales.values)
        for start, chunk in self._chunks:
            numkong.dot(chunk, rounded, out=products[start : start + len(chunk)])
        products *= self._scales.values
        products *= np.abs(vector).max() / _LARGEST_BYTE
        return products

    def vectors(self, places: Rows) -> Floats:
        """Return the vectors at these places, which must be in order, with unit length."""
        unit = np.empty((len(places), self.width), np.float32)
        cuts = pairwise([*places.searchsorted([start for start, _ in self._chunks]).tolist(), len(places)])
        for (start, chunk), (a, b) in zip(self._chunks, cuts, strict=True):
            if a < b:
                unit[a:b] = chunk.take(places[a:b] - start, axis=0)
        unit *= self._scales.values[places, None]
        return unit


def unpack(embedding: Embedding) -> Floats:
    """Return an embedding's vectors as floats, with unit length."""
    vectors = np.frombuffer(embedding.vectors, np.int8).reshape(-1, embedding.width).astype(np.float32)
    unit: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1)
    return unit


def pack(vectors: Floats) -> bytes:
    """Return vectors as the signed bytes that a `VectorTable` takes. Only their directions are kept."""
    largest = np.maximum(np.abs(vectors).max(axis=1, keepdims=True), 1e-12)
    return bytes(np.rint(vectors * (_LARGEST_BYTE / largest)).astype(np.int8))


def _begins_term(array: NDArray[np.uint64]) -> Mask:
    term = array.view(np.uint32)[sys.byteorder == "little" :: 2]  # This is each posting's upper half.
    return np.concatenate([[True], term[1:] != term[:-1]])


def _bounds(hashes: NDArray[np.uint32]) -> NDArray[np.uint64]:
    """Return a pair of numbers for each term, between which its postings lie."""
    lowest = hashes.astype(np.uint64) << 32
    return np.array([lowest, lowest | 0xFFFFFFFF]).T


def _rows(postings: NDArray[np.uint64]) -> Rows:
    return ((postings >> _COUNT_BITS) & ((1 << _ROW_BITS) - 1)).astype(np.intp)
