"""Deleting records together with everything that was derived from them."""

from collections.abc import Callable, Collection

from memkit_core.errors import ConflictError
from memkit_core.log.log import Log
from memkit_core.records import Record


def delete_with_derived(
    log: Log,
    chosen: Callable[[Record], bool],
    *,
    erasing: bool,
    ids: Collection[str] = (),
    before: Callable[[Collection[str]], None] = lambda doomed: None,
    spare: Callable[[Record], bool] = lambda record: False,
) -> dict[str, Record]:
    """Delete the chosen records, those with these ids, and their descendants. Returns what went.

    Erasing leaves tombstones. Clearing leaves none, and spares the records that survive a clear.
    `before` is told what is about to go. A descendant that `spare` picks stays, with its own.
    """
    gone: dict[str, Record] = {}
    doomed, position = set(ids), 0
    while True:
        found: dict[str, Record] = {}
        try:
            # Sources come before what is derived from them, so one pass finds every descendant.
            for record in log.records(position):
                position = record.position
                derived = not doomed.isdisjoint(record.parents) and (erasing or not record.survives_clear)
                if (derived and not spare(record)) or record.id in doomed or (not gone and chosen(record)):
                    doomed.add(record.id)
                    found[record.id] = record
        except ConflictError:
            return gone  # The whole log was erased meanwhile.
        if not found:
            return gone
        before(found)
        # This voids the work in flight. The next pass takes what it appended while this one read.
        log.delete(found, tombstones=erasing)
        gone |= found
