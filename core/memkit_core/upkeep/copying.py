"""Copying a whole store into another, resumably, and verifying the copy."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from itertools import groupby

from memkit_core.errors import StoreError
from memkit_core.log.cipher import master_key, new_cipher, relock, unlock
from memkit_core.log.log import AUDIT_SUFFIX, Log, Logs, Stored
from memkit_core.records.base import UNSTAMPED, Gap, derived_id
from memkit_core.stores import Entry, Location, open_store

_BATCH = 500


@dataclass(frozen=True)
class Copied:
    #: Users, shared spaces and their audit trails.
    logs: int
    #: Records and tombstones that were read back and found equal.
    verified: int
    #: How many of them this run wrote; an earlier run wrote the rest.
    written: int


def copy_store(
    source: Location,
    target: Location,
    *,
    key: str | bytes | None = None,
    target_key: str | bytes | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Copied:
    """Copy everything into a new store, encrypted with `target_key`, or else with the source's `key`.

    Running it again finishes an interrupted copy, and brings a finished one up to date.
    """
    now, key = partial(datetime.now, UTC), master_key(key)
    with closing(open_store(source, create=False)) as old, closing(open_store(target)) as new:
        if old.location == new.location:
            raise StoreError("the source and the target are the same store")
        ours = Logs(old, unlock(old, key), now)
        master = key if target_key is None else target_key
        theirs = Logs(new, unlock(new, master), now)
        if theirs.cipher.naming_key != ours.cipher.naming_key:
            if any(theirs.everything()):
                raise StoreError(f"{new.location} holds other memories; copy into a new store")
            cipher = new_cipher(master, ours.cipher.naming_key)
            relock(new, cipher, master)
            theirs = Logs(new, cipher, now)
        logs, verified, written = list(ours.everything()), 0, 0
        for done, log in enumerate(logs, 1):
            counts = _copy_log(ours, theirs, log)
            verified, written = verified + counts[0], written + counts[1]
            progress(done, len(logs))
        return Copied(len(logs), verified, written)


def _copy_log(ours: Logs, theirs: Logs, log: Log) -> tuple[int, int]:
    copy, end = theirs.at(log.key, log.owner), log.head().position
    wanted = _contents(ours, log, end)
    _follow_deletions(theirs, copy, wanted, end)
    start = copy.head().position
    for places in _batches(range(start + 1, end + 1), wanted):
        _append(theirs, copy, places, wanted)
    _follow_deletions(theirs, copy, wanted, end)
    if _contents(theirs, copy, end) != wanted:
        raise StoreError(f"the copy of one log differs from its source; was {theirs.store.location} in use?")
    if ours.store.header(log.key) is None and theirs.store.header(log.key):
        copy.erase()  # The user's name and key go as they did in the source.
    return len(wanted), sum(position > start for position in wanted)


def _contents(logs: Logs, log: Log, end: int) -> dict[int, Stored | Entry]:
    """Each position's record with its bulk, or its tombstone."""
    ids = [record.id for record in log.records() if record.position <= end]
    found: dict[int, Stored | Entry] = {}
    for start in range(0, len(ids), _BATCH):
        found |= {s.record.position: s for s in log.get(ids[start : start + _BATCH]).values() if s.record}
    return found | {
        entry.position: entry for entry in logs.store.tombstones(log.key) if entry.position <= end
    }


def _follow_deletions(theirs: Logs, copy: Log, wanted: dict[int, Stored | Entry], end: int) -> None:
    """Delete what the source no longer has, but never what someone else wrote to the copy."""
    held = {record.position: record.id for record in copy.records()}
    keys = {n: item.id if isinstance(item, Entry) else item.key for n, item in wanted.items()}
    if copy.head().position > end or any(
        keys[n] != theirs.cipher.digest(held[n]) for n in held.keys() & keys
    ):
        raise StoreError(f"{theirs.store.location} has been written to since it was copied")
    if erased := [id_ for n, id_ in held.items() if isinstance(wanted.get(n), Entry)]:
        copy.delete(erased, tombstones=True)
    if cleared := [id_ for n, id_ in held.items() if n not in wanted]:
        copy.delete(cleared, tombstones=False)


def _batches(positions: range, wanted: dict[int, Stored | Entry]) -> Iterator[list[int]]:
    """Runs of positions that hold only tombstones, or none."""
    for _, run in groupby(positions, lambda n: (n // _BATCH, isinstance(wanted.get(n), Entry))):
        yield list(run)


def _append(theirs: Logs, copy: Log, places: Sequence[int], wanted: dict[int, Stored | Entry]) -> None:
    items = [wanted.get(n) for n in places]
    if tombstones := [item for item in items if isinstance(item, Entry)]:
        theirs.store.append(copy.key, tombstones, position=places[0] - 1, quiet=True)
        return
    stored = {n: item for n, item in zip(places, items, strict=True) if isinstance(item, Stored)}
    records = {n: item.record for n, item in stored.items() if item.record}
    copy.append(
        [records.get(n) or Gap(id=derived_id("gap", n), at=UNSTAMPED) for n in places],
        bulk={records[n].id: item.bulk for n, item in stored.items() if item.bulk},
        position=places[0] - 1,
        quiet=copy.key.endswith(AUDIT_SUFFIX),
    )
