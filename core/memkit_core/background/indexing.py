"""Steps that prepare turns for recall."""

from collections.abc import Iterator, Sequence

from memkit_core.engine import Engine
from memkit_core.log.log import Log
from memkit_core.records import Record


def embed(engine: Engine, log: Log, records: Sequence[Record]) -> Iterator[list[Record]]:
    yield []


def save_index(engine: Engine, log: Log, records: Sequence[Record]) -> Iterator[list[Record]]:
    yield []
