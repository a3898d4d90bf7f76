"""Reading one lane of a log quickly: from saved stretches where there are any, and else entry by entry."""

from collections.abc import Iterator

from memkit_core.log.log import PAGE, Log, Page
from memkit_core.records.base import Lane
from memkit_core.stores import STRETCH, Head


def scan(log: Log, lane: Lane, after: int, head: Head) -> Iterator[Page]:
    """The lane's records past a position, up to a head and no further."""
    while after < head.position:
        end = Head(head.generation, min(head.position, after // STRETCH * STRETCH + PAGE))
        pieces = list(_pieces(log, lane, after, end))
        yield Page([r for piece in pieces for r in piece.records], end, sum(piece.nbytes for piece in pieces))
        after = end.position


def _pieces(log: Log, lane: Lane, after: int, end: Head) -> Iterator[Page]:
    whole = range((after + STRETCH - 1) // STRETCH, end.position // STRETCH)
    for stretch in log.saved(lane, whole, end):
        if after < (start := stretch.reached.position - STRETCH):
            yield _unsaved(log, lane, after, Head(end.generation, start))
        yield stretch
        after = stretch.reached.position
    if after < end.position:
        yield _unsaved(log, lane, after, end)


def _unsaved(log: Log, lane: Lane, after: int, end: Head) -> Page:
    page = log.between(after, end)
    return page.keeping([record for record in page.records if record.lane == lane])
