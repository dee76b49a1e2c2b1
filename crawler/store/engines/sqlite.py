"""The default store: one SQLite file in write-ahead mode, so that readers never hold up the scheduler."""

import fcntl
import os
import shutil
import sqlite3
import time
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import ClassVar

from crawler.store.database import ID_BLOCK_SIZE, Database, NoStore, Row, StoreError
from crawler.store.shards import ALL_SHARDS

_BUSY_TIMEOUT_S = 60
_BUSY_POLL_S = 0.001
_FULL_BYTES = 2**17
_IN_LIST_SIZE = 512
_ROWS_PER_INSERT = 32
_VACUUM_PAGES = 4096
_LOG_BYTES_PER_ROW = 2**18
"""What deleting a URL with its page, or moving a page of the file, may add to the write-ahead log."""


class SqliteDatabase(Database):
    """A store in one file, with one scheduler at a time."""

    engine = "sqlite"
    types: ClassVar[dict[str, str]] = {
        "ID": "INTEGER PRIMARY KEY",
        "SERIAL": "INTEGER PRIMARY KEY",
        "NAME": "TEXT",
        "BYTES": "BLOB",
        "CLUSTERED": "WITHOUT ROWID",
    }

    def __init__(self, path: Path, *, create: bool, read_only: bool = False) -> None:
        self.name = str(path)
        self._path = path
        self._lock_fd: int | None = None
        self._short_of_room = False
        if not create and not path.is_file():
            raise NoStore(f"there is no store at {path}: start a crawl first, or name its folder with --data")
        try:
            if create:
                # It holds cookies and proxy passwords. SQLite gives its other files the same mode.
                path.parent.mkdir(parents=True, exist_ok=True)
                with suppress(FileExistsError):
                    os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
            uri = path.absolute().as_uri() + "?mode=ro" * read_only
            self._connection = sqlite3.connect(uri, timeout=_BUSY_TIMEOUT_S, isolation_level=None, uri=True)
        except (OSError, sqlite3.Error) as error:
            raise self._if_full(error) or StoreError(f"cannot open the store {path}: {error}") from None
        if not read_only and self.value("PRAGMA journal_mode") != "wal":
            self.rows("PRAGMA page_size = 16384")
            self.rows("PRAGMA auto_vacuum = INCREMENTAL")
            self._when_free("PRAGMA journal_mode = WAL")
        self.rows("PRAGMA synchronous = NORMAL")
        # Some builds overwrite all that is deleted, which takes as much room in the log as it frees in the file.
        self.rows("PRAGMA secure_delete = FAST")
        self.rows("PRAGMA cache_size = -65536")
        self.rows("PRAGMA wal_autocheckpoint = 1024")
        self.rows(f"PRAGMA journal_size_limit = {128 * 2**20}")

    def rows(self, sql: str, *values: object) -> list[Row]:
        try:
            return self._connection.execute(sql, values).fetchall()
        except sqlite3.DatabaseError as error:
            raise self._explained(error) from error

    def run(self, sql: str, *values: object) -> int:
        try:
            return self._connection.execute(sql, values).rowcount
        except sqlite3.DatabaseError as error:
            raise self._explained(error) from error

    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        try:
            self._connection.executemany(sql, rows)
        except sqlite3.DatabaseError as error:
            raise self._explained(error) from error

    def batches(self, sql: str, *values: object, size: int = 1000) -> Generator[list[Row], None, None]:
        try:
            cursor = self._connection.execute(sql, values)
            while rows := cursor.fetchmany(size):
                yield rows
        except sqlite3.DatabaseError as error:
            raise self._explained(error) from error

    def rows_among(self, sql: str, *values: object, among: Sequence[object], lock: bool = False) -> list[Row]:
        found: list[Row] = []
        for at in range(0, len(among), _IN_LIST_SIZE):
            part = among[at : at + _IN_LIST_SIZE]
            # Lists of a few lengths only, so that their statements stay prepared.
            size = 1 << (len(part) - 1).bit_length()
            found += self.rows(f"{sql} (?{',?' * (size - 1)})", *values, *part, *[part[0]] * (size - len(part)))
        return found

    def insert(self, table: str, columns: str, rows: Iterable[Sequence[object]], on_conflict: str = "") -> None:
        # Many rows to a statement save opening each index for each. With ROLLBACK, it needs no journal of its own.
        head, marks = f"INSERT OR ROLLBACK INTO {table} ({columns}) VALUES", f"(?{',?' * columns.count(',')})"
        rows = list(rows)
        whole = len(rows) - len(rows) % _ROWS_PER_INSERT
        if whole:
            groups = (list(chain(*rows[at : at + _ROWS_PER_INSERT])) for at in range(0, whole, _ROWS_PER_INSERT))
            self.run_many(f"{head} {','.join([marks] * _ROWS_PER_INSERT)} {on_conflict}", groups)
        if whole < len(rows):
            self.run_many(f"{head} {marks} {on_conflict}", rows[whole:])

    def update(self, table: str, columns: str, rows: Iterable[Sequence[object]]) -> None:
        changed, _, key = columns.rpartition(", ")
        self.run_many(f"UPDATE {table} SET ({changed}) = (?{',?' * changed.count(',')}) WHERE {key} = ?", rows)

    @contextmanager
    def transaction(self, *, durable: bool = False) -> Iterator[None]:
        if durable:
            self.rows("PRAGMA synchronous = FULL")
        try:
            self._when_free("BEGIN IMMEDIATE")
            yield
            self.run("COMMIT")
        except BaseException:
            self._ids = iter(())  # The rollback may undo our claim to them.
            raise
        finally:
            if self._connection.in_transaction:
                self._connection.rollback()
            if durable:
                self.rows("PRAGMA synchronous = NORMAL")
        if self._short_of_room:
            self.give_space_back()

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        self.run("BEGIN")
        try:
            yield
        finally:
            self._connection.rollback()

    def guard(self, name: str, *, shared: bool = False) -> None:
        """SQLite has one writer at a time anyway."""

    def share_of_shards(self) -> int:
        return ALL_SHARDS

    def try_lock(self, shards: int = ALL_SHARDS) -> bool:
        if self._lock_fd is not None:
            return True
        try:
            fd = os.open(f"{self._path}.lock", os.O_CREAT | os.O_RDWR, 0o600)
        except OSError as error:
            raise StoreError(f"cannot lock the store {self.name}: {error}") from None
        try:
            fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(fd)
            return False
        self._lock_fd = fd
        return True

    def unlock(self) -> None:
        if self._lock_fd is not None:
            os.close(self._lock_fd)
            self._lock_fd = None

    def has_table(self, name: str) -> bool:
        return self.row("SELECT 1 FROM sqlite_master WHERE name = ?", name) is not None

    def columns_of(self, table: str) -> list[tuple[str, str]]:
        return self.rows("SELECT name, type FROM pragma_table_info(?)", table)

    def key_columns(self, table: str) -> list[str]:
        return self.column("SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk", table) or self.tables[table]

    def rewrite_files(self) -> None:
        self._when_free("VACUUM")
        give_up_at = time.monotonic() + _BUSY_TIMEOUT_S
        while self.value("PRAGMA wal_checkpoint(TRUNCATE)"):
            if time.monotonic() > give_up_at:
                raise StoreError(f"a reader keeps {self.name}-wal from being emptied: run the command again later")
            time.sleep(_BUSY_POLL_S)

    def room_for(self, rows: int) -> int:
        fitting = max(1, min(rows, shutil.disk_usage(self._path).free // _LOG_BYTES_PER_ROW))
        self._short_of_room |= fitting < rows
        return fitting

    def give_space_back(self) -> None:
        before = None
        while (free := self.value("PRAGMA freelist_count")) not in (0, before):
            self.rows("PRAGMA wal_checkpoint(TRUNCATE)")
            try:
                # Only a script steps this statement to its end.
                self._connection.executescript(f"PRAGMA incremental_vacuum({self.room_for(_VACUUM_PAGES)})")
            except sqlite3.DatabaseError as error:
                raise self._explained(error) from error
            before = free
        self.rows("PRAGMA wal_checkpoint(TRUNCATE)")
        self._short_of_room = False

    def close(self) -> None:
        self._connection.close()
        self.unlock()

    def _new_id_block(self) -> int:
        first = int(self.meta("next_id") or 1)
        self.set_meta("next_id", str(first + ID_BLOCK_SIZE))
        return first

    def last_id(self) -> int:
        return int(self.meta("next_id") or 1)

    def continue_ids_after(self, last_id: int) -> None:
        self.set_meta("next_id", str(last_id + 1))

    def copy_over(self, target: "SqliteDatabase") -> None:
        """In one step, which reads one snapshot: in several, each write of a crawl would start it again."""
        try:
            self._connection.backup(target._connection)
        except sqlite3.DatabaseError as error:
            raise target._explained(error) from error
        target.forget_tables()

    def make_one_file(self) -> None:
        """With no write-ahead log, it can be read from a folder that cannot be written."""
        self.rows("PRAGMA synchronous = FULL")
        self.rows("PRAGMA journal_mode = DELETE")

    def _when_free(self, sql: str) -> None:
        """SQLite's own wait naps for up to 100 ms, and so misses the short gaps between a busy scheduler's writes."""
        give_up_at = time.monotonic() + _BUSY_TIMEOUT_S
        self.rows("PRAGMA busy_timeout = 0")
        try:
            while True:
                try:
                    self._connection.execute(sql).fetchall()
                    return
                except sqlite3.DatabaseError as error:
                    if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > give_up_at:
                        raise self._explained(error) from error
                time.sleep(_BUSY_POLL_S)
        finally:
            self.rows(f"PRAGMA busy_timeout = {_BUSY_TIMEOUT_S * 1000}")

    def _explained(self, error: sqlite3.DatabaseError) -> StoreError:
        code = getattr(error, "sqlite_errorname", "")
        if code in ("SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_SHMSIZE"):
            return StoreError(
                f"cannot write to the store {self.name}: the disk is full or failing ({error}). "
                "What was stored is safe, and the crawl can go on once there is room"
            )
        return self._if_full(error) or StoreError(f"the store {self.name} failed: {error}")

    def _if_full(self, error: Exception) -> StoreError | None:
        """With no room or no inode for its log, SQLite says only that it cannot open the file, or that I/O failed."""
        with suppress(OSError, StopIteration):
            disk = os.statvfs(next(filter(Path.exists, self._path.absolute().parents)))
            if disk.f_bavail * disk.f_frsize < _FULL_BYTES or (disk.f_files and not disk.f_favail):
                return StoreError(f"cannot use the store {self.name}: the disk is full ({error})")
        return None
