"""Gathers the candidates for a question, and measures what the formula weighs.

A first, rough look at every row finds the leads. Each channel then brings its own candidates, the
leads bring their neighbours and the turns that share their rare words, and only those are measured.
"""

from dataclasses import dataclass

import numpy as np

from memkit_core.recall.index import NOWHERE, Index
from memkit_core.recall.keywords import Keywords, stretch_scores
from memkit_core.recall.meaning import Meaning, Nearby, Probe
from memkit_core.recall.query import Query
from memkit_core.recall.tables import Floats, Mask, Rows
from memkit_core.recall.terms import terms
from memkit_core.recall.timing import date_fit
from memkit_core.text.indexable import indexable

_PER_CHANNEL = 60
_LEADS, _HOPS = 24, 5
_HOP_CHARS, _HOP_TERMS = 600, 20
_CROWDED_ROUNDS = 3

#: Turns on either side of a candidate that are read with it, and what each counts for in its exchange.
_REACH = 4
_EXCHANGE = np.array([0, 0, 0.4, 0.7, 1, 0.4, 0.3, 0, 0], np.float32)
_PASSAGE = np.ones(2 * _REACH + 1, np.float32)
#: Where turns have fewer terms than this, a topic runs over many of them.
_BRISK_TERMS = 30
#: Below this, vectors are no sign of anything in common.
_LEAST_COSINE = 0.1


@dataclass(frozen=True)
class Signals:
    rows: Rows
    #: By the name of its weight, a value for each row. Most lie between 0 and 1.
    values: dict[str, Floats]
    #: The rows that have something to do with the question, however little.
    related: Mask
    #: From 0 to 1: how well the best of them matches, whatever the rest are like.
    strength: float
    #: Which of `terms` each row holds.
    holds: Mask
    terms: list[str]


