"""Each crawl's log. An event is written in the transaction that it tells of, and also goes to the process's log."""

import logging
from typing import Literal

from msgspec import Struct

from crawler.store.database import Database
from crawler.store.queries.crawls import CrawlRecord

KEPT_EVENTS = 10_000

EventKind = Literal[
    "started", "seeded", "options changed", "paused", "resumed", "cancelled", "recrawl", "reparse", "schedule changed",
    "steered", "blocked", "away", "back", "failing", "finished",
]  # fmt: skip

_TRIM_EVERY = 100
_MAX_DETAIL_CHARS = 1000

log = logging.getLogger(__name__)


class CrawlEvent(Struct):
    """One line of a crawl's log."""

    at: float
    kind: str
    detail: str
    by: str
    """A token's name, `local` for a command on the store, `broker`, or empty for the crawler itself."""


def record(db: Database, crawl: CrawlRecord, now: float, kind: EventKind, detail: str = "", by: str = "") -> None:
    detail = detail[:_MAX_DETAIL_CHARS]
    sql = "INSERT INTO crawl_events (crawl_id, at, kind, detail, actor) VALUES (?, ?, ?, ?, ?) RETURNING id"
    if db.value(sql, crawl.id, now, kind, detail, by) % _TRIM_EVERY == 0:
        oldest_kept = "SELECT id FROM crawl_events WHERE crawl_id = ? ORDER BY id DESC LIMIT 1 OFFSET ?"
        db.run(
            f"DELETE FROM crawl_events WHERE crawl_id = ? AND id < ({oldest_kept})", crawl.id, crawl.id, KEPT_EVENTS - 1
        )
    level = logging.WARNING if kind == "failing" else logging.INFO
    log.log(level, "crawl %s: %s", crawl.name, ": ".join(filter(None, (kind, detail))) + f" (by {by})" * bool(by))


def latest(db: Database, crawl_id: int, limit: int) -> list[CrawlEvent]:
    """The oldest of them first."""
    sql = "SELECT at, kind, detail, actor FROM crawl_events WHERE crawl_id = ? ORDER BY id DESC LIMIT ?"
    return [CrawlEvent(*row) for row in reversed(db.rows(sql, crawl_id, limit))]
