"""What the contact sheet, and a crawl that is after one, ask of the store."""

from collections.abc import Collection
from typing import NamedTuple

from crawler.messages import ClueKind
from crawler.store.database import Database
from crawler.store.queries.urls import url_is
from crawler.web.hosts import without_www
from crawler.web.urls import origin_of


class PageFacts(NamedTuple):
    """A stored page, as far as the contact sheet cares."""

    id: int
    is_shell: int
    fetched_at: float


def page_at(db: Database, crawl_id: int, url: str) -> PageFacts | None:
    sql = (
        f"SELECT id, is_shell, fetched_at FROM urls JOIN pages ON url_id = id WHERE urls.crawl_id = ? AND {url_is(db)}"
    )
    row = db.row(sql, crawl_id, url, url)
    return PageFacts(*row) if row else None


def url_of(db: Database, page_id: int) -> str:
    return str(db.value("SELECT url FROM urls WHERE id = ?", page_id))


def reasons_on(db: Database, crawl_id: int, site: str) -> set[str]:
    """Of the URLs on a host, with any port, and on its `www.` twin."""
    # `|| ''` keeps SQLite off the index of reasons, where it would read the whole crawl's.
    sql = f"SELECT DISTINCT reason FROM urls WHERE crawl_id = ? AND {_on_origin(db)} AND reason || '' != ''"
    origins = [f"{scheme}://{www}{without_www(site)}" for scheme in ("http", "https") for www in ("", "www.")]
    return {reason for origin in origins for reason in db.column(sql, crawl_id, origin + "/", origin + "0")}


def has_pending(db: Database, crawl_id: int, hosts: Collection[str]) -> bool:
    """On these hosts or their `www.` twins."""
    names = [www + without_www(host) for host in hosts for www in ("", "www.")]
    return bool(
        db.rows_among("SELECT 1 FROM hosts WHERE crawl_id = ? AND pending > 0 AND host IN", crawl_id, among=names)
    )


def outage_of(db: Database, crawl_id: int, origin: str) -> tuple[str, str] | None:
    """Its kind and cause."""
    return db.row("SELECT kind, cause FROM outages WHERE crawl_id = ? AND origin = ?", crawl_id, origin)


def best_answer(db: Database, crawl_id: int, site: str) -> int | None:
    sql = "SELECT max(weight) FROM clues WHERE crawl_id = ? AND kind = ? AND value = ?"
    weight: int | None = db.value(sql, crawl_id, ClueKind.ANSWER.value, site)
    return weight


def has_other_deep_seed(db: Database, crawl_id: int, seed: str) -> bool:
    """Whether another seed names a page below the same home page."""
    sql = f"SELECT 1 FROM urls WHERE crawl_id = ? AND {_on_origin(db)} AND found_on = '' AND url NOT IN (?, ?) LIMIT 1"
    home = origin_of(seed) + "/"
    return db.row(sql, crawl_id, home, origin_of(seed) + "0", seed, home) is not None


def _on_origin(db: Database) -> str:
    """A condition that takes the origin with `/` after it, and with the next character, `0`."""
    return f"{db.indexed('url')} >= ? AND {db.indexed('url')} < ?"
