"""Sites that are away, and the stored pages by which a site can be asked whether it is."""

import time
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from crawler.store.database import Database
from crawler.store.queries.urls import urls_between
from crawler.store.shards import holds_sql

if TYPE_CHECKING:
    from crawler.store.queries.crawls import CrawlRecord

PageText = tuple[str, int, str]
"""A page's URL, the length of its text, and the start of that."""

PAUSES = {
    "max-time": "the crawl has had its --max-time",
    "disk": "the disk is nearly full: make room, or set min_free_mb",
}

_PAGES = (
    "SELECT url, length(text), substr(text, 1, ?) FROM urls "
    "JOIN pages ON pages.url_id = urls.id JOIN texts ON texts.id = pages.text_id"
)
_PENDING = "FROM outages JOIN hosts USING (crawl_id, host) WHERE crawl_id = ? AND pending > 0"


class Wait(Struct):
    """Something that URLs of a crawl wait for."""

    kind: Literal["away", "blocked", "rest", "proxy", "network", "paused"]
    subject: str = ""
    """The site, the host that asked for a rest, the pool of proxies, or why the crawl paused itself."""
    cause: str = ""
    since: float | None = None
    until: float | None = None
    """The next try."""
    pending: int | None = None
    """URLs at the site's host."""

    def __str__(self) -> str:
        text = {
            "away": f"{self.subject} is away ({self.cause})",
            "blocked": f"blocked by {self.subject} ({self.cause})",
            "rest": f"{self.subject} asked us to rest",
            "proxy": self.cause,
            "network": f"no site answers ({self.cause}), so our own network may be down",
            "paused": PAUSES.get(self.subject, "the crawl is paused, and waits for `crawler resume`"),
        }[self.kind]
        since = f", since {clock_time(self.since)}" if self.since else ""
        until = f"; next try at {clock_time(self.until)}" if self.until and self.until > time.time() else ""
        return f"Waiting: {text}{since}{until}"


def clock_time(date: float) -> str:
    is_near = abs(date - time.time()) < 12 * 3600
    return time.strftime("%H:%M:%S UTC" if is_near else "%Y-%m-%d %H:%M UTC", time.gmtime(date))


def waits_of(db: Database, crawl: "CrawlRecord", others: list[Wait], limit: int) -> list[Wait]:
    """`others`, which only a scheduler knows, and the sites for which most URLs wait."""
    sql = f"SELECT kind, origin, cause, since, probe_at, pending {_PENDING} ORDER BY pending DESC, origin LIMIT ?"
    paused = [Wait("paused", crawl.paused_by or "")] if crawl.state == "paused" else []
    return [*paused, *others, *(Wait(*row) for row in db.rows(sql, crawl.id, limit))]


def count_by_kind(db: Database, crawl_id: int) -> dict[str, int]:
    return dict(db.rows(f"SELECT kind, count(*) {_PENDING} GROUP BY kind", crawl_id))


def is_all_that_is_left(db: Database, crawl_id: int) -> bool:
    """Whether URLs are pending, and only at hosts that are away."""
    others = "SELECT 1 FROM hosts WHERE crawl_id = ? AND pending > 0 AND host NOT IN"
    away = "(SELECT host FROM outages WHERE crawl_id = ?)"
    return bool(count_by_kind(db, crawl_id)) and db.row(f"{others} {away} LIMIT 1", crawl_id, crawl_id) is None


def origins(db: Database, crawl_id: int) -> set[str]:
    return set(db.column("SELECT origin FROM outages WHERE crawl_id = ?", crawl_id))


def note(db: Database, crawl_id: int, host: str, wait: Wait) -> float:
    """Return when the outage began."""
    db.run(
        "INSERT INTO outages VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (crawl_id, origin) "
        "DO UPDATE SET kind = excluded.kind, cause = excluded.cause, probe_at = excluded.probe_at",
        *(crawl_id, wait.subject, host, wait.kind, wait.cause, wait.since, wait.until),
    )
    return float(db.value("SELECT since FROM outages WHERE crawl_id = ? AND origin = ?", crawl_id, wait.subject))


def end(db: Database, crawl_id: int, origin: str) -> None:
    db.run("DELETE FROM outages WHERE crawl_id = ? AND origin = ?", crawl_id, origin)


def page(db: Database, url_id: int, chars: int) -> PageText | None:
    return db.row(f"{_PAGES} WHERE urls.id = ?", chars, url_id)


def pages_of(db: Database, crawl_id: int, origin: str, chars: int, limit: int, skipped: int = 0) -> list[PageText]:
    """In the order of their URLs, so the home page is the first. Only those that a plain GET gives."""
    sql = _of_origin(db, "AND url NOT LIKE ?")
    ids = db.column(f"{sql} LIMIT ? OFFSET ?", crawl_id, "%#%", *_bounds(origin), limit, skipped)
    return [row for url_id in ids if (row := page(db, url_id, chars))]


def last_pages_of(db: Database, crawl_id: int, origin: str, chars: int, limit: int) -> list[PageText]:
    sql = f"SELECT url_id FROM pages WHERE url_id IN ({_of_origin(db)}) ORDER BY fetched_at DESC LIMIT ?"
    return [row for url_id in db.column(sql, crawl_id, *_bounds(origin), limit) if (row := page(db, url_id, chars))]


def _of_origin(db: Database, condition: str = "") -> str:
    return f"SELECT id FROM urls WHERE crawl_id = ? AND is_page = 1 {condition} AND {urls_between(db)}"


def _bounds(origin: str) -> tuple[str, ...]:
    """In ASCII, a slash lies between these two."""
    return (origin + ".~",) * 2 + (origin + "0",) * 2


def some_pages(db: Database, crawl_id: int, shards: int, limit: int) -> list[str]:
    sql = f"SELECT url FROM pages JOIN urls ON id = url_id WHERE pages.crawl_id = ? AND {holds_sql(shards)} LIMIT ?"
    return db.column(sql, crawl_id, limit)
