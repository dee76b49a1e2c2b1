"""The default store: one SQLite file in write-ahead mode, so that readers never hold up the scheduler."""

import fcntl
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import ClassVar

from crawler.store.database import Database, NoStore, Row, StoreError

_BUSY_TIMEOUT_S = 60
_BUSY_POLL_S = 0.001


class SqliteDatabase(Database):
    types: ClassVar[dict[str, str]] = {
        "ID": "INTEGER PRIMARY KEY",
        "SERIAL": "INTEGER PRIMARY KEY",
        "NAME": "TEXT",
        "BYTES": "BLOB",
        "CLUSTERED": "WITHOUT ROWID",
    }

    def __init__(self, path: Path, *, create: bool) -> None:
        self.name = str(path)
        self._path = path
        self._lock_fd: int | None = None
        if not create and not path.is_file():
            raise NoStore(f"there is no store at {path}: start a crawl first, or name its folder with --data")
        try:
            if create:
                # It holds cookies and proxy passwords. SQLite gives its other files the same mode.
                path.parent.mkdir(parents=True, exist_ok=True)
                with suppress(FileExistsError):
                    os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
            self._connection = sqlite3.connect(path, timeout=_BUSY_TIMEOUT_S, isolation_level=None)
        except (OSError, sqlite3.Error) as error:
            raise StoreError(f"cannot open the store {path}: {error}") from None
        if self.value("PRAGMA journal_mode") != "wal":
            self.rows("PRAGMA page_size = 8192")
            self.rows("PRAGMA auto_vacuum = INCREMENTAL")
            self._when_free("PRAGMA journal_mode = WAL")
        self.rows("PRAGMA synchronous = NORMAL")
        self.rows("PRAGMA cache_size = -65536")
        self.rows("PRAGMA wal_autocheckpoint = 8192")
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

    @contextmanager
    def transaction(self, *, durable: bool = False) -> Iterator[None]:
        if durable:
            self.rows("PRAGMA synchronous = FULL")
        try:
            self._when_free("BEGIN IMMEDIATE")
            yield
            self.run("COMMIT")
        finally:
            if self._connection.in_transaction:
                self._connection.rollback()
            if durable:
                self.rows("PRAGMA synchronous = NORMAL")

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        self.run("BEGIN")
        try:
            yield
        finally:
            self._connection.rollback()

    def try_lock(self) -> bool:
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

    def close(self) -> None:
        self._connection.close()
        self.unlock()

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
        return StoreError(f"the store {self.name} failed: {error}")
