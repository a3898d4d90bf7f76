"""One SQLite connection, shared by threads and safe across fork, with its schema up to date."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from memkit_core.errors import StoreError
from memkit_core.process import ProcessAware
from memkit_core.stores.protocol import check_format

BUSY_SECONDS = 30.0
APPLICATION_ID = int.from_bytes(b"mkit")

# Format version n is the first n migrations. A released one is never edited.
MIGRATIONS: tuple[tuple[str, ...], ...] = (
    (
        """CREATE TABLE owners (
            key INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, header BLOB,
            generation INTEGER NOT NULL DEFAULT 0, position INTEGER NOT NULL DEFAULT 0)""",
        """CREATE TABLE entries (
            owner INTEGER NOT NULL, position INTEGER NOT NULL, id TEXT NOT NULL, thread TEXT NOT NULL,
            fingerprint TEXT NOT NULL, payload BLOB, attachment BLOB)""",
        "CREATE UNIQUE INDEX entries_in_order ON entries (owner, position)",
        "CREATE UNIQUE INDEX entries_by_id ON entries (owner, id)",
        "CREATE INDEX entries_by_thread ON entries (owner, thread, position) WHERE thread != ''",
        """CREATE TABLE saved (
            owner INTEGER NOT NULL, stretch INTEGER NOT NULL, name TEXT NOT NULL, value BLOB NOT NULL,
            PRIMARY KEY (owner, stretch, name))""",
        "CREATE TABLE stages (name TEXT PRIMARY KEY)",
        """CREATE TABLE cursors (
            stage TEXT NOT NULL, owner INTEGER NOT NULL, behind INTEGER NOT NULL DEFAULT 1,
            generation INTEGER NOT NULL DEFAULT 0, position INTEGER NOT NULL DEFAULT 0,
            failures INTEGER NOT NULL DEFAULT 0, error TEXT NOT NULL DEFAULT '', skipped INTEGER,
            token TEXT, due REAL NOT NULL DEFAULT 0, PRIMARY KEY (owner, stage)) WITHOUT ROWID""",
        "CREATE INDEX cursors_behind ON cursors (stage, due) WHERE behind",
    ),
    (),  # Format 2 has a new kind of record, which an older memkit must not meet.
)


class SqliteFile(ProcessAware):
    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None
        self._closed = False
        self.watch_process()
        if path is not None:
            _create_private(path)
        try:
            self._set_up()
        except BaseException:
            self.close()
            raise

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            if self._closed:
                raise StoreError("this memory is closed")
            try:
                self._connection = self._connection or self._connect()
                yield self._connection
            except sqlite3.Error as error:
                raise StoreError(f"SQLite store {self._path or 'in RAM'}: {error}") from error

    @contextmanager
    def writing(self, *, durable: bool = True) -> Iterator[sqlite3.Connection]:
        """What is not `durable` is lost in a power cut, with all after it, unless a durable write follows."""
        with self.reading() as db, db:
            db.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            # A plain BEGIN fails at once, without waiting, when another process writes first.
            db.execute("BEGIN IMMEDIATE")
            yield db

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._disconnect()

    def __del__(self) -> None:
        self._disconnect()

    def before_fork(self) -> None:
        # A child that inherits SQLite's record of the file's locks believes that it holds them.
        self._lock.acquire()
        if self._path is not None:
            self._disconnect()

    def after_fork_in_parent(self) -> None:
        self._lock.release()

    def after_fork_in_child(self) -> None:
        self._lock = threading.RLock()

    def _connect(self) -> sqlite3.Connection:
        db = sqlite3.connect(
            self._path or ":memory:", timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )
        db.execute("PRAGMA synchronous = FULL")
        db.execute("PRAGMA secure_delete = ON")
        return db

    def _disconnect(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None

    def _set_up(self) -> None:
        with self.reading() as db:
            version = self._version(db)
            _switch_to_wal(db)
        if version < len(MIGRATIONS):
            with self.writing() as db:
                for migration in MIGRATIONS[self._version(db) :]:
                    for statement in migration:
                        db.execute(statement)
                db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
                db.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")

    def _version(self, db: sqlite3.Connection) -> int:
        version, application, tables = db.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_user_version, pragma_application_id"
        ).fetchone()
        if tables and application != APPLICATION_ID:
            raise StoreError(f"{self._path} is another program's database; give memkit a file of its own")
        check_format(self._path, version, len(MIGRATIONS))
        return int(version)


def _create_private(path: Path) -> None:
    """SQLite gives its journal files the mode of the database."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        # Never open a file that exists: closing it would drop the locks this process holds on it.
        with suppress(FileExistsError):
            os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
    except OSError as error:
        raise StoreError(f"cannot create {path}: {error.strerror}") from error


def _switch_to_wal(db: sqlite3.Connection) -> None:
    """The switch ignores the busy timeout, so processes that create one file together must retry."""
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            db.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
