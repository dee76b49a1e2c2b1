"""What the contact sheet, and a crawl that is after one, ask of the store."""

from collections.abc import Collection
from typing import NamedTuple

from crawler.messages import ClueKind
from crawler.store.database import Database, Row
from crawler.store.queries.urls import url_is
from crawler.web.hosts import without_www
from crawler.web.urls import origin_of

_ANY_CRAWL = "crawl_id IN (SELECT id FROM crawls)"


class PageFacts(NamedTuple):
    """A stored page, as far as the contact sheet cares."""

    id: int
    is_shell: int


def page_at(db: Database, crawl_id: int, url: str) -> PageFacts | None:
    sql = f"SELECT id, is_shell FROM urls JOIN pages ON url_id = id WHERE urls.crawl_id = ? AND {url_is(db)}"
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


def forgotten_among(db: Database, phones: Collection[str]) -> set[str]:
    return {phone for (phone,) in db.rows_among("SELECT email FROM forgotten WHERE email IN", among=list(phones))}


def without_forgotten(db: Database, rows: list[Row]) -> list[Row]:
    """For rows of `clues`."""
    forgotten = forgotten_among(db, [value for _, _, value, kind, _ in rows if kind == ClueKind.PHONE])
    return [row for row in rows if row[2] not in forgotten]


def count_pages_with_phone(db: Database, phone: str) -> int:
    sql = f"SELECT count(*) FROM clues WHERE {_ANY_CRAWL} AND kind = ? AND value = ?"
    return int(db.value(sql, ClueKind.PHONE.value, phone))


def delete_phone(db: Database, phone: str) -> None:
    db.run(f"DELETE FROM clues WHERE {_ANY_CRAWL} AND kind = ? AND value = ?", ClueKind.PHONE.value, phone)
