"""The PostgreSQL store, on psycopg 3 with a pool of connections.

A pooler may run each statement in another session, which other clients use too. So each is a
transaction of its own, names the store's schema, and relies on nothing that an earlier one set.
"""

import os
import secrets
import threading
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg_pool import ConnectionPool, PoolClosed, PoolTimeout

from memkit_core.errors import StoreError
from memkit_core.process import ProcessAware
from memkit_core.stores.postgres_opening import is_direct, open_schema, split_options
from memkit_core.stores.protocol import Entry, Head, Lease, Progress, Work, log_changed
from memkit_core.text.urls import describe_failure, url_parameters, without_password

_CONNECT_SECONDS = 5
_QUERY_SECONDS = 30
_POOL_SIZE = 10
_RUNS_BEFORE_PREPARING = 5
_OWNER = "(SELECT key FROM memkit_owners WHERE name = %s)"
_WORK = "o.name, o.generation, o.pos, c.generation, c.pos, c.failures, c.error, c.skipped"
_PLAN_ONCE = """SELECT set_config(name, 'force_generic_plan', false)
    FROM pg_settings WHERE name = 'plan_cache_mode'"""

# A forked child keeps its parent's pools here, because closing them would cut the parent's connections.
_inherited_pools: list[object] = []


class _Connection(psycopg.Connection[Any]):
    def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = _QUERY_SECONDS) -> Any:
        """Wait with a timeout, so that a server that never answers a query cannot hold up a turn for ever."""
        return super().wait(gen, interval, timeout)


