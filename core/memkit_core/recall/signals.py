"""Gathers the candidates for a question, and measures the signals that the formula weighs.

A rough score of every row finds the best few, which are called the leads. The candidates are the best rows by
keyword, by vector and by date, the neighbours of the leads, and the rows that share the leads' rare words
(the "second hop"). Only the candidates are measured in detail.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from memkit_core.recall.analysis import is_standing_instruction
from memkit_core.recall.arrays import Floats, Mask, Rows
from memkit_core.recall.date_scores import date_fit
from memkit_core.recall.index import NOWHERE, RecallIndex
from memkit_core.recall.keyword_scores import RADIUS, KeywordMatch, KeywordScorer, rare_terms, useful_terms
from memkit_core.recall.query import Query
from memkit_core.recall.vector_scores import NearestTurns, QueryVector, VectorMatch, VectorScorer
from memkit_core.text.parsed import parse

_PER_SCORE = 60
_LEADS, _HOP_LEADS = 24, 5
_MANY_ROWS = 4000
_HOP_CHARS = 600
#: A lead's word is rare if at most this many rows hold it, or at most this share of them.
_RARE_ROWS, _RARE_SHARE = 500, 0.01
#: A turn that shares more of a lead's words than this is a variant of it, and must not overtake it.
_MOST_HOP = 0.4
#: If there are this many candidates for each different text, other texts are sought, for up to this many
#: rounds.
_MOST_COPIES, _VARIETY_ROUNDS = 4, 3

#: A match with this share of the best one's score counts as equally good.
_AS_GOOD = 0.8
#: A cosine below this is no sign that two texts have anything in common.
_LEAST_COSINE = 0.1


@dataclass(frozen=True)
class CandidateSignals:
    """The candidate rows for one question, and what was measured of each."""

    rows: Rows
    #: This maps each weight's name to a value for each row. Most values lie between 0 and 1.
    values: dict[str, Floats]
    #: These rows have something to do with the question, however little.
    related: Mask
    #: This says how well the best row matches, from 0 to 1, whatever the other rows are like.
    strength: float
    #: This says which of `terms` each row holds.
    holds: Mask
    terms: list[str]
    #: This maps each name in `NEED` to a value for each row. The values show whether the question needs
    #: memory at all.
    needs: dict[str, Floats]


class CandidateScorer:
    """A scorer of one index for one question.

    All `visible` rows affect the scores, but only the `wanted` rows may become candidates.
    """

    def __init__(
        self,
        index: RecallIndex,
        query: Query,
        query_vector: QueryVector | None,
        visible: Mask,
        wanted: Mask,
        nearby: NearestTurns | None,
    ) -> None:
        self._index, self._query, self._visible, self._wanted = index, query, visible, wanted
        self._keywords = KeywordScorer(index, useful_terms(index, query.terms, visible), visible, query.stems)
        self._vectors = VectorScorer(index, query_vector, visible, nearby)
        scores = self._keywords.scores()
        self._word_scores = scores / max((scores * wanted).max(), scores.max() / 2, 1e-9)
        self._vector_scores = self._vectors.scores
        self._id_scores = self._keywords.exact_matches(query.ids)
        self._said_then, self._speaks_of_then = date_fit(index, query.dates)
        if query.asks_advice:  # "What should I cook today?" is not about what was said today.
            self._said_then[:] = 0
        self._assistant = index.speakers.among(s for s in index.speakers.numbers if s[0] == "assistant")
        self._named = index.speakers.among(s for s in index.speakers.numbers if s[1] in query.speakers[:1])
        self._assistant_penalty = 0 if query.asks_assistant else self._said_by_others()

    def signals(self, limit: int) -> CandidateSignals:
        """Choose the candidates for a search that wants `limit` results, and measure them."""
        trust, words, near, wanted = self._vectors.trust, self._word_scores, self._vector_scores, self._wanted
        # The rough score is the formula in round figures, on the cheap signals only.
        assistant_bonus = np.float32(self._query.asks_assistant - 3 * self._assistant_penalty)
        speaker_bonus = np.float32(2.5) * self._named + assistant_bonus * self._assistant
        date_score = 3.5 * self._said_then + np.float32(1.5) * self._speaks_of_then
        rough = (6 - 2 * trust) * words + 4 * trust * near + date_score + speaker_bonus + 3 * self._id_scores
        has_words, is_near = words > 0, near > 0
        matching = has_words | is_near | (date_score > 0.5)
        leads = _best(rough, self._visible & matching, _LEADS)
        leads = leads[np.lexsort((-leads, -rough[leads]))]
        lead_shares = np.zeros(len(rough) + 1, np.float32)  # The spare last place is what NOWHERE reads.
        lead_shares[leads] = softmax(rough[leads])
        hop = self._second_hop(leads[:_HOP_LEADS], lead_shares)
        if np.count_nonzero(wanted) <= 2 * _PER_SCORE:
            return self._measure(np.flatnonzero(wanted), leads, lead_shares, hop)
        beside = self._index.windows(leads, 2, self._visible).ravel()
        candidates = [
            *self._best_with_variety(rough, wanted & matching, max(limit, 2 * _PER_SCORE)),
            _best(6 * words + speaker_bonus, wanted & has_words, _PER_SCORE),
            _best(4 * near + speaker_bonus, wanted & is_near, _PER_SCORE),
            _best(rough, wanted & (date_score > 1), _PER_SCORE),
            _best(hop, wanted & (hop > 0), _PER_SCORE // 3),
            _best(rough, wanted & self._index["wish"] & ~self._assistant, _PER_SCORE // 6),
            beside[(beside != NOWHERE) & wanted[beside]],
        ]
        chosen = np.zeros(len(wanted), bool)
        chosen[np.concatenate(candidates)] = True
        return self._measure(np.flatnonzero(chosen), leads, lead_shares, hop)

    def _said_by_others(self) -> float:
        """Return how near other speakers come to the best match, from 0 to 1.

        An assistant often only repeats what others said, so its turns lose merit by this measure.
        """
        others, trust = ~self._assistant, self._vectors.trust
        theirs = (self._word_scores * others).max() + trust * (self._vector_scores * others).max()
        best = self._word_scores.max() + trust * self._vector_scores.max()
        return min(1, float(theirs / max(best, 1e-9)) / _AS_GOOD) ** 2

    def _best_with_variety(self, scores: Floats, among: Mask, count: int) -> Iterator[Rows]:
        """Yield the best rows, and while most of those are copies of a few texts, the best other rows too."""
        # Near-duplicates mostly share the start of their sketches.
        families = self._index["sketch"].view(np.uint16)[:, 0]
        for _ in range(_VARIETY_ROUNDS):
            yield (best := _best(scores, among, count))
            seen = np.zeros(1 << 16, bool)
            seen[families[best]] = True
            if len(best) < count or _MOST_COPIES * np.count_nonzero(seen) > count:
                return
            among, count = among & ~seen.take(families), _PER_SCORE // 2

    def _second_hop(self, leads: Rows, lead_shares: Floats) -> Floats:
        """Return how much each row shares the leads' rare words, apart from the question's own words."""
        # Only the terms that the index has for a lead count, so a secret in its text has no effect.
        said = (parse(self._index.records[row].text[:_HOP_CHARS]).terms for row in leads)
        others = [term for term in dict.fromkeys(chain(*said)) if term not in self._query.terms]
        most = max(_RARE_ROWS, int(np.count_nonzero(self._visible) * _RARE_SHARE))
        theirs = dict.fromkeys(rare_terms(self._index, others, self._visible, most), 1.0)
        shares = np.zeros(len(self._visible), np.float32)
        shares[leads] = lead_shares[leads]
        hop = KeywordScorer(self._index, theirs, self._visible, {}).shared_with(shares)
        if hop.max() > _MOST_HOP:
            # Little else keeps a short question's best lead ahead of its variants, so it gains as they do.
            hop[leads[0]] = max(hop[leads[0]], _MOST_HOP * (1 - self._query.detail))
        return np.minimum(hop, _MOST_HOP)

    def _measure(self, rows: Rows, leads: Rows, lead_shares: Floats, hop: Floats) -> CandidateSignals:
        index, query = self._index, self._query
        if not len(rows):
            return CandidateSignals(rows, {}, np.zeros(0, bool), 0, np.zeros((0, 0), bool), [], {})
        windows = index.windows(rows, RADIUS, self._visible)
        by_word = self._keywords.match_windows(windows)
        by_vector = self._vectors.match_rows(rows, lead_shares)
        words, short_turns = self._word_scores[rows], by_word.short_turns
        # These are the shares of the two turns before each row, and then of the row itself.
        nearby_leads = lead_shares[windows[RADIUS - 2 : RADIUS + 1]]
        previous, covered = windows[RADIUS - 1], float(by_word.coverage.max())
        meaning, plain = by_vector.trust * by_vector.distinct, by_vector.trust * by_vector.plain
        assistant, sessions = self._assistant[rows], index.sessions.values
        asked_for = assistant * query.asks_assistant
        replies = (previous != NOWHERE) & (index.speakers.values[previous] != index.speakers.values[rows])
        answers = replies * index["asks"][previous] * short_turns
        following = windows[RADIUS + 1]
        next_in_meaning = (following != NOWHERE) * self._vectors.trust * self._vector_scores[following]
        window, detail = by_word.window * short_turns, query.detail
        session = np.sqrt((sessions[rows, None] == sessions[leads]) @ lead_shares[leads])
        wish = index["wish"][rows] * np.sqrt(np.maximum(words, plain).clip(0.3, 1))
        values = {
            "words": words,
            "words_without_vectors": words * (1 - by_vector.trust),
            "words_in_long_turns": words * (1 - short_turns),
            "words_about_past": words * (1 - short_turns) * query.looks_back,
            "all_words": by_word.coverage**4,
            "exact_id": self._id_scores[rows],
            "first_mention": by_word.first_mention,
            "meaning": meaning,
            "plain_meaning": plain,
            "meaning_for_self": meaning * query.about_self,
            # A turn that has the question's words is also near it in meaning, which must not count twice.
            "words_and_meaning": np.minimum(words, meaning.clip(0)),
            "exchange": by_word.exchange * covered,
            "window": window,
            "window_for_detail": window * detail,
            "answers": answers * self._word_scores[previous],
            "answers_in_meaning": answers * self._vectors.trust * self._vector_scores[previous],
            "next_in_meaning": next_in_meaning * short_turns,
            "follows_lead": np.sqrt(nearby_leads[:-1].sum(axis=0)) * short_turns,
            "opens_session": (windows[RADIUS - 2] == NOWHERE) * short_turns,
            "session": session,
            "session_for_detail": session * detail,
            "second_hop": hop[rows],
            "second_hop_without_vectors": hop[rows] * (1 - by_vector.trust),
            "second_hop_in_meaning": by_vector.trust * by_vector.to_leads.clip(max=_MOST_HOP),
            "said_then": self._said_then[rows],
            "speaks_of_then": self._speaks_of_then[rows],
            "speaker": self._named[rows] * (len(query.speakers) == 1),
            "first_speaker": self._named[rows] * (len(query.speakers) > 1),
            "assistant": assistant * self._assistant_penalty,
            "assistant_asked": asked_for * (0.3 + np.maximum(by_word.exchange, meaning)),
            "wish": wish,
            "instruction": wish * self._instructions(rows),
            **self._traits(rows, short_turns),
        }
        date_score = np.maximum(self._said_then[rows], self._speaks_of_then[rows])
        related = (by_word.window > 0) | (hop[rows] > 0) | (date_score > 0.1)
        related |= by_vector.cosine > _LEAST_COSINE
        related |= nearby_leads.any(axis=0) & (by_vector.cosine.max() > 2 * _LEAST_COSINE)
        closest = float((by_vector.trust * by_vector.cosine).max())
        strength = min(max(covered, closest * 1.5, float(date_score.max()) / 2), 1)
        needs = self._need_signals(~assistant, by_word, by_vector, date_score)
        return CandidateSignals(rows, values, related, strength, by_word.holds, by_word.terms, needs)

    def _need_signals(
        self, not_assistant: Mask, by_word: KeywordMatch, by_vector: VectorMatch, date_score: Floats
    ) -> dict[str, Floats]:
        """Return the signals that show whether the question needs memory at all.

        They are not relative to the best match, because even an unrelated question has a best match.
        """
        query, close = self._query, by_vector.closeness
        without_vectors = not_assistant * (1 - by_vector.trust)
        words = [term for term in query.terms if " " not in term]
        asked = {
            "any_question": 1,
            "no_vectors": 1 - self._vectors.trust,
            "about_self": query.about_self,
            "names_a_speaker": bool(query.speakers),
            "asks_advice": query.asks_advice,
            "follows_up": query.follows_up,
            "numbers": sum(word[0].isdigit() for word in words) / max(len(words), 1),
        }
        return {name: np.full(len(not_assistant), float(value)) for name, value in asked.items()} | {
            "fits_date": date_score,
            "close": close,
            "close_to_user": close * not_assistant,
            "covered": by_word.coverage,
            "covered_without_vectors": by_word.coverage * without_vectors,
            "rare_without_vectors": by_word.term_weight / 10 * without_vectors,
        }

    def _instructions(self, rows: Rows) -> Mask:
        """Return which of these rows hold a standing instruction that could apply to the question."""
        found: Mask = self._index["wish"][rows] & (not self._query.looks_back)
        found[found] = [is_standing_instruction(self._index.records[row]) for row in rows[found]]
        return found

    def _traits(self, rows: Rows, short_turns: Floats) -> dict[str, Floats]:
        """Return the signals that make a turn likely to be needed, whatever it is about."""
        index = self._index
        at, dated = index["at"][rows], index["first_day"][rows] > 0
        length = np.log1p(index["length"][rows]) / 3
        return {
            "new_term_share": index["new_terms"][rows] / (index["distinct"][rows] + 6),
            "names": np.log1p(index["names"][rows], dtype=float) * short_turns,
            "personal": index["personal"][rows],
            "event": dated * short_turns,
            "tells_when": dated * self._query.asks_when,
            "length_among_short_turns": length**2 * short_turns,
            "length": length,
            # People ask each other about the listener, whereas a question to an assistant tells of the asker.
            "question_share": index["questions"][rows] / 100 * short_turns * bool(self._query.speakers),
            "recent": (at - at.min()) / max(np.ptp(at), 1e-9),
        }


def softmax(values: Floats) -> Floats:
    raised = np.exp(values - values.max(initial=-np.inf))
    shares: Floats = raised / raised.sum()
    return shares


def _best(scores: Floats, among: Mask, count: int) -> Rows:
    """Return the `count` highest-scoring rows of a mask, in no particular order. Ties go to the newest."""
    if np.count_nonzero(among) > _MANY_ROWS:
        # A sample shows cheaply what the best must at least reach.
        step = len(among) // _MANY_ROWS | 1
        if len(sample := scores[::step].compress(among[::step])) > count:
            among = among & (scores >= np.partition(sample, -count)[-count])
    rows = among.nonzero()[0]
    return rows[(scores[rows] + rows * 1e-12).argpartition(-count)[-count:]] if len(rows) > count else rows
