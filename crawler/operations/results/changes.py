"""What the last recrawl found."""

from itertools import islice

from msgspec import Struct

from crawler.operations.monitoring.status import ReasonCount
from crawler.results.changes import Change, changes_of
from crawler.store.database import Database
from crawler.store.queries.changes import count_changes
from crawler.store.queries.crawls import get_crawl
from crawler.store.queries.rounds import count_left_alone, unseen_pages
from crawler.store.queries.source import Source

__all__ = ["Change", "change_counts", "changes", "coverage", "left_alone"]


def changes(db: Database, name: str, *, limit: int = 50, offset: int = 0) -> list[Change]:
    return list(islice(changes_of(Source(db, get_crawl(db, name)), offset), limit))


def change_counts(db: Database, name: str) -> dict[str, int]:
    """Pages that are `new`, `changed` and `gone`."""
    return count_changes(db, get_crawl(db, name))


def left_alone(db: Database, name: str) -> int:
    """How many known pages the last recrawl did not ask for."""
    return count_left_alone(db, get_crawl(db, name))


class Coverage(Struct):
    """The known pages of which the last recrawl says nothing."""

    recrawled: bool = False
    left_alone: int = 0
    """It did not ask for them, or has yet to."""
    unseen: list[ReasonCount] = []
    """It could not compare them, and keeps them as they were."""


def coverage(db: Database, name: str) -> Coverage:
    if not (crawl := get_crawl(db, name)).round:
        return Coverage()
    return Coverage(True, count_left_alone(db, crawl), [ReasonCount(*row) for row in unseen_pages(db, crawl)])
