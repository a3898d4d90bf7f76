"""One SQLite connection, shared by threads and safe across fork, with its schema up to date."""

import logging
import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from memkit_core.errors import StoreError
from memkit_core.process import ProcessAware
from memkit_core.stores.protocol import check_format

logger = logging.getLogger("memkit")

BUSY_SECONDS = 30.0
APPLICATION_ID = int.from_bytes(b"mkit")
#: The write-ahead log is copied into the database at this size, which is also SQLite's default.
_WAL_BYTES = 4 << 20

# Format version n is the first n migrations. A released migration is never edited.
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
    (
        # See sqlite_wiping.py for the reasons behind these changes.
        "DROP INDEX entries_by_id",
        "CREATE UNIQUE INDEX entries_by_id ON entries (owner, id) WHERE typeof(id) = 'text'",
        "CREATE TABLE headers (owner INTEGER, value BLOB NOT NULL)",
        "CREATE INDEX headers_by_owner ON headers (owner) WHERE typeof(value) = 'blob'",
        "INSERT INTO headers SELECT key, header FROM owners WHERE header NOT NULL",
        "UPDATE owners SET header = NULL",
        "ALTER TABLE saved RENAME TO unpadded",
        """CREATE TABLE saved (
            owner INTEGER NOT NULL, stretch INTEGER NOT NULL, name TEXT NOT NULL,
            padding BLOB NOT NULL, value BLOB NOT NULL, PRIMARY KEY (owner, stretch, name))""",
        """INSERT INTO saved
            SELECT owner, stretch, name, zeroblob(page_size), value FROM unpadded, pragma_page_size""",
        "DROP TABLE unpadded",
        "CREATE TABLE waste (bytes INTEGER NOT NULL, moves INTEGER NOT NULL)",
        "INSERT INTO waste SELECT 0, EXISTS (SELECT * FROM owners)",
    ),
)


class SqliteFile(ProcessAware):
    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None
        self._closed = False
        #: The database and its write-ahead log had these inodes when they were opened, by file suffix.
        self._inodes: dict[str, int | None] = {}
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
            self._check_files()
            try:
                self._connection = self._connection or self._connect()
                yield self._connection
            except sqlite3.Error as error:
                raise StoreError(f"SQLite store {self._path or 'in RAM'}: {error}") from error

    @contextmanager
    def writing(self, *, durable: bool = True) -> Iterator[sqlite3.Connection]:
        """Run the block in a write transaction.

        A power cut loses a write that is not `durable`, and all after it, unless a durable write follows.
        """
        with self.reading() as db:
            if self._path and _size(f"{self._path}-wal") > _WAL_BYTES:
                self._checkpoint(db)
            with db:
                db.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
                # A plain BEGIN fails at once, without waiting, when another process writes first.
                db.execute("BEGIN IMMEDIATE")
                yield db
            self._check_files()
            self._note_inode("-wal")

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
        db.execute("PRAGMA fullfsync = ON")  # On macOS a plain fsync stops at the drive's cache.
        db.execute("PRAGMA secure_delete = ON")
        db.execute("PRAGMA wal_autocheckpoint = 0")
        db.execute("PRAGMA cache_size = -512")  # Views hold what is read often, so 512 KiB is enough.
        db.execute(f"PRAGMA journal_size_limit = {_WAL_BYTES}")
        self._note_inode("")
        return db

    def _checkpoint(self, db: sqlite3.Connection) -> None:
        """Run a checkpoint while writers are held off, since up to SQLite 3.51.2 one can lose a commit."""
        with db, closing(self._connect()) as other:
            db.execute("BEGIN IMMEDIATE")
            other.execute("PRAGMA wal_checkpoint(PASSIVE)")

    def _note_inode(self, suffix: str) -> None:
        if self._path and self._inodes.get(suffix) is None:
            self._inodes[suffix] = _inode(f"{self._path}{suffix}")

    def _empty_wal(self) -> None:
        """Move the log's pages to their own file, or SQLite would apply them to one that took its name."""
        if self._connection is not None:
            try:
                self._connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            except sqlite3.Error as error:
                logger.warning("delete %s-wal before you open that store again: %s", self._path, error)

    def _check_files(self) -> None:
        """Raise an error if a file was deleted or replaced, since SQLite would go on using the old one."""
        for suffix, inode in self._inodes.items():
            if inode not in (None, _inode(f"{self._path}{suffix}")):
                self._empty_wal()
                raise StoreError(
                    f"{self._path}{suffix} was deleted or replaced while it was open; open it again"
                )

    def _disconnect(self) -> None:
        if self._connection is not None:
            with suppress(StoreError):  # The check runs only to empty a replaced file's write-ahead log.
                self._check_files()
            self._connection.close()
            self._connection = None
            self._inodes.pop("-wal", None)  # The last connection to close deletes that file.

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


def _inode(path: str) -> int | None:
    with suppress(FileNotFoundError):
        return os.stat(path).st_ino  # noqa: PTH116 (this runs before every query, and Path is slower)
    return None


def _size(path: str) -> int:
    with suppress(FileNotFoundError):
        return Path(path).stat().st_size
    return 0


def _create_private(path: Path) -> None:
    """Create a file that only its owner can read. SQLite gives its journal files the same mode."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        # Never open a file that exists: closing it would drop the locks this process holds on it.
        with suppress(FileExistsError):
            os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
    except OSError as error:
        raise StoreError(f"cannot create {path}: {error.strerror}") from error


def _switch_to_wal(db: sqlite3.Connection) -> None:
    """Turn on the write-ahead log. The switch ignores the busy timeout, so it is retried here."""
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            db.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
