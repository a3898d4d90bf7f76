"""Scores turns by meaning. Cosines are compared with the user's usual ones, so any model's scale will do."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from memkit_core.recall.arrays import Floats, Mask, Rows, VectorTable
from memkit_core.recall.index import RecallIndex

_ENGLISH_ONLY = re.compile(r"all-(?:minilm|mpnet|distilroberta)|[-_]en(?:glish)?\b", re.IGNORECASE)
_LEAST_TRUST = 0.1
#: The usual cosine is estimated from this many vectors, spread over the history.
_SAMPLE_SIZE = 256
_SAMPLE_POINTS = np.sort(np.arange(_SAMPLE_SIZE) * 0.6180339887 % 1)
# A short history says little about the usual cosine, so the estimate assumes a few more, unrelated turns.
_PRIOR_TURNS, _PRIOR_DEVIATION = 8, 0.08


class QueryVector(NamedTuple):
    """A question's vector, with the name of the model that made it."""

    model: str
    vector: Floats
    #: This says how well the model knows the question's language, from 0 to 1.
    trust: float


class NearestTurns(NamedTuple):
    """The log positions of the turns that an outside index found nearest, among those up to `upto`."""

    positions: Sequence[int]
    upto: int


class VectorMatch(NamedTuple):
    """How some rows match a question's vector. Each array has an item for each row."""

    #: This is the trust of the question's vector, or 0 if the row has no vector yet.
    trust: Floats
    cosine: Floats
    #: This is 0 for the question's usual cosine and 1 for the same meaning, scaled by the trust.
    closeness: Floats
    #: This says how far the cosine is above the usual one. A value of 1 is 3.5 standard deviations.
    plain: Floats
    #: This is like `plain`, after the mean vector of the row's speaker has been subtracted.
    distinct: Floats
    #: This is the row's cosine with the leads other than itself, also without the speakers' means.
    to_leads: Floats


class _Sample:
    """What is usual among a history's vectors, as estimated from those at some places in its table."""

    def __init__(self, index: RecallIndex, table: VectorTable, places: Rows) -> None:
        self.places, vectors = places, table.vectors(places)
        self.centre = vectors.sum(axis=0) / (len(places) + _PRIOR_TURNS)
        self.to_centre = vectors @ self.centre
        speakers = index.speakers.values[table.rows.values[places]]
        # The last mean is the centre itself, for the speakers whom the sample lacks.
        self._speakers = np.append(np.flatnonzero(np.bincount(speakers)), -1)
        spoke = (self._speakers[:, None] == speakers).astype(np.float32)
        sums = spoke @ vectors + _PRIOR_TURNS * self.centre
        self._means = sums / (spoke.sum(axis=1)[:, None] + _PRIOR_TURNS)
        self.centred = self.without_means(vectors, speakers)

    def without_means(self, vectors: Floats, speakers: Rows) -> "_Centred":
        """Return these vectors, each minus its speaker's mean."""
        nearest = self._speakers[:-1].searchsorted(speakers)
        mean_of = np.where(self._speakers[nearest] == speakers, nearest, len(self._means) - 1)
        along = np.einsum("ij,ij->i", vectors, self._means[mean_of])
        squares = 1 - 2 * along + (self._means * self._means).sum(axis=1)[mean_of]
        return _Centred(self._means, mean_of, 1 / np.sqrt(np.maximum(squares, 1e-6)))


class _Centred(NamedTuple):
    """Unit vectors that each have one of a few means subtracted, and are scaled to unit length again.

    The differences are never formed, because their products follow from those of the two parts.
    """

    means: Floats
    mean_of: Rows
    scales: Floats

    def cosines(self, products: Floats, direction: Floats) -> Floats:
        """Return the cosines with a direction, given its products with the vectors as they were."""
        found: Floats = (products - (self.means @ direction)[self.mean_of]) * self.scales
        return found

    def weighted_sum(self, vectors: Floats, weights: Floats) -> Floats:
        weights = weights * self.scales
        by_mean = np.bincount(self.mean_of, weights, len(self.means)).astype(np.float32)
        total: Floats = weights @ vectors - by_mean @ self.means
        return total


#: A table's last sample is kept, since the next question nearly always draws the same one.
_last_samples = WeakKeyDictionary[VectorTable, _Sample]()


def language_trust(model: str, text: str) -> float:
    """Return how far a model's vector of this text can be trusted, which is less if it knows only English."""
    letters = [letter for letter in text if letter.isalpha()]
    if not letters or not _ENGLISH_ONLY.search(model):
        return 1
    # A Chinese character says about as much as three letters.
    latin = sum(letter < "\u0250" for letter in letters)
    return max(_LEAST_TRUST, latin / (latin + 3 * (len(letters) - latin)))


