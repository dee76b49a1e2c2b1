"""A crawl's pages in the order they were stored, for a reader who follows it as it runs."""

from typing import Any

from msgspec import Struct, json

from crawler.store.database import Database
from crawler.store.queries.crawls import get_crawl

_BATCH = 50


class Page(Struct, frozen=True):
    """A stored page, with what was found on it."""

    url: str
    status: int
    title: str
    text: str
    links: list[str]
    emails: list[str]
    keywords: dict[str, int]
    fields: dict[str, Any]


def pages_after(db: Database, name: str, arrival: int) -> list[tuple[int, Page]]:
    """The next few pages, each with its number of arrival. The first comes after 0."""
    found = []
    with db.snapshot():
        # CROSS JOIN holds SQLite to this order of tables.
        rows = db.rows(
            "SELECT bodies.id, urls.id, url, http_status, title, text, fields FROM bodies "
            "CROSS JOIN pages CROSS JOIN urls CROSS JOIN texts WHERE pages.url_id = bodies.url_id "
            "AND urls.id = bodies.url_id AND texts.id = text_id AND bodies.id > ? AND pages.crawl_id = ? "
            "ORDER BY bodies.id LIMIT ?",
            *(arrival, get_crawl(db, name).id, _BATCH),
        )
        for order, url_id, url, status, title, text, fields in rows:
            links = db.value("SELECT targets FROM links WHERE url_id = ?", url_id) or ""
            emails = db.column("SELECT email FROM emails WHERE page_id = ? ORDER BY email", url_id)
            keywords: dict[str, int] = dict(db.rows("SELECT keyword, count FROM keywords WHERE page_id = ?", url_id))
            own = json.decode(fields) if fields else {}
            found.append((order, Page(url, status, title, text, links.split(), emails, keywords, own)))
    return found
