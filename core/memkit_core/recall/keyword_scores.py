"""Scores turns by keyword with BM25, both alone and in windows of neighbouring turns."""

from collections.abc import Collection, Mapping
from itertools import chain, compress
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from memkit_core.recall.analysis import hash_terms
from memkit_core.recall.arrays import Floats, Mask, Rows
from memkit_core.recall.index import NOWHERE, RecallIndex

# These are BM25's k1 for a turn, its k1 for a window, and its b.
_TURN_SATURATION, _WINDOW_SATURATION, _LENGTH_PENALTY = 0.8, 1.2, 0.6
#: A window is scored on at most this many of a question's most informative terms.
_MOST_TERMS = 48
#: A question's term is common if more than this many rows hold it, and more than this share of them.
_COMMON, _COMMON_SHARE = 2000, 1 / 16
_MOST_COMMON = 6
#: Another form of a word counts as this share of one use of the word, if it has all the word's stems.
_OTHER_FORM_COUNT = 0.8

#: A row's window has this many turns on each side. The two arrays say how much each of its turns counts in
#: the `exchange` score and in the `window` score.
RADIUS = 4
_EXCHANGE_WEIGHTS = np.array([0, 0, 0.4, 0.7, 1, 0.4, 0.3, 0, 0], np.float32)
_WINDOW_WEIGHTS = np.ones(2 * RADIUS + 1, np.float32)
#: Where turns have fewer terms than this, a topic runs over many of them.
_SHORT_TURN_TERMS = 30


#: This maps some of a question's terms to their stems.
Stems = Mapping[str, Collection[str]]


class KeywordMatch(NamedTuple):
    """How some rows match a question's terms. Each array has an item for each row, mostly from 0 to 1."""

    terms: list[str]
    #: This says which of `terms` each row holds.
    holds: Mask
    #: `coverage` is the row's share of the weight of all the terms. `first_mention` counts only the terms
    #: that the turns just before it lack.
    coverage: Floats
    first_mention: Floats
    #: This is the total weight of the terms that the row holds, which has no upper bound.
    term_weight: Floats
    #: These say how well the row matches together with its nearest turns, and with its whole window.
    exchange: Floats
    window: Floats
    #: This is near 1 if the turns in the row's window are short, and near 0 if they are long.
    short_turns: Floats


class KeywordIndex(Protocol):
    """An index that has a "length" column, and postings in the form that `Postings.find` returns."""

    def __getitem__(self, name: str, /) -> NDArray[Any]: ...

    def find(self, hashes: NDArray[np.uint32], /) -> tuple[Rows, Rows, Floats]: ...


class KeywordScorer:
    """A BM25 scorer for some weighted terms. Hidden rows count for nothing, even in its statistics."""

    def __init__(self, index: KeywordIndex, terms: Mapping[str, float], visible: Mask, stems: Stems) -> None:
        self._size = len(visible)
        self._lengths = index["length"]
        term_numbers, rows, counts = _find_forms(index, terms, stems, self._size)
        seen, total = visible[rows], np.count_nonzero(visible)
        self._term_of, self._rows, self._counts = term_numbers[seen], rows[seen], counts[seen]
        self._usual_length = max(int((self._lengths * visible).sum()) / total, 1)
        self._terms = list(terms)
        #: This counts the visible rows that hold each term.
        self._row_counts = np.bincount(self._term_of, minlength=len(terms))
        rarity = np.log((total + 1) / (self._row_counts + 0.5))
        self._weights = np.fromiter(terms.values(), float, len(terms)) * rarity

    def scores(self) -> Floats:
        """Return the BM25 score of every row."""
        return np.bincount(self._rows, self._posting_scores(), self._size).astype(np.float32)

    def shares(self) -> Floats:
        """Return each row's score as a share of the highest that these terms could give."""
        return self.scores() / max(float(self._weights.sum()), 1e-9)

    def shared_with(self, lead_shares: Floats) -> Floats:
        """Return how much each row shares the terms of the leads other than itself, weighted by lead."""
        matches, own = self._posting_scores(), np.flatnonzero(lead_shares[self._rows])
        holders = np.array(sorted(set(self._rows[own].tolist())), np.intp)
        holder = holders.searchsorted(self._rows[own])
        parts = lead_shares[holders] / np.bincount(holder, matches[own])
        lead_weights = np.bincount(self._term_of[own], parts[holder], len(self._terms))
        shared = np.bincount(self._rows, matches * lead_weights[self._term_of], self._size).astype(np.float32)
        others = shared[holders] - lead_shares[holders]
        shared[holders] = np.where(others > 1e-6, others, 0)
        return shared

    def exact_matches(self, terms: Collection[str]) -> Floats:
        """Return a score for every row: 1 if it alone holds one of these terms, and less if others do too."""
        found = np.zeros(self._size, np.float32)
        chosen = np.array([term in terms for term in self._terms], bool)[self._term_of]
        np.maximum.at(found, self._rows[chosen], 1 / np.sqrt(self._row_counts[self._term_of[chosen]]))
        return found

    def match_windows(self, windows: Rows) -> KeywordMatch:
        """Measure some rows in detail, given their windows from `RecallIndex.windows`."""
        present = windows != NOWHERE
        counts, best_terms = self._count_terms(windows)
        lengths = (self._lengths[windows] * present).astype(np.float32)
        shares, holds = (self._weights[best_terms] / max(self._weights.sum(), 1e-9), counts[RADIUS] > 0)
        return KeywordMatch(
            terms=[self._terms[n] for n in best_terms],
            holds=holds,
            coverage=holds @ shares,
            first_mention=(holds & ~counts[:RADIUS].any(axis=0)) @ shares,
            term_weight=holds @ self._weights[best_terms],
            exchange=_window_scores(counts, lengths, shares, _EXCHANGE_WEIGHTS),
            window=_window_scores(counts, lengths, shares, _WINDOW_WEIGHTS),
            short_turns=1 / (1 + (lengths.sum(axis=0) / present.sum(axis=0) / _SHORT_TURN_TERMS) ** 2),
        )

    def _count_terms(self, rows: Rows) -> tuple[Floats, Rows]:
        """Return the counts of the most informative terms in these rows, and the numbers of those terms.

        The counts have the shape of `rows`, with a new last axis for the terms.
        """
        best_terms = np.argsort(-self._weights * (self._row_counts > 0), kind="stable")
        best_terms = best_terms[: min(_MOST_TERMS, np.count_nonzero(self._row_counts))]
        # Postings of other terms land in a spare column. NOWHERE reads an empty line.
        column = np.full(len(self._terms), len(best_terms))
        column[best_terms] = np.arange(len(best_terms))
        line = np.full(self._size + 1, rows.size, np.int32)
        line[rows.ravel()] = np.arange(rows.size)
        table = np.zeros((rows.size, len(best_terms) + 1), np.float32)
        theirs = np.flatnonzero(line[self._rows] < rows.size)
        table[line[self._rows[theirs]], column[self._term_of[theirs]]] = self._counts[theirs]
        return table[line[rows], :-1], best_terms

    def _posting_scores(self) -> Floats:
        lengths = self._lengths[self._rows] / self._usual_length
        matches: Floats = self._weights[self._term_of] * _saturated(self._counts, lengths, _TURN_SATURATION)
        return matches


