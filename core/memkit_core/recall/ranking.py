"""Ranks the records of one index for one query."""

from dataclasses import dataclass, field

import numpy as np

from memkit_core.recall.analysis import hashed
from memkit_core.recall.index import Index
from memkit_core.recall.query import Query
from memkit_core.recall.tables import Floats, Mask
from memkit_core.records.turns import Turn
from memkit_core.text.indexable import indexable


@dataclass
class Candidate:
    record: Turn
    #: Roughly the chance that it is needed, from 0 to 1.
    score: float
    why: str
    #: The shared space that it comes from, or None for the user's own memory.
    shared: str | None = None

    @property
    def text(self) -> str:
        """All of it that may be shown."""
        return indexable(self.record)


@dataclass
class Ranking:
    #: Best first.
    candidates: list[Candidate] = field(default_factory=list)
    #: A sentence for each model that was unavailable.
    missing: list[str] = field(default_factory=list)


def rank(
    index: Index, query: Query, meaning: tuple[str, Floats] | None, visible: Mask, wanted: Mask, limit: int
) -> list[Candidate]:
    size = len(index.records)
    which, rows, counts = index.postings.find(hashed(query.terms))
    rarity = np.log(1 + size / (np.bincount(which, minlength=len(query.terms)) + 0.5))
    score = np.bincount(rows, rarity[which] * counts / (counts + 1), size) * visible
    score = score / max(score.max(), 1e-9)
    if meaning and (table := index.vectors.get((meaning[0], len(meaning[1])))):
        near = np.zeros(size)
        np.maximum.at(near, table.rows.values, table.cosines(meaning[1]))
        score += near * (near > 0.2)
    score *= wanted
    best = np.argsort(-score)[:limit]
    return [Candidate(index.records[row], score[row] / 2, "matches") for row in best if score[row] > 0]
