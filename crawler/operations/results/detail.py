"""All that is stored of one page."""

from typing import Any

from msgspec import Struct

from crawler.errors import UsageError
from crawler.store.database import Database
from crawler.store.queries import reports
from crawler.store.queries.crawls import get_crawl
from crawler.store.queries.urls import read_entry
from crawler.store.queries.words import decode_counts

_TEXT_CHARS = 50_000
_LINKS = 200
_WORDS = 30


class KeywordHit(Struct):
    """How often a page holds a keyword, and in what context."""

    keyword: str
    count: int
    context: str


class PageDetail(Struct):
    """All that is stored of one page."""

    url: str
    status: int
    title: str
    depth: int
    found_on: str
    fetched_at: float
    note: str | None
    text: str
    """Its start, if `text_chars` is more than its length."""
    text_chars: int
    fields: dict[str, Any]
    emails: list[str]
    keywords: list[KeywordHit]
    top_words: list[tuple[str, int]]
    links: list[str]
    """The first of them, if `link_count` is more."""
    link_count: int


def page_detail(db: Database, name: str, url: str) -> PageDetail:
    """One page's text, links, addresses, keyword hits and top words. `url` is as the `pages` table has it."""
    with db.snapshot():
        crawl = get_crawl(db, name)
        entry = read_entry(db, crawl.id, url)
        if entry is None or (page := reports.read_page(db, entry.id)) is None:
            raise UsageError(f"the crawl {name!r} holds no page at {url[:200]}")
    return PageDetail(
        *(url, page.status, page.title, page.depth, page.found_on, page.fetched_at, page.note),
        text=page.text[:_TEXT_CHARS],
        text_chars=len(page.text),
        fields=page.fields,
        emails=page.emails,
        keywords=[KeywordHit(*hit) for hit in page.keywords],
        top_words=sorted(decode_counts(page.words).items(), key=lambda item: (-item[1], item[0]))[:_WORDS],
        links=page.links[:_LINKS],
        link_count=len(page.links),
    )
