"""Room to sort and join more rows than memory should hold, without writing to the store."""

import pickle
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any, TypeVar

from crawler.errors import CrawlerError
from crawler.store.database import Row

T = TypeVar("T")


@contextmanager
def scratch(schema: str) -> Iterator[sqlite3.Connection]:
    """A private database that spills to a nameless file when it outgrows its cache."""
    try:
        # A generator that holds it may be closed by another thread than the one that started it.
        with closing(sqlite3.connect("", check_same_thread=False)) as connection:
            connection.executescript(f"PRAGMA journal_mode = OFF; PRAGMA cache_size = -16384; {schema}")
            yield connection
    except sqlite3.OperationalError as error:
        raise CrawlerError(f"the export's temporary file failed ({error}): is there room in TMPDIR?") from error


def sorted_rows(rows: Iterable[T], key: Callable[[T], Sequence[Any]], descending: Sequence[bool]) -> Iterator[T]:
    """A stable sort. A key is texts, numbers and None, each with its direction in `descending`."""
    order = "".join(f"key{at}{' DESC' * down}, " for at, down in enumerate(descending))
    with scratch(f"CREATE TABLE rows ({order.replace(' DESC', '')}row)") as work:
        marks = "?, " * len(descending)
        work.executemany(f"INSERT INTO rows VALUES ({marks}?)", ((*key(row), pickle.dumps(row)) for row in rows))
        yield from (pickle.loads(row) for (row,) in work.execute(f"SELECT row FROM rows ORDER BY {order}rowid"))


class FirstInBuckets:
    """Rows that are each put in several buckets, of which each keeps only its first."""

    def __init__(self, work: sqlite3.Connection) -> None:
        self._work = work

    def add(self, buckets: Sequence[int], row: Row) -> None:
        row_id = self._work.execute("INSERT INTO rows VALUES (?)", (pickle.dumps(row),)).lastrowid
        self._work.executemany("INSERT OR IGNORE INTO buckets VALUES (?, ?)", [(each, row_id) for each in buckets])

    def among(self, buckets: Sequence[int]) -> list[Row]:
        """In the order they were added."""
        holders = f"SELECT row_id FROM buckets WHERE bucket IN ({', '.join('?' * len(buckets))})"
        found = self._work.execute(f"SELECT row FROM rows WHERE rowid IN ({holders}) ORDER BY rowid", buckets)
        return [pickle.loads(row) for (row,) in found]


@contextmanager
def first_in_buckets() -> Iterator[FirstInBuckets]:
    with scratch("CREATE TABLE rows (row); CREATE TABLE buckets (bucket INTEGER PRIMARY KEY, row_id)") as work:
        yield FirstInBuckets(work)
