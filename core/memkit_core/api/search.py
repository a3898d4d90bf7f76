"""Finding what was said."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from memkit_core.api.scope import asynchronous
from memkit_core.api.transcript import TranscriptMethods
from memkit_core.errors import MemkitError
from memkit_core.recall.filters import Filters
from memkit_core.recall.index import Index
from memkit_core.recall.query import Query, understand
from memkit_core.recall.ranking import Candidate, Ranking, rank
from memkit_core.recall.tables import Floats
from memkit_core.records.turns import Role, Turn
from memkit_core.text.checks import checked_json, checked_names, well_formed
from memkit_core.text.indexable import indexable

logger = logging.getLogger("memkit")

_RECENT_TURNS = 2


@dataclass(frozen=True)
class Hit:
    """Something that `search()` found."""

    id: str
    #: Word for word, with secrets masked.
    text: str
    #: Roughly the chance that it is needed, from 0 to 1.
    score: float
    #: The reasons for its rank, strongest first.
    why: str
    role: Role
    name: str | None
    at: datetime
    session: str
    kind: str
    metadata: dict[str, Any]
    #: The shared space that it comes from, or None for the user's own memory.
    shared: str | None


class SearchMethods(TranscriptMethods):
    def search(
        self,
        query: str,
        k: int = 10,
        *,
        since: datetime | None = None,
        until: datetime | None = None,
        session: str | Sequence[str] | None = None,
        role: Role | Sequence[Role] | None = None,
        kind: str | Sequence[str] | None = None,
        metadata: dict[str, Any] | None = None,
    ) -> list[Hit]:
        """The `k` memories that best answer the query, from all of this user's sessions.

        `since` is inclusive and `until` is not. A hit has every key and value of `metadata`.
        """
        if not isinstance(k, int) or k < 0:
            raise ValueError(f"k must be a whole number that is not negative, not {k!r}")
        filters = Filters(
            since=None if since is None else self._when("since", since),
            until=None if until is None else self._when("until", until),
            sessions=None if session is None else checked_names("session", session),
            roles=None if role is None else checked_names("role", role),
            kinds=None if kind is None else checked_names("kind", kind),
            metadata=checked_json("metadata", {} if metadata is None else metadata),
        )
        with self._audited("search") as event:
            ranking = self._find(self._understand(query), k, filters)
            event.ids = tuple(candidate.record.id for candidate in ranking.candidates)
        return [_hit(candidate) for candidate in ranking.candidates]

    asearch = asynchronous(search)

    def _rank(
        self,
        query: str,
        *,
        limit: int,
        recent: Sequence[Turn] = (),
        exclude: Collection[str] = (),
        hints: Sequence[str] = (),
    ) -> Ranking:
        """What is worth recalling for a message that follows the `recent` turns, oldest first."""
        asked = self._understand(query, recent, hints)
        return Ranking() if asked.small_talk else self._find(asked, limit, Filters(exclude=exclude))

    def _understand(self, query: str, recent: Sequence[Turn] = (), hints: Sequence[str] = ()) -> Query:
        if not isinstance(query, str):
            raise TypeError(f"query must be a string, not {type(query).__name__}")
        before = [indexable(turn) for turn in recent[-_RECENT_TURNS - 1 :] if turn.text != query]
        now = self._engine.now().astimezone(self._zone)
        return understand(well_formed(query), now, before[-_RECENT_TURNS:], hints)

    def _find(self, query: Query, limit: int, filters: Filters) -> Ranking:
        ranking = Ranking()
        meaning = self._embed(query, ranking)
        for name, log in {None: self._log, **self._shared}.items():
            with self._view(log) as view:
                index = view.part(Index)
                if index.records:
                    visible = index.visible(self._domains)
                    found = rank(index, query, meaning, visible, filters.apply(index, visible), limit)
                    for candidate in found:
                        candidate.shared = name
                    ranking.candidates += found
        ranking.candidates = sorted(ranking.candidates, key=lambda candidate: -candidate.score)[:limit]
        return ranking

    def _embed(self, query: Query, ranking: Ranking) -> tuple[str, Floats] | None:
        embedder = self._engine.embedder
        if embedder is None or query.small_talk:
            return None
        try:
            return embedder.name, embedder.query(query.text)
        except MemkitError as error:
            ranking.missing.append(f"Recall was by keyword alone: {error}.")
            logger.warning("recall is by keyword alone: %s", error)
            return None


def _hit(candidate: Candidate) -> Hit:
    turn = candidate.record
    return Hit(
        id=turn.id,
        text=candidate.text,
        score=candidate.score,
        why=candidate.why,
        role=turn.role,
        name=turn.name,
        at=turn.at,
        session=turn.session,
        kind=type(turn).__name__.lower(),
        metadata=checked_json("metadata", turn.metadata),
        shared=candidate.shared,
    )
