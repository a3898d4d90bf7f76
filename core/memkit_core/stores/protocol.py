"""What memkit asks of a database.

A store keeps one log for each owner, and knows nothing of what is in it. Owners, ids and threads
are any strings, compared whole. Every method is atomic and safe to call from many threads and
processes; failures raise `StoreError`.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from memkit_core.errors import StoreError

#: Stretch 0 of a log is its positions 1 to 64, stretch 1 is 65 to 128, and so on.
#: It is part of the format: PostgreSQL's functions and Redis's script delete by the same number.
STRETCH = 64


class Head(NamedTuple):
    """Where a log stands. Appends raise the position; deletions raise the generation."""

    generation: int = 0
    position: int = 0


class Entry(NamedTuple):
    id: str
    #: None in a tombstone.
    payload: bytes | None
    #: Groups the entries of one transcript; "" for none.
    thread: str = ""
    #: Outlives the payload in a tombstone; an entry with "" leaves no tombstone.
    fingerprint: str = ""
    #: Bulky data, returned by `get` alone.
    attachment: bytes | None = None
    #: Assigned by the store.
    position: int = 0


class Progress(NamedTuple):
    """How far one stage of background work has come in one log."""

    done: Head = Head()
    failures: int = 0
    error: str = ""
    #: The position after which a batch was given up, until it is retried.
    skipped: int | None = None

    def row(self) -> tuple[int, int, int, str, int | None]:
        return (*self.done, self.failures, self.error, self.skipped)

    @classmethod
    def from_row(cls, row: Sequence[Any]) -> "Progress":
        return cls(Head(*row[:2]), *row[2:])


class Lease(NamedTuple):
    stage: str
    owner: str
    token: str
    #: Where the log stood when it was leased.
    head: Head
    progress: Progress


class Work(NamedTuple):
    owner: str
    head: Head
    progress: Progress

    @classmethod
    def from_row(cls, row: Sequence[Any]) -> "Work":
        return cls(row[0], Head(*row[1:3]), Progress.from_row(row[3:]))

    def leased(self, stage: str, token: str) -> Lease:
        return Lease(stage, self.owner, token, self.head, self.progress)


class Store(Protocol):
    @property
    def location(self) -> str:
        """The path or URL, without any password."""

    def head(self, owner: str) -> Head:
        """`Head(0, 0)` for an owner that was never written."""

    def append(
        self,
        owner: str,
        entries: Sequence[Entry],
        *,
        generation: int | None = None,
        position: int | None = None,
        header: bytes | None = None,
        quiet: bool = False,
    ) -> list[bool]:
        """Durably add the entries, at consecutive positions, and say which were new.

        An id that the log has, even as a tombstone, is passed over and takes no position. Raises
        `ConflictError` and adds nothing if a `generation`, `position` or `header` is given and the log
        has another. A `quiet` append is no work for any stage.
        """

    def read(self, owner: str, after: int, limit: int) -> list[tuple[int, bytes]]:
        """The positions and payloads of the first `limit` live entries past `after`, in order."""

    def tail(self, owner: str, thread: str, limit: int) -> list[Entry]:
        """A thread's last `limit` entries, oldest first, with tombstones but no attachments."""

    def get(self, owner: str, ids: Sequence[str]) -> list[Entry]:
        """Those of the entries that exist, whole and in any order, tombstones included."""

    def tombstones(self, owner: str) -> list[Entry]:
        """Every tombstone, in order."""

    def delete(self, owner: str, ids: Collection[str], *, tombstones: bool) -> int:
        """Remove live entries and all that is saved of their stretches, and raise the generation.

        Returns how many entries went.
        """

    def erase(self, owner: str) -> int:
        """Delete every entry, leaving tombstones, and the header and all that is saved with them."""

    def save(self, owner: str, stretch: int, values: Mapping[str, bytes], *, generation: int) -> None:
        """Keep named values that were made from a stretch, in place of any by those names.

        Raises `ConflictError` and keeps nothing if the log has another generation.
        """

    def saved(self, owner: str, name: str, stretches: range) -> list[tuple[int, bytes]]:
        """Those of these consecutive stretches that have a value by this name, in order, with it."""

    def scrub(self) -> list[str]:
        """Overwrite deleted data on disk. Returns, in words, any copy that is still to go."""

    def header(self, owner: str) -> bytes | None:
        """The one small value that a log keeps beside its entries."""

    def swap_header(self, owner: str, old: bytes | None, new: bytes) -> bool:
        """Set the header if it is `old`, and say whether it was."""

    def owners(self) -> Iterator[str]:
        """Every owner that has, or has had, entries or a header."""

    def claim(
        self, stage: str, seconds: float, owner: str | None = None, *, delay: float = 0
    ) -> Lease | None:
        """Lease a log in which the stage is behind, if one is free and has been due for `delay` seconds.

        A log is due from when the stage falls behind its head. A stage that is new to the store starts
        at the beginning of every log. Naming an `owner` takes that log if it exists and nobody holds it,
        behind and due or not.
        """

    def release(self, lease: Lease, progress: Progress, wait: float = 0) -> None:
        """Record the progress and end the lease; the log is due again in `wait` seconds, which may be past.

        Does nothing if the lease has since gone to someone else.
        """

    def backlog(
        self, stage: str, limit: int | None = None, *, skipped: bool = False, owner: str | None = None
    ) -> list[Work]:
        """The logs in which the stage is behind; or instead, those where it has `skipped` work.

        Naming an `owner` leaves out every other log.
        """

    def time(self) -> float:
        """The store's own clock, by which leases run, in seconds since the epoch."""

    def close(self) -> None: ...


def check_format(location: object, found: int, known: int) -> None:
    if found > known:
        raise StoreError(f"{location} has format {found} and this memkit reads up to {known}; upgrade memkit")


def no_store(location: object) -> StoreError:
    return StoreError(f"there is no memkit store at {location}")