def useful_terms(index: RecallIndex, terms: Mapping[str, float], visible: Mask) -> Mapping[str, float]:
    """Return the terms without most of the low-weight ones that a large part of a long history holds."""
    most = max(_COMMON, int(np.count_nonzero(visible) * _COMMON_SHARE))
    minor = [term for term, weight in terms.items() if weight < 1]
    rare = set(rare_terms(index, minor, visible, most))
    common = sorted((term for term in minor if term not in rare), key=lambda term: -terms[term])
    dropped = set(common[_MOST_COMMON:])
    return {term: weight for term, weight in terms.items() if term not in dropped}


def rare_terms(index: RecallIndex, terms: list[str], visible: Mask, most: int) -> list[str]:
    """Return the terms that at most `most` visible rows hold. The others say little and are slow to find."""
    if len(visible) <= most:
        return terms
    hashes, hidden = hash_terms(terms), len(visible) - np.count_nonzero(visible)
    row_counts = index.postings.row_counts(hashes)
    if (unsure := (row_counts > most) & (row_counts <= most + hidden)).any():
        term_numbers, rows, _ = index.postings.find(hashes[unsure])
        row_counts[unsure] = np.bincount(term_numbers, visible[rows])
    return list(compress(terms, row_counts <= most))


def searched_hashes(terms: Collection[str], stems: Stems) -> NDArray[np.uint32]:
    """Return the hashes that a `KeywordScorer` looks up: the terms', and then those of each one's stems."""
    return hash_terms(chain(terms, *(stems[term] for term in terms if term in stems)))


def _find_forms(
    index: KeywordIndex, terms: Collection[str], stems: Stems, size: int
) -> tuple[Rows, Rows, Floats]:
    """Return the postings of the terms, and of the rows that hold only another form of a term's word."""
    which, rows, counts = index.find(searched_hashes(terms, stems))
    if (exact := which < len(terms)).all():
        return which, rows, counts
    numbers, sizes = np.arange(len(terms)), np.array([len(stems.get(term, ())) for term in terms])
    # Each pair of a term and a row becomes one number, so that the stems that they share can be counted.
    pairs = np.append(numbers, numbers.repeat(sizes))[which] * size + rows
    others, shared = np.unique(pairs[~np.isin(pairs, pairs[exact])], return_counts=True)
    which, rows = np.divmod(np.append(pairs[exact], others), size)
    partial = (_OTHER_FORM_COUNT * shared / sizes[others // size]).astype(np.float32)
    return which, rows, np.append(counts[exact], partial)


def _window_scores(counts: Floats, lengths: Floats, shares: Floats, turn_weights: Floats) -> Floats:
    """Return the BM25 score of each window taken as one text, as a share of the best score."""
    together = (turn_weights @ counts.reshape(len(counts), -1)).reshape(counts.shape[1:])
    length = turn_weights @ lengths
    scores: Floats = (
        _saturated(together, length[:, None] / max(length.mean(), 1), _WINDOW_SATURATION) @ shares
    )
    return scores / max(float(scores.max()), 1e-9)


def _saturated(counts: Floats, length: Floats, saturation: float) -> Floats:
    return counts / (counts + saturation * (1 - _LENGTH_PENALTY + _LENGTH_PENALTY * length))
