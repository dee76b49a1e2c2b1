"""What readers have worked out from the stored pages. The scheduler never adds to it, and no reader relies on it."""

from collections.abc import Sequence
from typing import NamedTuple

from crawler.store.database import Database, StoreError
from crawler.store.queries import forgotten
from crawler.store.queries.source import Source

TABLES = ("main_texts", "late_clues", "summaries")

_GUARD = "kept"
_IS_LIVE = "EXISTS (SELECT 1 FROM crawls WHERE id = ? AND state != 'deleted')"


class MainText(NamedTuple):
    """A row of `main_texts`."""

    url_id: int
    stamp: int
    asked: bytes
    parts: str


class Keeper:
    """Writes for one reader. Make it before reading the pages, so that it knows of a `forget` that comes between."""

    def __init__(self, source: Source) -> None:
        self._db, self._crawl_id = source.db, source.crawl.id
        self._forgotten = forgotten.progress(source.db)
        self._may_write = not forgotten.unfinished(source.db)

    def keep_main_texts(self, rows: Sequence[MainText]) -> None:
        self._write(
            "INSERT INTO main_texts SELECT url_id, ?, ?, ? FROM bodies WHERE url_id = ? AND "
            f"{_IS_LIVE} ON CONFLICT (url_id) DO UPDATE SET stamp = excluded.stamp, asked = excluded.asked, "
            "parts = excluded.parts",
            [(*row[1:], row.url_id, self._crawl_id) for row in rows],
        )

    def keep_late_clues(self, url_id: int, stamp: int, clues: str) -> None:
        self._write(
            f"INSERT INTO late_clues SELECT url_id, ?, ? FROM bodies WHERE url_id = ? AND {_IS_LIVE} "
            "ON CONFLICT (url_id) DO UPDATE SET stamp = excluded.stamp, clues = excluded.clues",
            [(stamp, clues, url_id, self._crawl_id)],
        )

    def keep_summary(self, name: str, stamp: int, value: str) -> None:
        self._write(
            f"INSERT INTO summaries SELECT ?, ?, ?, ? WHERE {_IS_LIVE} "
            "ON CONFLICT (crawl_id, name) DO UPDATE SET stamp = excluded.stamp, value = excluded.value",
            [(self._crawl_id, name, stamp, value, self._crawl_id)],
        )

    def _write(self, sql: str, rows: Sequence[Sequence[object]]) -> None:
        if not (rows and self._may_write):
            return
        try:
            with self._db.transaction():
                self._db.guard(_GUARD)
                self._may_write = forgotten.progress(self._db) == self._forgotten
                if self._may_write:
                    self._db.run_many(sql, rows)
        except StoreError:
            self._may_write = False  # A full disk, or a user who may only read, must not stop an export.


def main_texts(db: Database, url_ids: Sequence[int]) -> dict[int, MainText]:
    rows = db.rows_among("SELECT url_id, stamp, asked, parts FROM main_texts WHERE url_id IN", among=url_ids)
    return {row[0]: MainText(*row) for row in rows}


def late_clues(db: Database, url_id: int, stamp: int) -> str | None:
    clues: str | None = db.value("SELECT clues FROM late_clues WHERE url_id = ? AND stamp = ?", url_id, stamp)
    return clues


def summary(source: Source, name: str, stamp: int) -> str | None:
    sql = "SELECT value FROM summaries WHERE crawl_id = ? AND name = ? AND stamp = ?"
    value: str | None = source.db.value(sql, source.crawl.id, name, stamp)
    return value


def drop_all(db: Database) -> None:
    """While a `forget` is unfinished, which is when no `Keeper` writes."""
    with db.transaction():
        db.guard(_GUARD)
        for table in TABLES:
            db.run(f"DELETE FROM {table}")
