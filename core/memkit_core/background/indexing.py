"""Steps that prepare turns for recall."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import accumulate

from memkit_core.engine import Engine
from memkit_core.errors import ConflictError, MemkitError, UnavailableError
from memkit_core.log.log import Log
from memkit_core.models.embedder import Embedder
from memkit_core.recall.analysis import analyse
from memkit_core.recall.passages import to_embed
from memkit_core.recall.tables import pack
from memkit_core.records import Record
from memkit_core.records.base import derived_id
from memkit_core.records.recall import Block, Embedding
from memkit_core.records.turns import Turn
from memkit_core.text.indexable import indexable

_EMBEDDED_AT_ONCE = 16
#: The analysis is saved each time the log passes a multiple of this many positions.
_SAVE_EVERY = 64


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


def save_index(engine: Engine, log: Log, records: Sequence[Record]) -> Iterator[list[Record]]:
    """Save the keyword analysis of each stretch of the log that this batch completes."""
    start, end = (p // _SAVE_EVERY * _SAVE_EVERY for p in (records[0].position - 1, records[-1].position))
    if start == end:
        return
    # A block goes when any of its turns does, so sessions, which are cleared whole, don't share one.
    groups = defaultdict(list)
    earlier = log.page(start, log.head(), _SAVE_EVERY).records
    for record in [*(record for record in earlier if record.position < records[0].position), *records]:
        if isinstance(record, Turn) and record.position <= end:
            groups[record.session, record.domains].append(record)
    yield [analyse(turns) for turns in groups.values()]


def mend_index(log: Log, erased: Iterable[Record]) -> None:
    """Save the analysis again for the turns that shared a block with an erased one."""
    blocks = [record for record in erased if isinstance(record, Block)]
    while blocks:
        with suppress(ConflictError):  # Another deletion may have taken more of them.
            generation = log.head().generation
            left = log.get([id_ for block in blocks for id_ in block.parents])
            turns = {id_: stored.record for id_, stored in left.items() if isinstance(stored.record, Turn)}
            groups = ([turns[id_] for id_ in block.parents if id_ in turns] for block in blocks)
            if mended := [analyse(group) for group in groups if group]:
                log.append(mended, generation=generation)
            return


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
