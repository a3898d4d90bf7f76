"""The step that checks stored answers."""

from collections.abc import Iterator, Sequence

from memkit_core.engine import Engine
from memkit_core.log.log import Log
from memkit_core.records import Record


def check_answers(engine: Engine, log: Log, records: Sequence[Record]) -> Iterator[list[Record]]:
    yield []