class PostgresStore(ProcessAware):
    def __init__(self, url: str, *, create: bool = True) -> None:
        self.location = without_password(url)
        self._url = url
        self._stages: set[str] = set()
        self._lock = threading.Lock()
        self._pool: ConnectionPool[_Connection] | None = None
        self._closed = False
        url_parameters(url, "PostgreSQL")  # libpq refuses an unknown parameter, but not a repeated one.
        try:
            given: dict[str, Any] = {"connect_timeout": _CONNECT_SECONDS, **conninfo_to_dict(url)}
            settings, rest = split_options(given.get("options", os.environ.get("PGOPTIONS", "")))
            self._options: dict[str, Any] = given | {"autocommit": True, "prepare_threshold": None}
            self._options |= {"options": rest} if settings else {}
            # This connects directly, because the pool would hide a wrong password behind a time-out.
            with _Connection.connect(**self._options) as db:
                self._schema = open_schema(db, settings, self.location, create=create)
        except psycopg.Error as error:
            raise StoreError(describe_failure(url, error)) from None
        self.watch_process()

    def head(self, owner: str) -> Head:
        rows = self._rows("SELECT generation, pos FROM memkit_owners WHERE name = %s", owner.encode())
        return Head(*rows[0]) if rows else Head()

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
        added = self._call(
            f"memkit_append(%s, %s, %s, %s, %s{', %b::bytea[]' * 5})",
            *(owner.encode(), generation, position, header, quiet),
            [entry.id.encode() for entry in entries],
            [entry.thread.encode() for entry in entries],
            [entry.fingerprint.encode() for entry in entries],
            [entry.payload for entry in entries],
            [entry.attachment for entry in entries],
            # If the first try landed, a second would look like someone else's write and be made again.
            repeatable=position is None,
        )
        if added is None:
            raise log_changed()
        return list(added)

    def read(self, owner: str, after: int, limit: int) -> list[tuple[int, bytes]]:
        where = f"owner = {_OWNER} AND pos > %s AND payload IS NOT NULL ORDER BY pos LIMIT %s"
        return self._rows(
            f"SELECT pos, payload FROM memkit_entries WHERE {where}", owner.encode(), after, limit
        )

    def tail(self, owner: str, thread: str, limit: int) -> list[Entry]:
        where = "thread = %s AND thread != '' ORDER BY pos DESC LIMIT %s"
        return self._entries(owner, where, thread.encode(), limit)[::-1]

    def get(self, owner: str, ids: Sequence[str]) -> list[Entry]:
        encoded = list(map(str.encode, ids))
        return self._entries(owner, "id = ANY(%b::bytea[])", encoded, attachment="attachment")

    def tombstones(self, owner: str) -> list[Entry]:
        return self._entries(owner, "payload IS NULL ORDER BY pos")

    def delete(self, owner: str, ids: Collection[str], *, tombstones: bool) -> int:
        query = "memkit_delete(%s, %b::bytea[], %s)"
        return int(self._call(query, owner.encode(), list(map(str.encode, ids)), tombstones))

    def erase(self, owner: str) -> int:
        return int(self._call("memkit_delete(%s, NULL, true)", owner.encode()))

    def save(self, owner: str, stretch: int, values: Mapping[str, bytes], *, generation: int) -> None:
        query = "memkit_save(%s, %s, %s, %s::text[], %b::bytea[])"
        if not self._call(query, owner.encode(), generation, stretch, [*values], [*values.values()]):
            raise log_changed()

    def saved(self, owner: str, name: str, stretches: range) -> list[tuple[int, bytes]]:
        return self._rows(
            f"""SELECT stretch, value FROM memkit_saved
            WHERE owner = {_OWNER} AND name = %s AND stretch >= %s AND stretch < %s ORDER BY stretch""",
            *(owner.encode(), name, stretches.start, stretches.stop),
        )

    def scrub(self) -> list[str]:
        return ["dead rows and the write-ahead log on the PostgreSQL server, until it reuses their space"]

    def header(self, owner: str) -> bytes | None:
        rows = self._rows("SELECT header FROM memkit_owners WHERE name = %s", owner.encode())
        return rows[0][0] if rows else None

    def swap_header(self, owner: str, old: bytes | None, new: bytes) -> bool:
        return bool(self._call("memkit_swap_header(%s, %s, %s)", owner.encode(), old, new))

    def owners(self) -> Iterator[str]:
        query, key = "SELECT key, name FROM memkit_owners WHERE key > %s ORDER BY key LIMIT 5000", 0
        while rows := self._rows(query, key):
            key = rows[-1][0]
            yield from (name.decode() for _, name in rows)

    def claim(
        self, stage: str, seconds: float, owner: str | None = None, *, delay: float = 0
    ) -> Lease | None:
        self._register_stage(stage)
        named: list[object]
        if owner is None:
            free, named = "behind AND due <= now() - make_interval(secs => %s) ORDER BY due", [delay]
        else:
            free, named = f"(token IS NULL OR due <= now()) AND owner = {_OWNER}", [owner.encode()]
        token = secrets.token_hex(8)
        # A lease that is lost in a crash only repeats a batch, so the disk is not waited for.
        rows = self._rows(
            f"""UPDATE memkit_cursors c SET token = %s, due = now() + make_interval(secs => %s)
            FROM memkit_owners o WHERE o.key = c.owner AND stage = %s AND owner = (
                SELECT owner FROM memkit_cursors WHERE stage = %s AND {free} LIMIT 1 FOR UPDATE SKIP LOCKED)
            RETURNING {_WORK}, set_config('synchronous_commit', 'off', true)""",
            *(token, seconds, stage, stage, *named),
        )
        return _work(rows[0][:-1]).leased(stage, token) if rows else None

    def release(self, lease: Lease, progress: Progress, wait: float = 0) -> None:
        query = "memkit_release(%s, %s, %s, %s, %s, %s, %s, %s, %s)"
        self._call(query, lease.owner.encode(), lease.stage, lease.token, wait, *progress.row())

    def backlog(
        self, stage: str, limit: int | None = None, *, skipped: bool = False, owner: str | None = None
    ) -> list[Work]:
        self._register_stage(stage)
        where = "skipped IS NOT NULL" if skipped else "behind"
        where, named = (where, []) if owner is None else (f"{where} AND o.name = %s", [owner.encode()])
        rows = self._rows(
            f"""SELECT {_WORK} FROM memkit_cursors c JOIN memkit_owners o ON o.key = c.owner
            WHERE stage = %s AND {where} LIMIT %s""",
            *(stage, *named, limit),
        )
        return list(map(_work, rows))

    def time(self) -> float:
        return float(self._rows("SELECT extract(epoch FROM clock_timestamp())")[0][0])

    def close(self) -> None:
        with self._lock:
            self._closed, pool = True, self._pool
        if pool:
            pool.close(timeout=1)

    def after_fork_in_child(self) -> None:
        _inherited_pools.append(self._pool)
        self._lock, self._pool = threading.Lock(), None

    def _call(self, function: str, *values: object, repeatable: bool = True) -> Any:
        """Call a SQL function. It finds its tables by a search path that is set for this one statement."""
        query = f"SELECT {function} FROM set_config('search_path', %s, true)"
        # Preparing would not speed up a call, and without it no mix-up of statements can ever erase data.
        return self._rows(query, *values, self._schema, repeatable=repeatable, prepare=False)[0][0]

    def _rows(
        self, query: str, *values: object, repeatable: bool = True, prepare: bool | None = None
    ) -> list[Any]:
        pool = self._open_pool()
        in_schema = query.replace("memkit_", f"{self._schema.replace('%', '%%')}.memkit_")
        try:
            with pool.connection() as db:
                try:
                    cursor = db.execute(in_schema, values, prepare=prepare, binary=True)
                    return cursor.fetchall() if cursor.description else []
                except psycopg.OperationalError:
                    if not db.broken:
                        db.close()  # The connection may still be waiting for an answer.
                        raise
                    pool.drain()  # The server restarted, so the other connections are dead too.
                    if not repeatable:
                        raise
        except (PoolTimeout, PoolClosed):
            self._replace(pool)  # The old pool would wait ever longer between attempts to connect.
            raise StoreError(f"{self.location}: no connection within {_CONNECT_SECONDS} s") from None
        except psycopg.Error as error:
            raise StoreError(describe_failure(self._url, error)) from None
        return self._rows(query, *values, repeatable=False, prepare=prepare)

    def _open_pool(self) -> ConnectionPool[_Connection]:
        with self._lock:
            if self._closed:
                raise StoreError("this memory is closed")
            self._pool = self._pool or ConnectionPool(
                connection_class=_Connection,
                kwargs=self._options,
                configure=_prepare_if_direct,
                min_size=1,
                max_size=_POOL_SIZE,
                timeout=_CONNECT_SECONDS,
                name="memkit",
                open=True,
            )
            return self._pool

    def _replace(self, pool: ConnectionPool[_Connection]) -> None:
        with self._lock:
            if self._pool is pool:
                self._pool = None
        pool.close(timeout=0)

    def _entries(self, owner: str, where: str, *values: object, attachment: str = "NULL") -> list[Entry]:
        columns = f"id, payload, thread, fingerprint, {attachment}, pos"
        query = f"SELECT {columns} FROM memkit_entries WHERE owner = {_OWNER} AND {where}"
        return [
            Entry(id_.decode(), payload, thread.decode(), fingerprint.decode(), *rest)
            for id_, payload, thread, fingerprint, *rest in self._rows(query, owner.encode(), *values)
        ]

    def _register_stage(self, stage: str) -> None:
        if stage in self._stages:
            return
        if not self._rows("SELECT 1 FROM memkit_stages WHERE name = %s AND started", stage):
            self._rows("INSERT INTO memkit_stages VALUES (%s) ON CONFLICT DO NOTHING", stage)
            # Wait out the writes that began before the stage existed, so that their owners are seen.
            self._rows("DO $lock$ BEGIN LOCK memkit_owners IN EXCLUSIVE MODE; END $lock$")
            self._rows(
                """INSERT INTO memkit_cursors (owner, stage) SELECT key, %s FROM memkit_owners
                WHERE pos > 0 OR generation > 0 ORDER BY key ON CONFLICT DO NOTHING""",
                stage,
            )
            self._rows("UPDATE memkit_stages SET started = true WHERE name = %s", stage)
        self._stages.add(stage)


def _prepare_if_direct(db: _Connection) -> None:
    """Prepare statements only on a direct connection, since a pooler's clients would run each other's."""
    if is_direct(db):
        db.prepare_threshold = _RUNS_BEFORE_PREPARING
        # Every statement has one good plan, yet the server would plan each one that has a limit afresh.
        db.execute(_PLAN_ONCE)


def _work(row: Sequence[Any]) -> Work:
    return Work.from_row([row[0].decode(), *row[1:]])
