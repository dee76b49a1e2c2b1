"""A crawl's pages in the order they were stored, for a reader who follows it as it runs."""

from typing import Any

from msgspec import Struct, json

from crawler.request import url_of
from crawler.store.database import Database
from crawler.store.queries import items, reports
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
    items: list[dict[str, Any]] = []


def pages_after(db: Database, name: str, arrival: int) -> list[tuple[int, Page]]:
    """The next few pages, each with its number of arrival. The first comes after 0."""
    found = []
    with db.snapshot():
        for order, page_id in reports.arrivals_after(db, get_crawl(db, name).id, arrival, _BATCH):
            if page := reports.read_page(db, page_id):
                keywords = {keyword: count for keyword, count, _ in page.keywords}
                start = url_of(page.url), page.status, page.title, page.text
                rows = list(map(json.decode, items.items_of(db, page_id)))
                found.append((order, Page(*start, page.links, page.emails, keywords, page.fields, rows)))
    return found
