"""The default store: one file that threads and processes share, or a database in RAM."""

import os
import secrets
import sqlite3
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from memkit_core.errors import StoreError
from memkit_core.stores.hints import repeatable
from memkit_core.stores.protocol import STRETCH, Entry, Head, Lease, Progress, Work, log_changed, no_store
from memkit_core.stores.sqlite_file import SqliteFile
from memkit_core.stores.sqlite_wiping import HAS_ID, IS_LIVE, scrub, wipe_entries, wipe_header

#: SQLite limits the number of values in one query.
_IDS_AT_ONCE = 500
_OWNER = "(SELECT key FROM owners WHERE name = ?)"
_WORK = "o.name, o.generation, o.position, c.generation, c.position, c.failures, c.error, c.skipped"
_CURSORS = "cursors c JOIN owners o ON o.key = c.owner"
_HEADER = f"SELECT value FROM headers WHERE owner = {_OWNER} AND typeof(value) = 'blob'"
_INSERT_ENTRY = f"""INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?)
    ON CONFLICT (owner, id) WHERE {HAS_ID} DO NOTHING"""


class SqliteStore:
    def __init__(self, path: str | os.PathLike[str] | None, *, create: bool = True) -> None:
        if path is not None and not os.fspath(path).strip():
            raise StoreError("the store's path is empty; leave it out for a private memory in RAM")
        file = None if path is None else Path(path).expanduser().resolve()
        self.location = str(file) if file else f"ram://{secrets.token_hex(8)}"
        if file and not create and not (file.exists() and file.stat().st_size):
            raise no_store(file)
        self._db = SqliteFile(file)
        # Reads have their own connection, so that they go on while a write waits for another process.
        self._reader = SqliteFile(file) if file else self._db

    def head(self, owner: str) -> Head:
        rows = self._rows("SELECT generation, position FROM owners WHERE name = ?", owner)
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
        with self._db.writing(durable=not repeatable.is_given()) as db:
            key, head = _find_or_add_owner(db, owner)
            pairs = zip((generation, position, header), (*head, _header(db, owner)), strict=True)
            if any(expected not in (None, actual) for expected, actual in pairs):
                raise log_changed()
            last, added = head.position, []
            for entry in entries:
                columns = entry.id, entry.thread, entry.fingerprint, entry.payload, entry.attachment
                new = db.execute(_INSERT_ENTRY, (key, last + 1, *columns)).rowcount
                last += new
                added.append(bool(new))
            if any(added):
                db.execute("UPDATE owners SET position = ? WHERE key = ?", (last, key))
                if not quiet:
                    _put_stages_behind(db, key)
            return added

    def read(self, owner: str, after: int, limit: int) -> list[tuple[int, bytes]]:
        return self._rows(
            f"""SELECT position, payload FROM entries
            WHERE owner = {_OWNER} AND position > ? AND {IS_LIVE} ORDER BY position LIMIT ?""",
            owner,
            after,
            limit,
        )

    def tail(self, owner: str, thread: str, limit: int) -> list[Entry]:
        where = "thread = ? AND thread != '' ORDER BY position DESC LIMIT ?"
        return self._entries(owner, where, thread, limit)[::-1]

    def get(self, owner: str, ids: Sequence[str]) -> list[Entry]:
        wanted, found = list(dict.fromkeys(ids)), dict[str, Entry]()
        with self._reader.reading():
            for some in (wanted[n : n + _IDS_AT_ONCE] for n in range(0, len(wanted), _IDS_AT_ONCE)):
                where = f"id IN ({', '.join('?' * len(some))})"
                found |= {e.id: e for e in self._entries(owner, where, *some, attachment="attachment")}
        return [found[id_] for id_ in wanted if id_ in found]

    def tombstones(self, owner: str) -> list[Entry]:
        return self._entries(owner, f"NOT {IS_LIVE} ORDER BY position")

    def delete(self, owner: str, ids: Collection[str], *, tombstones: bool) -> int:
        with self._db.writing() as db:
            key, _ = _find_or_add_owner(db, owner)
            db.executemany(
                f"""DELETE FROM saved WHERE owner = ? AND stretch = (SELECT (position - 1) / {STRETCH}
                FROM entries WHERE owner = ? AND id = ? AND {HAS_ID} AND {IS_LIVE})""",
                [(key, key, id_) for id_ in ids],
            )
            where = f"owner = ? AND id = ? AND {HAS_ID}"
            return _remove(db, key, where, [(key, id_) for id_ in ids], tombstones)

    def erase(self, owner: str) -> int:
        with self._db.writing() as db:
            key, _ = _find_or_add_owner(db, owner)
            wipe_header(db, key)
            db.execute("DELETE FROM saved WHERE owner = ?", (key,))
            return _remove(db, key, "owner = ?", [(key,)], tombstones=True)

    def save(self, owner: str, stretch: int, values: Mapping[str, bytes], *, generation: int) -> None:
        with self._db.writing(durable=False) as db:
            key, head = _find_or_add_owner(db, owner)
            if head.generation != generation:
                raise log_changed()
            rows = [(key, stretch, *named) for named in values.items()]
            db.executemany(
                "REPLACE INTO saved SELECT ?, ?, ?, zeroblob(page_size), ? FROM pragma_page_size", rows
            )

    def saved(self, owner: str, name: str, stretches: range) -> list[tuple[int, bytes]]:
        return self._rows(
            f"""SELECT stretch, value FROM saved
            WHERE owner = {_OWNER} AND name = ? AND stretch >= ? AND stretch < ? ORDER BY stretch""",
            *(owner, name, stretches.start, stretches.stop),
        )

    def scrub(self) -> list[str]:
        return scrub(self._db)

    def header(self, owner: str) -> bytes | None:
        with self._reader.reading() as db:
            return _header(db, owner)

    def swap_header(self, owner: str, old: bytes | None, new: bytes) -> bool:
        with self._db.writing() as db:
            key, _ = _find_or_add_owner(db, owner)
            if _header(db, owner) != old:
                return False
            wipe_header(db, key)
            db.execute("INSERT INTO headers VALUES (?, ?)", (key, new))
            return True

    def owners(self) -> Iterator[str]:
        return (name for (name,) in self._rows("SELECT name FROM owners"))

    def claim(
        self, stage: str, seconds: float, owner: str | None = None, *, delay: float = 0
    ) -> Lease | None:
        self._register_stage(stage)
        query = f"SELECT o.key, {_WORK} FROM {_CURSORS} WHERE stage = ? AND "
        named: list[object]
        if owner is None:
            query, named = query + "behind AND due <= ? - ? ORDER BY due LIMIT 1", [delay]
        else:
            query, named = query + "(token IS NULL OR due <= ?) AND o.name = ?", [owner]
        # A read comes first, so that idle polling never takes the write lock.
        if not self._rows(query, stage, self.time(), *named):
            return None
        with self._db.writing(durable=False) as db:
            row = db.execute(query, (stage, self.time(), *named)).fetchone()
            if row is None:
                return None
            token = secrets.token_hex(8)
            db.execute(
                "UPDATE cursors SET token = ?, due = ? WHERE owner = ? AND stage = ?",
                (token, self.time() + seconds, row[0], stage),
            )
            return Work.from_row(row[1:]).leased(stage, token)

    def release(self, lease: Lease, progress: Progress, wait: float = 0) -> None:
        with self._db.writing(durable=False) as db:
            key, head = _find_or_add_owner(db, lease.owner)
            behind = progress.done != head
            db.execute(
                """UPDATE cursors SET token = NULL, behind = ?, due = ?, generation = ?, position = ?,
                failures = ?, error = ?, skipped = ? WHERE owner = ? AND stage = ? AND token = ?""",
                (behind, self.time() + wait, *progress.row(), key, lease.stage, lease.token),
            )

    def backlog(
        self, stage: str, limit: int | None = None, *, skipped: bool = False, owner: str | None = None
    ) -> list[Work]:
        self._register_stage(stage)
        where = "skipped NOT NULL" if skipped else "behind"
        where, named = (where, []) if owner is None else (f"{where} AND o.name = ?", [owner])
        query = f"SELECT {_WORK} FROM {_CURSORS} WHERE stage = ? AND {where} LIMIT ?"
        return list(map(Work.from_row, self._rows(query, stage, *named, -1 if limit is None else limit)))

    def time(self) -> float:
        return time.time()

    def close(self) -> None:
        self._reader.close()
        self._db.close()

    def _rows(self, query: str, *values: object) -> list[Any]:
        with self._reader.reading() as db:
            return db.execute(query, values).fetchall()

    def _entries(self, owner: str, where: str, *values: object, attachment: str = "NULL") -> list[Entry]:
        payload, attachment = (f"CASE WHEN {IS_LIVE} THEN {column} END" for column in ("payload", attachment))
        query = f"""SELECT id, {payload}, thread, fingerprint, {attachment}, position FROM entries
            WHERE owner = {_OWNER} AND {HAS_ID} AND {where}"""
        return list(map(Entry._make, self._rows(query, owner, *values)))

    def _register_stage(self, stage: str) -> None:
        if not self._rows("SELECT 1 FROM stages WHERE name = ?", stage):
            with self._db.writing() as db:
                if db.execute("INSERT OR IGNORE INTO stages VALUES (?)", (stage,)).rowcount:
                    start = "INSERT INTO cursors (stage, owner) SELECT ?, key FROM owners WHERE position"
                    db.execute(start, (stage,))


def _find_or_add_owner(db: sqlite3.Connection, owner: str) -> tuple[int, Head]:
    find = "SELECT key, generation, position FROM owners WHERE name = ?"
    while (row := db.execute(find, (owner,)).fetchone()) is None:
        db.execute("INSERT INTO owners (name) VALUES (?)", (owner,))
    return row[0], Head(*row[1:])


def _header(db: sqlite3.Connection, owner: str) -> bytes | None:
    return next((value for (value,) in db.execute(_HEADER, (owner,)).fetchall()), None)


def _put_stages_behind(db: sqlite3.Connection, key: int) -> None:
    db.execute(
        """INSERT INTO cursors (stage, owner, due) SELECT name, ?, ? FROM stages WHERE true
        ON CONFLICT (owner, stage) DO UPDATE SET behind = 1, due = max(due, excluded.due) WHERE NOT behind""",
        (key, time.time()),
    )


def _remove(
    db: sqlite3.Connection, key: int, where: str, values: Sequence[Sequence[object]], tombstones: bool
) -> int:
    gone = wipe_entries(db, where, values, tombstones=tombstones)
    db.execute("UPDATE owners SET generation = generation + 1 WHERE key = ?", (key,))
    _put_stages_behind(db, key)
    return gone
