"""Room to sort and join more rows than memory should hold, without writing to the store."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from crawler.errors import CrawlerError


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
