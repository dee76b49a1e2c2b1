"""What the last recrawl found."""

from itertools import islice

from crawler.results.changes import Change, changes_of
from crawler.store.database import Database
from crawler.store.queries.changes import count_changes
from crawler.store.queries.crawls import get_crawl
from crawler.store.queries.rounds import count_left_alone
from crawler.store.queries.source import Source

__all__ = ["Change", "change_counts", "changes", "left_alone"]


def changes(db: Database, name: str, *, limit: int = 50, offset: int = 0) -> list[Change]:
    return list(islice(changes_of(Source(db, get_crawl(db, name)), offset), limit))


def change_counts(db: Database, name: str) -> dict[str, int]:
    """Pages that are `new`, `changed` and `gone`."""
    return count_changes(db, get_crawl(db, name))


def left_alone(db: Database, name: str) -> int:
    """How many known pages the last recrawl did not ask for."""
    return count_left_alone(db, get_crawl(db, name))