class Survey:
    """One question's look over one index. `visible` rows count as evidence; `wanted` ones may be found."""

    def __init__(
        self,
        index: Index,
        query: Query,
        probe: Probe | None,
        visible: Mask,
        wanted: Mask,
        nearby: Nearby | None,
    ) -> None:
        self._index, self._query, self._visible, self._wanted = index, query, visible, wanted
        self._keywords = Keywords(index, query.terms, visible)
        self._meaning = Meaning(index, probe, visible)
        scores = self._keywords.scores()
        self._words = scores / max(scores.max(initial=0, where=wanted), scores.max() / 2, 1e-9)
        self._near = self._meaning.scan(nearby)
        self._ids = self._keywords.holding(query.ids)
        self._said, self._spoken_of = date_fit(index, query.dates)
        if query.asks_advice:  # "What should I cook today?" is not about what was said today.
            self._said[:] = 0
        self._assistant = index.speakers.among(s for s in index.speakers.numbers if s[0] == "assistant")
        self._named = index.speakers.among(s for s in index.speakers.numbers if s[1] in query.speakers[:1])
        self._who = self._named * 2.5 + self._assistant * (1.0 if query.asks_assistant else -2.5)

    def signals(self, limit: int) -> Signals:
        trust, words, who = self._meaning.trust, self._words, self._who
        timely = 3.5 * self._said + 1.5 * self._spoken_of
        rough = (6 - 2 * trust) * words + 4 * trust * self._near + timely + who + 3 * self._ids
        matching = (words > 0) | (self._near > 0) | (timely > 0.5)
        leads = self._best(rough, self._visible & matching, _LEADS)[:_LEADS]
        lead = np.zeros(len(rough) + 1)  # The spare last place is what NOWHERE reads.
        lead[leads] = softmax(rough[leads])
        hop = self._hop(leads[:_HOPS], lead)
        wanted, beside = self._wanted, self._index.around(leads, 2, self._visible).ravel()
        channels = [
            self._best(rough, wanted & matching, max(limit, 2 * _PER_CHANNEL)),
            self._best(6 * words + who, wanted & (words > 0), _PER_CHANNEL),
            self._best(4 * self._near + who, wanted & (self._near > 0), _PER_CHANNEL),
            self._best(rough, wanted & (timely > 1), _PER_CHANNEL),
            self._best(hop, wanted & (hop > 0), _PER_CHANNEL // 3),
            beside[(beside != NOWHERE) & wanted[beside]],
        ]
        if np.count_nonzero(wanted) <= 2 * _PER_CHANNEL:
            channels = [np.flatnonzero(wanted)]
        return self._measure(np.unique(np.concatenate(channels)), lead, hop)

    def _best(self, scores: Floats, among: Mask, count: int) -> Rows:
        """The best rows, best first. If most are copies of a few texts, the next best follow."""
        rows, found = np.flatnonzero(among), []
        for _ in range(_CROWDED_ROUNDS):
            # Of equals the newest is kept, by a tilt too slight to matter otherwise.
            tilted = -scores[rows] - rows * 1e-12
            best = np.argpartition(tilted, count)[:count] if len(rows) > count else np.arange(len(rows))
            found.append(rows[best[tilted[best].argsort()]])
            if len(rows) <= count or 2 * len(set(self._likeness(found[-1]).tolist())) > count:
                break
            rows = rows[~np.isin(self._likeness(rows), self._likeness(found[-1]))]
        return np.concatenate(found)

    def _likeness(self, rows: Rows) -> Rows:
        """A number that near-duplicates mostly share."""
        return self._index["sketch"].view(np.uint32)[rows, 0].astype(np.intp)

    def _hop(self, leads: Rows, lead: Floats) -> Floats:
        """How much each row shares the leads' rare words, those of the question aside."""
        theirs = {
            row: dict.fromkeys(
                t
                for t in terms(indexable(self._index.records[row])[:_HOP_CHARS])
                if t not in self._query.terms
            )
            for row in leads.tolist()
        }
        hop = np.zeros(len(self._visible))
        for row, own in theirs.items():
            scores = Keywords(self._index, dict.fromkeys(own, 1.0), self._visible).scores()
            if scores[row]:
                scores *= lead[row] / scores[row]
                scores[row] = 0
                hop += scores
        return hop

    def _measure(self, rows: Rows, lead: Floats, hop: Floats) -> Signals:
        index, query = self._index, self._query
        if not len(rows):
            return Signals(rows, {}, np.zeros(0, bool), 0, np.zeros((0, 0), bool), [])
        around = index.around(rows, _REACH, self._visible)
        there, previous = around != NOWHERE, around[_REACH - 1]
        counts, telling = self._keywords.counts(around)
        counts *= there[:, :, None]
        lengths = (index["length"][around] * there).astype(np.float32)
        shares = self._keywords.worth[telling] / max(self._keywords.worth.sum(), 1e-9)
        holds = counts[_REACH] > 0
        covered = float((holds @ shares).max())
        exchange, passage = (
            _relative(stretch_scores(counts, lengths, shares, s)) for s in (_EXCHANGE, _PASSAGE)
        )
        brisk = 1 / (1 + (lengths.sum(axis=0) / there.sum(axis=0) / _BRISK_TERMS) ** 2)
        like, words = self._meaning.of(rows), self._words[rows]
        meaning, assistant = like.trust * like.distinct, self._assistant[rows]
        sessions = index.sessions.values
        at, dated = index["at"][rows], index["first_day"][rows] > 0
        values = {
            "words": words,
            "words_alone": words * (1 - like.trust),
            "exact_id": self._ids[rows],
            "brings_up": (holds & ~counts[:_REACH].any(axis=0)) @ shares,
            "meaning": meaning,
            "plain_meaning": like.trust * like.plain,
            "meaning_for_self": meaning * query.about_self,
            "exchange": exchange * covered,
            "passage": passage * brisk,
            "answers": self._words[previous] * index["asks"][previous] * there[_REACH - 1] * brisk,
            "follows_lead": lead[around[_REACH - 2 : _REACH]].sum(axis=0) * brisk,
            "session": np.bincount(sessions, lead[:-1])[sessions[rows]] - lead[rows],
            "second_hop": hop[rows],
            "second_hop_alone": hop[rows] * (1 - like.trust),
            "said_then": self._said[rows],
            "speaks_of_then": self._spoken_of[rows],
            "tells_when": dated * query.asks_when,
            "speaker": self._named[rows] * (len(query.speakers) == 1),
            "first_speaker": self._named[rows] * (len(query.speakers) > 1),
            "assistant": assistant * (not query.asks_assistant),
            "assistant_asked": assistant * query.asks_assistant * (0.3 + np.maximum(exchange, meaning)),
            "news": index["new_terms"][rows] / (index["distinct"][rows] + 6),
            "personal": index["personal"][rows],
            "event": dated * brisk,
            "substance": np.log1p(lengths[_REACH]) / 3 * brisk,
            "asks": index["asks"][rows],
            "preference": index["preference"][rows] * query.asks_advice,
            "wish": index["wish"][rows],
            "recent": (at - at.min()) / max(np.ptp(at), 1e-9),
        }
        timely = np.maximum(self._said[rows], self._spoken_of[rows])
        related = (passage > 0) | (hop[rows] > 0) | (timely > 0.1) | (like.cosine > _LEAST_COSINE)
        related |= lead[around[_REACH - 2 : _REACH + 1]].any(axis=0) & (like.cosine.max() > 2 * _LEAST_COSINE)
        strength = max(covered, float((like.trust * like.cosine).max()) * 1.5, float(timely.max()) / 2)
        return Signals(
            rows, values, related, min(strength, 1), holds, [self._keywords.terms[n] for n in telling]
        )


def softmax(values: Floats) -> Floats:
    raised = np.exp(values - values.max(initial=-np.inf))
    shares: Floats = raised / raised.sum()
    return shares


def _relative(scores: Floats) -> Floats:
    return scores / max(float(scores.max()), 1e-9)
