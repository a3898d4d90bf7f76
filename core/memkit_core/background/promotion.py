"""Steps that promote turns to facts."""

from collections.abc import Iterator, Sequence

from memkit_core.engine import Engine
from memkit_core.log.log import Log
from memkit_core.records import Record


def promote(engine: Engine, log: Log, records: Sequence[Record]) -> Iterator[list[Record]]:
    yield []


def promote_by_model(engine: Engine, log: Log, records: Sequence[Record]) -> Iterator[list[Record]]:
    yield []
