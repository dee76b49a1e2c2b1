"""The outbox of webhook events. One is added in the transaction that it tells of, so no crash loses it."""

from typing import Literal

from msgspec import Struct

from crawler.store.database import Database
from crawler.store.queries.crawls import CrawlRecord

EventName = Literal["finished", "stopped", "changed"]

_BATCH = 200


class WebhookEvent(Struct):
    """A row of the outbox, with its crawl's key."""

    id: int
    crawl_key: int
    event: EventName
    happened_at: float
    round_at: float
    status: str | None
    attempts: int


def announce(db: Database, crawl: CrawlRecord, event: EventName, now: float) -> None:
    """It does nothing for a crawl with no webhook."""
    if crawl.options.webhook:
        columns = "crawl_id, event, happened_at, round_at, attempts, due_at"
        db.insert("webhook_events", columns, [(crawl.id, event, now, crawl.round_at, 0, 0.0)])


def due_events(db: Database, now: float, name: str | None = None) -> list[WebhookEvent]:
    """The oldest, of one crawl or of all."""
    rows = db.rows(
        "SELECT e.id, key, event, happened_at, e.round_at, status, attempts FROM webhook_events e "
        "JOIN crawls ON crawls.id = crawl_id WHERE due_at <= ? AND state != 'deleted' AND name = coalesce(?, name) "
        f"ORDER BY e.id LIMIT {_BATCH}",
        now,
        name,
    )
    return [WebhookEvent(*row) for row in rows]


def claim(db: Database, event: WebhookEvent, status: str, again_at: float) -> bool:
    """Count a try before it is made. False if another sender got there first."""
    sql = "UPDATE webhook_events SET status = ?, due_at = ?, attempts = attempts + 1 WHERE id = ? AND attempts = ?"
    with db.transaction():
        return db.run(sql, status, again_at, event.id, event.attempts) == 1


def postpone(db: Database, event: WebhookEvent, until: float) -> None:
    with db.transaction():
        db.run("UPDATE webhook_events SET due_at = ? WHERE id = ?", until, event.id)


def remove(db: Database, event: WebhookEvent) -> None:
    with db.transaction():
        db.run("DELETE FROM webhook_events WHERE id = ?", event.id)
