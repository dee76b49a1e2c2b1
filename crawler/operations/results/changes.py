"""What the last recrawl found."""

from itertools import islice

from crawler.export.changes import Change, changes_of
from crawler.store.database import Database
from crawler.store.queries.crawls import get_crawl

__all__ = ["Change", "change_counts", "changes"]


def changes(db: Database, name: str, *, limit: int = 50, offset: int = 0) -> list[Change]:
    return list(islice(changes_of(db, get_crawl(db, name), offset), limit))


def change_counts(db: Database, name: str) -> dict[str, int]:
    """Pages that are `new`, `changed` and `gone`."""
    crawl = get_crawl(db, name)
    sql = "SELECT change, count(*) FROM changes WHERE crawl_id = ? AND round = ? GROUP BY change"
    return {"new": 0, "changed": 0, "gone": 0} | dict(db.rows(sql, crawl.id, crawl.round))