class VectorScorer:
    """A scorer of how near in meaning the visible rows are to a question. Without vectors it gives 0.

    Given the turns that an outside index found `nearby`, it scans only those and the ones that are newer.
    """

    def __init__(
        self, index: RecallIndex, query_vector: QueryVector | None, visible: Mask, nearby: NearestTurns | None
    ) -> None:
        self._index = index
        self._query = query_vector or QueryVector("", np.zeros(1, np.float32), 0)
        width = len(self._query.vector)
        self._table = table = index.vectors.get((self._query.model, width)) or VectorTable(width)
        self._vector_rows = table.rows.values
        places = np.flatnonzero(visible.take(self._vector_rows))
        self.trust = self._query.trust if len(places) else 0
        #: This is a rough score for every row.
        self.scores = np.zeros(len(visible), np.float32)
        if not self.trust:
            return
        self._sample = sample = _sample(index, table, places)
        self._direction = direction = self._query.vector - sample.centre
        if nearby is None:
            owners, products = self._vector_rows, table.cosines(direction)
            self._usual = products[sample.places]
        else:
            places = self._places(self._rows_of(nearby))
            owners, products = self._vector_rows[places], table.vectors(places) @ direction
            self._usual = table.vectors(sample.places) @ direction
        np.maximum.at(self.scores, owners, _above_usual(products, self._usual))
        self.scores *= visible

    def match_rows(self, rows: Rows, lead_shares: Floats) -> VectorMatch:
        """Measure a few rows, given in order, in detail. A long turn is as near as its nearest passage."""
        places, found = self._places(rows), np.zeros((len(VectorMatch._fields), len(rows)))
        if not self.trust or not len(places):
            return VectorMatch(*found)
        sample, vectors, owners = self._sample, self._table.vectors(places), self._vector_rows[places]
        cosines = vectors @ self._query.vector
        plain = _above_usual(cosines, self._usual + sample.to_centre)
        usual = float(sample.centre @ self._query.vector)
        closeness = self.trust * (cosines - usual) / max(1 - usual, 1e-6)
        centred = sample.without_means(vectors, self._index.speakers.values[owners])
        length = np.linalg.norm(direction := self._direction) + 1e-6
        distinct = _above_usual(
            centred.cosines(vectors @ direction, direction) / length,
            sample.centred.cosines(self._usual, direction) / length,
        )
        # A turn's vectors lie together, and the first stands for it among the leads.
        first = np.flatnonzero(np.append(True, owners[1:] != owners[:-1]))
        shares = np.zeros(len(places), np.float32)
        shares[first] = lead_shares[owners[first]]
        leads = centred.weighted_sum(vectors, shares)
        to_leads = (centred.cosines(vectors @ leads, leads) - shares)[first]
        nearest = np.maximum.reduceat([cosines, closeness, plain, distinct], first, axis=1)
        found[:, rows.searchsorted(owners[first])] = np.full(len(first), self.trust), *nearest, to_leads
        return VectorMatch(*found)

    def _places(self, rows: Rows) -> Rows:
        """Return the places in the vector table of the vectors that belong to these rows."""
        chosen = np.zeros(len(self._index.records), bool)
        chosen[rows] = True
        return np.flatnonzero(chosen.take(self._vector_rows))

    def _rows_of(self, nearby: NearestTurns) -> Rows:
        """Return the rows that the outside index found, and the newer rows that it does not hold yet."""
        records, position = self._index.records, attrgetter("position")
        found = [bisect_left(records, each, key=position) for each in nearby.positions]
        later = range(bisect_right(records, nearby.upto, key=position), len(records))
        return np.array([*(row for row in found if row < len(records)), *later], np.intp)


def _sample(index: RecallIndex, table: VectorTable, places: Rows) -> _Sample:
    """Return a sample of the vectors at these places."""
    if len(places) > _SAMPLE_SIZE:
        # Up to a sixteenth of the newest are left out, so that a few more do not move the sample.
        step = 1 << len(places).bit_length() - 5
        # Even steps could fall on one of two speakers every time.
        places = places[(_SAMPLE_POINTS * (len(places) // step * step)).astype(int)]
    sample = _last_samples.get(table)
    if not sample or not np.array_equal(sample.places, places):
        sample = _last_samples[table] = _Sample(index, table, places)
    return sample


def _above_usual(values: Floats, usual: Floats) -> Floats:
    """Return how far the values are above the mean of the usual ones, on a scale that flattens out."""
    mean = float(usual.sum()) / len(usual)
    squares = float((spread := usual - mean) @ spread) + _PRIOR_TURNS * _PRIOR_DEVIATION**2
    variance = squares / (len(usual) + _PRIOR_TURNS)
    thirds = (values - mean * (len(usual) > 1)) / (3 * variance**0.5)
    # Past a point, a nearer turn is not much likelier to be needed. The formula is arcsinh, which numpy's own
    # function computes far more slowly.
    scores: Floats = np.log(thirds + np.sqrt(thirds * thirds + 1))
    return scores
