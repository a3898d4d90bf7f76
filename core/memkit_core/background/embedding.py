"""The step that gives turns their vectors."""

from collections.abc import Iterator, Sequence
from itertools import accumulate

from memkit_core.engine import Engine
from memkit_core.errors import MemkitError, UnavailableError
from memkit_core.log.log import Log
from memkit_core.models.embedder import Embedder
from memkit_core.recall.passages import to_embed
from memkit_core.recall.tables import pack
from memkit_core.records import Record
from memkit_core.records.base import derived_id
from memkit_core.records.recall import Embedding
from memkit_core.records.turns import Turn
from memkit_core.text.indexable import indexable

_EMBEDDED_AT_ONCE = 16


def embed(engine: Engine, log: Log, records: Sequence[Record]) -> Iterator[list[Record]]:
    """Give each turn its vectors. A text that the model refuses holds up no other."""
    embedder = engine.embedder
    assert embedder
    turns = {_embedding_id(embedder, record): record for record in records if isinstance(record, Turn)}
    done = log.get(list(turns))
    waiting = [turn for id_, turn in turns.items() if id_ not in done]
    refusals = []
    for start in range(0, len(waiting), _EMBEDDED_AT_ONCE):
        group = waiting[start : start + _EMBEDDED_AT_ONCE]
        try:
            yield _embeddings(embedder, group)
        except UnavailableError:
            embedder.documents(["hello"])  # If this fails too, it is an outage, and the batch waits.
            for turn in group:
                try:
                    yield _embeddings(embedder, [turn])
                except UnavailableError as error:
                    refusals.append(error)
    if refusals:
        raise MemkitError(f"no vector for {len(refusals)} of the turns: {refusals[0]}")


def _embedding_id(embedder: Embedder, turn: Turn) -> str:
    return derived_id("embedding", embedder.name, turn.id)


def _embeddings(embedder: Embedder, turns: Sequence[Turn]) -> list[Record]:
    passages = [to_embed(indexable(turn)) for turn in turns]
    if not any(passages):
        return []
    vectors = embedder.documents([passage for some in passages for passage in some])
    return [
        Embedding(
            id=_embedding_id(embedder, turn),
            at=turn.at,
            session=turn.session,
            domains=turn.domains,
            parents=(turn.id,),
            model=embedder.name,
            width=vectors.shape[1],
            vectors=pack(vectors[end - len(some) : end]),
        )
        for turn, some, end in zip(turns, passages, accumulate(map(len, passages)), strict=True)
        if some
    ]
