"""One owner's log, in records rather than bytes."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache, partial
from typing import Literal, NamedTuple, TypeVar, get_args

import msgspec

from memkit_core.errors import ConflictError, EncryptionError
from memkit_core.log import codec
from memkit_core.log.cipher import STORE_OWNER, Cipher, check_lock
from memkit_core.records.base import GLOBAL, UNSTAMPED, Record, RecordGroup
from memkit_core.records.prompts import PROMPT_KEY
from memkit_core.records.turns import TurnAttachment
from memkit_core.stores import STRETCH, Entry, Head, Store

PAGE = 128 * STRETCH
AUDIT_SUFFIX = ".audit"
#: The logs of items have names that end so, and like audit trails they have no owner.
ITEMS_SUFFIX = ".items"

OwnerKind = Literal["user", "shared"]
T = TypeVar("T")


class Owner(NamedTuple):
    kind: OwnerKind
    name: str


class Stored(NamedTuple):
    """A record with its envelope. A tombstone has a fingerprint and no record."""

    key: str
    fingerprint: str
    record: Record | None
    bulk: TurnAttachment | None


class Page(NamedTuple):
    records: list[Record]
    #: The log has been read this far with this page.
    reached: Head
    nbytes: int

    def keeping(self, records: list[Record]) -> "Page":
        return Page(records, self.reached, self.nbytes * len(records) // max(len(self.records), 1))


class _Header(msgspec.Struct):
    owner: Owner | None
    key: bytes


class Logs:
    """The logs of one store."""

    def __init__(self, store: Store, cipher: Cipher, clock: Callable[[], datetime]) -> None:
        self.store = store
        self.cipher = cipher
        check = partial(check_lock, store, store.header(STORE_OWNER) or b"")
        # A log remembers its key, which saves a query on each write.
        self._open = lru_cache(maxsize=10_000)(partial(Log, store, cipher, clock, check))

    def of(self, owner: Owner) -> "Log":
        return self._open(self.cipher.digest(f"{owner.kind}:{owner.name}"), owner)

    def at(self, key: str, owner: Owner | None = None) -> "Log":
        """Return the log that the store knows by this name."""
        return self._open(key, owner)

    def __iter__(self) -> Iterator["Log"]:
        """Iterate over the logs of every user and shared space that has not been erased."""
        others = AUDIT_SUFFIX, ITEMS_SUFFIX
        return (log for log in self.everything() if not log.key.endswith(others) and log.owner)

    def everything(self) -> Iterator["Log"]:
        """Iterate over every log, including audit trails, items and erased logs."""
        return (self.at(key) for key in self.store.owners() if key != STORE_OWNER)


@dataclass(eq=False, repr=False)
class Log:
    _store: Store
    _names: Cipher
    _clock: Callable[[], datetime]
    _check_store: Callable[[], None]
    key: str
    _owner: Owner | None
    #: This counts how often the object has written to the log, or has tried to.
    writes: int = 0
    #: This holds the header as it was last read, and the cipher of its key.
    _unlocked: tuple[bytes, Cipher] | None = None

    @property
    def owner(self) -> Owner | None:
        """Return whose log this is, or None if it was erased, since that takes the name too."""
        data = None if self._owner else self._store.header(self.key)
        return self._owner if data is None else codec.decode(data, self._names, _Header).owner

    def head(self) -> Head:
        return self._store.head(self.key)

    def fingerprint(self, record: Record) -> str:
        """Return the record's fingerprint in the form in which the store keeps it."""
        whole = record.fingerprint()
        return whole and self._names.digest(self.key + whole, size=6)

    def append(
        self,
        records: Sequence[Record],
        *,
        bulk: Mapping[str, TurnAttachment] | None = None,
        generation: int | None = None,
        position: int | None = None,
        quiet: bool = False,
    ) -> list[bool]:
        """Add the records, all or none, and say which were new.

        Pass the `generation` of the view that derived records were made from, and its `position` as
        well for a read-modify-write; `ConflictError` then says that the log has moved on.
        """
        now = self._clock()
        while records:
            header, cipher = self._unlocked or self._unlock_for_writing(generation)
            entries = [self._entry(record, (bulk or {}).get(record.id), now, cipher) for record in records]
            self.writes += 1
            try:
                # The header is demanded because an erasure elsewhere may have destroyed the key in hand.
                return self._store.append(
                    self.key, entries, generation=generation, position=position, header=header, quiet=quiet
                )
            except ConflictError:
                self._unlocked = None
                head = self.head()
                if generation not in (None, head.generation) or position not in (None, head.position):
                    raise
        return []

    def page(self, after: int, head: Head, limit: int = PAGE) -> Page:
        """Return the next records past a position. `head` must have been read before this call."""
        rows = self._store.read(self.key, after, limit) if after < head.position else []
        last = rows[-1][0] if rows else after
        # Deletions leave gaps, so a short page means that everything up to the head is read.
        reached = Head(head.generation, last if len(rows) == limit else max(last, head.position))
        return self._page(rows, reached)

    def stamp(self, position: int) -> int | None:
        """Return a hash of the entry at a position, which shows whether the store was restored.

        Every read asks for this, so unlike a projection's `Bookmark` it decodes nothing. It means
        nothing in another process.
        """
        return _stamp(self._store.read(self.key, position - 1, 1) if position else [], position)

    def stamped(self, after: int, head: Head) -> tuple[int | None, Page, int | None]:
        """Return in one query the stamp at a position, the few records up to a head, and the stamp there."""
        rows = self._store.read(self.key, after - 1, head.position - after + 1)
        page = self._page([row for row in rows if after < row[0] <= head.position], head)
        return _stamp(rows, after), page, _stamp(rows, head.position)

    def records(self, after: int = 0, at_once: int = PAGE) -> Iterator[Record]:
        """Iterate over every record past a position, straight from the store, reading so many `at_once`."""
        head = self.head()
        while after < head.position:
            page = self.page(after, head, at_once)
            yield from page.records
            after = page.reached.position

    def between(self, after: int, head: Head) -> Page:
        """Return the records past a position, up to a head and no further."""
        page = self.page(after, head, head.position - after)._replace(reached=head)
        return page.keeping([record for record in page.records if record.position <= head.position])

    def saved(self, group: RecordGroup, segments: range, head: Head) -> list[Page]:
        """Return a record group's records in each of these segments that has been saved."""
        found = self._store.saved(self.key, group, segments) if segments else []
        lists = self._decoding(head, partial(codec.decode_lists, [data for _, data in found]))
        return [
            Page(records, Head(head.generation, (segment + 1) * STRETCH), len(data))
            for records, (segment, data) in zip(lists, found, strict=True)
        ]

    def save(self, segment: int, records: Sequence[Record], generation: int) -> bool:
        """Save these records by group, to be read in place of a segment until any of it is deleted.

        Returns False for a log that is erased, and so has no key to seal them with.
        """
        if (unlocked := self._unlock()) is None:  # The key in hand may be an erased one.
            return False
        groups = {
            group: [record for record in records if record.group == group] for group in get_args(RecordGroup)
        }
        values = {group: codec.encode(some, unlocked[1]) for group, some in groups.items()}
        self._store.save(self.key, segment, values, generation=generation)
        return True

    def note(self, segment: int, name: str) -> bytes | None:
        """Return a value that was saved with a segment, unless any of the segment was deleted since."""
        found = self._store.saved(self.key, name, range(segment, segment + 1))
        return found[0][1] if found else None

    def save_note(self, segment: int, name: str, sealed: bytes, generation: int) -> None:
        self._store.save(self.key, segment, {name: sealed}, generation=generation)

    def tail(self, session: str, limit: int) -> list[Stored]:
        """Return a session's last turns, orders and tombstones, without their attachments."""
        return self._fetch(lambda: self._store.tail(self.key, self._names.digest(session), limit))

    def get(self, ids: Sequence[str]) -> dict[str, Stored]:
        """Return the records with these ids that exist or have a tombstone, with their attachments."""
        keys = {self._names.digest(id_): id_ for id_ in ids}
        found = self._fetch(lambda: self._store.get(self.key, list(keys))) if keys else []
        return {keys[stored.key]: stored for stored in found}

    def delete(self, ids: Collection[str], *, tombstones: bool) -> int:
        """Delete records, and with them the notes on prompts, which may quote any of them."""
        self.writes += 1
        keys = [self._names.digest(id_) for id_ in {*ids, PROMPT_KEY}]
        return self._store.delete(self.key, keys, tombstones=tombstones)

    def erase(self) -> int:
        self.writes += 1
        self._unlocked = None
        return self._store.erase(self.key)

    def _page(self, rows: Sequence[tuple[int, bytes]], reached: Head) -> Page:
        records = self._decoding(reached, partial(codec.decode_records, rows)) if rows else []
        return Page(records, reached, sum(len(payload) for _, payload in rows))

    def _entry(self, record: Record, bulk: TurnAttachment | None, now: datetime, cipher: Cipher) -> Entry:
        recorded = now if record.recorded == UNSTAMPED else record.recorded
        # Only that very set is left out as the default. Any other would cost 200 bytes in every view.
        stored = msgspec.structs.replace(
            record, recorded=recorded, position=0, domains=record.domains or GLOBAL
        )
        return Entry(
            id=self._names.digest(record.id),
            payload=codec.encode(stored, cipher),
            thread=self._names.digest(record.session) if record.in_transcript else "",
            fingerprint=self.fingerprint(record),
            attachment=None if bulk is None else codec.encode(bulk, cipher),
        )

    def _fetch(self, query: Callable[[], list[Entry]]) -> list[Stored]:
        # The head only tells an erasure from damage, so it is not read while the key in hand serves.
        with suppress(EncryptionError):
            if cipher := self._cipher_in_hand():
                return _opened(query(), cipher)
        while True:
            head, entries = self.head(), query()
            with suppress(ConflictError):
                return self._decoding(head, partial(_opened, entries))

    def _decoding(self, head: Head, decode: Callable[[Cipher], T]) -> T:
        """Decode with the log's key. Raise `ConflictError` if an erasure replaced it after `head`."""
        with suppress(EncryptionError):  # The key in hand may be one that was erased.
            if cipher := self._cipher_in_hand():
                return decode(cipher)
        unlocked = self._unlock()
        try:
            # With no header, only tombstones are left, and any key reads those.
            return decode(unlocked[1] if unlocked else self._names)
        except EncryptionError:
            if self.head().generation != head.generation:
                raise ConflictError("the log was erased while it was being read") from None
            raise

    def _cipher_in_hand(self) -> Cipher | None:
        if not self._names.key:
            return self._names
        return unlocked[1] if (unlocked := self._unlocked) else None

    def _unlock(self) -> tuple[bytes, Cipher] | None:
        data = self._store.header(self.key)
        unlocked = None if data is None else (data, Cipher(codec.decode(data, self._names, _Header).key))
        self._unlocked = unlocked
        return unlocked

    def _unlock_for_writing(self, generation: int | None) -> tuple[bytes, Cipher]:
        while (unlocked := self._unlock()) is None:
            if generation is not None and self.head().generation != generation:
                raise ConflictError("the log was erased after it was read")
            self._check_store()
            fresh = _Header(self._owner, self._names.new_key())
            self._store.swap_header(self.key, None, codec.encode(fresh, self._names))
        return unlocked


def segment_of(position: int) -> int:
    return (position - 1) // STRETCH


def _stamp(rows: Sequence[tuple[int, bytes]], position: int) -> int | None:
    return next((hash(bytes(payload)) for place, payload in rows if place == position), None)


def _opened(entries: Sequence[Entry], cipher: Cipher) -> list[Stored]:
    live = [(entry.position, entry.payload) for entry in entries if entry.payload is not None]
    records = {record.position: record for record in codec.decode_records(live, cipher)}
    return [
        Stored(
            entry.id,
            entry.fingerprint,
            records.get(entry.position),
            None if entry.attachment is None else codec.decode(entry.attachment, cipher, TurnAttachment),
        )
        for entry in entries
    ]
