"""The Redis store, for one server or a cluster. `redis.lua` holds its layout and its writes."""

import json
import random
import secrets
import zlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.resources import files
from itertools import islice
from typing import Any

import redis
from redis.exceptions import RedisClusterException

from memkit_core.errors import StoreError
from memkit_core.stores import Entry, Head, Lease, Progress, Work
from memkit_core.stores.hints import making_room
from memkit_core.stores.protocol import check_format, log_changed, no_store
from memkit_core.stores.redis_opening import connect, read_url
from memkit_core.text.urls import describe_failure, without_password

_FORMAT = 2
# A bucket keeps some owners' logs and their work queues in one slot, so one script updates both.
_BUCKETS_IN_CLUSTER = 64
_POSITION_DIGITS = 12


class RedisStore:
    def __init__(self, url: str, *, create: bool = True) -> None:
        self.location = without_password(url)
        self._url = url
        self._closed = False
        namespace, address = read_url(url)
        with self._raising_store_errors():
            self._client = connect(address, self.location)
            self._script = self._client.register_script(files(__package__).joinpath("redis.lua").read_text())
        try:
            buckets = self._open_format(f"{namespace}:format", create)
        except StoreError:
            self.close()
            raise
        self._buckets = [f"{namespace}:{{{n}}}:" for n in range(buckets)]

    def head(self, owner: str) -> Head:
        with self._raising_store_errors():
            found = self._client.hmget(self._key("meta", owner), ["generation", "position"])
        return Head(*(int(number or 0) for number in found))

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
        fields = (
            field
            for e in entries
            for field in (e.id, e.thread, e.fingerprint, _optional(e.payload), _optional(e.attachment))
        )
        added = self._run(
            "append", owner, str(generation), str(position), int(quiet), _optional(header), *fields
        )
        if added is None:
            raise log_changed()
        return list(map(bool, added))

    def read(self, owner: str, after: int, limit: int) -> list[tuple[int, bytes]]:
        with self._raising_store_errors():
            members = self._client.zrangebyscore(self._key("live", owner), after + 1, "+inf", 0, limit)
        return [(int(member[:_POSITION_DIGITS], 16), member[_POSITION_DIGITS:]) for member in members]

    def tail(self, owner: str, thread: str, limit: int) -> list[Entry]:
        return _entries(self._run("tail", owner, thread, limit))

    def get(self, owner: str, ids: Sequence[str]) -> list[Entry]:
        return _entries(self._run("get", owner, *dict.fromkeys(ids)))

    def tombstones(self, owner: str) -> list[Entry]:
        return sorted(_entries(self._run("tombstones", owner)), key=lambda entry: entry.position)

    def delete(self, owner: str, ids: Collection[str], *, tombstones: bool) -> int:
        return int(self._run("delete", owner, int(tombstones), *ids))

    def erase(self, owner: str) -> int:
        return int(self._run("erase", owner))

    def save(self, owner: str, stretch: int, values: Mapping[str, bytes], *, generation: int) -> None:
        fields = (field for name, value in values.items() for field in (name.encode(), value))
        if not self._run("save", owner, generation, stretch, *fields):
            raise log_changed()

    def saved(self, owner: str, name: str, stretches: range) -> list[tuple[int, bytes]]:
        fields = [f"{stretch}:{name}" for stretch in stretches]
        with self._raising_store_errors():
            values = self._client.hmget(self._key("saved", owner), fields) if fields else []
        return [(n, value) for n, value in zip(stretches, values, strict=True) if value is not None]

    def scrub(self) -> list[str]:
        return ["Redis's append-only file and snapshots, until the server next rewrites them"]

    def header(self, owner: str) -> bytes | None:
        with self._raising_store_errors():
            header: bytes | None = self._client.hget(self._key("meta", owner), "header")
        return header

    def swap_header(self, owner: str, old: bytes | None, new: bytes) -> bool:
        return bool(self._run("swap_header", owner, _optional(old), new))

    def owners(self) -> Iterator[str]:
        for bucket in self._buckets:
            with self._raising_store_errors():
                # A scan may give a member twice.
                found = {name.decode() for name, _ in self._client.zscan_iter(f"{bucket}owners", count=5000)}
            yield from found

    def claim(
        self, stage: str, seconds: float, owner: str | None = None, *, delay: float = 0
    ) -> Lease | None:
        token = secrets.token_hex(8)
        for bucket in self._buckets_of(owner):
            if found := self._run(
                "claim", owner or "", stage, seconds, token, int(owner is None), delay, bucket=bucket
            ):
                return _work(found).leased(stage, token)
        return None

    def release(self, lease: Lease, progress: Progress, wait: float = 0) -> None:
        packed, skipped = json.dumps(progress.row()), int(progress.skipped is not None)
        self._run("release", lease.owner, lease.stage, lease.token, wait, packed, *progress.done, skipped)

    def backlog(
        self, stage: str, limit: int | None = None, *, skipped: bool = False, owner: str | None = None
    ) -> list[Work]:
        rows = (
            row
            for bucket in self._buckets_of(owner)
            for row in self._run(
                "backlog", owner or "", stage, limit or 0, int(skipped), int(owner is None), bucket=bucket
            )
        )
        return list(map(_work, islice(rows, limit)))

    def time(self) -> float:
        with self._raising_store_errors():
            seconds, microseconds = self._client.time()
        return float(seconds + microseconds / 1e6)

    def close(self) -> None:
        self._closed = True
        self._client.close()

    def _open_format(self, key: str, create: bool) -> int:
        """Bring the format up to date, and return how many buckets there are."""
        with self._raising_store_errors():
            # Reading comes first, because a full server refuses even a SET that would change nothing.
            while (held := self._client.get(key)) is None:
                if not create:
                    raise no_store(self.location)
                wanted = _BUCKETS_IN_CLUSTER if isinstance(self._client, redis.RedisCluster) else 1
                self._client.set(key, json.dumps([_FORMAT, wanted]), nx=True)
            version, buckets, *_ = json.loads(held)
        check_format(self.location, version, _FORMAT)
        if version < _FORMAT:  # Format 2 only adds to format 1.
            self._run("mark_format", "", held, json.dumps([_FORMAT, buckets]), bucket=key)
        return int(buckets)

    def _bucket(self, owner: str) -> str:
        return self._buckets[zlib.crc32(owner.encode()) % len(self._buckets)]

    def _buckets_of(self, owner: str | None) -> list[str]:
        """Return an owner's bucket, or else all buckets in a random order, so that none is always last."""
        return random.sample(self._buckets, len(self._buckets)) if owner is None else [self._bucket(owner)]

    def _key(self, kind: str, owner: str) -> str:
        return f"{self._bucket(owner)}{kind}:{owner}"

    def _run(self, operation: str, owner: str, *values: str | bytes | float, bucket: str = "") -> Any:
        with self._raising_store_errors():
            return self._script(
                [bucket or self._bucket(owner)], [operation, owner, *values, int(making_room.is_given())]
            )

    @contextmanager
    def _raising_store_errors(self) -> Iterator[None]:
        if self._closed:
            raise StoreError("this memory is closed")
        try:
            yield
        except (redis.RedisError, RedisClusterException, ValueError) as error:
            # Redis 6.2 wraps the refusal in a script's error, so it has no class of its own.
            if "command not allowed when used memory" in str(error):
                raise StoreError(
                    f"{self.location} is full; erase something, or raise its maxmemory"
                ) from None
            raise StoreError(describe_failure(self._url, error)) from None


def _optional(value: bytes | None) -> bytes:
    """Prefix a value with "+", so that the script can tell an empty value from None."""
    return b"" if value is None else b"+" + value


def _entries(rows: list[list[Any]]) -> list[Entry]:
    return [
        Entry(id_.decode(), payload, thread.decode(), fingerprint.decode(), attachment, position)
        for id_, payload, thread, fingerprint, attachment, position in rows
    ]


def _work(row: Sequence[Any]) -> Work:
    owner, generation, position, progress = row
    return Work.from_row([owner.decode(), generation, position, *json.loads(progress or "[]")])
