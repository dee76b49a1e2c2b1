"""All that is stored of one page."""

from typing import Any

import msgspec
from msgspec import Struct

from crawler.errors import UsageError
from crawler.store.database import Database
from crawler.store.queries.crawls import get_crawl
from crawler.store.queries.forgotten import Forgotten
from crawler.store.queries.source import Source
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
        row = db.row(
            "SELECT urls.id, status, title, depth, found_on, fetched_at, note, text, fields, words FROM urls "
            "JOIN pages ON url_id = urls.id JOIN texts ON texts.id = text_id WHERE urls.crawl_id = ? AND url = ?",
            *(crawl.id, url),
        )
        if row is None:
            raise UsageError(f"the crawl {name!r} holds no page at {url[:200]}")
        url_id, status, title, depth, found_on, fetched_at, note, text, fields, words = row
        emails = db.column("SELECT email FROM emails WHERE page_id = ? ORDER BY email", url_id)
        hits = db.rows("SELECT keyword, count, context FROM keywords WHERE page_id = ? ORDER BY 2 DESC, 1", url_id)
        links = "\n".join(db.column("SELECT targets FROM links WHERE url_id = ?", url_id)).split()
    blanked = Forgotten(Source(db, crawl)).blanked
    return PageDetail(
        *(url, status, title, depth, found_on, fetched_at, note),
        text=text[:_TEXT_CHARS],
        text_chars=len(text),
        fields=msgspec.json.decode(fields or "{}"),
        emails=emails,
        keywords=[KeywordHit(keyword, count, blanked(context)) for keyword, count, context in hits],
        top_words=sorted(decode_counts(words).items(), key=lambda item: (-item[1], item[0]))[:_WORDS],
        links=links[:_LINKS],
        link_count=len(links),
    )
