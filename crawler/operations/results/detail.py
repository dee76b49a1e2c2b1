"""All that is stored of one page."""

from typing import Any

from msgspec import Struct

from crawler.errors import UsageError
from crawler.inputs.seeds import parse_seed
from crawler.operations.results.search import check_query
from crawler.operations.results.terms import Piece, first_hit, marked, phrases_of, respell
from crawler.store.database import Database
from crawler.store.queries import reports
from crawler.store.queries.bodies import stored_page
from crawler.store.queries.crawls import get_crawl
from crawler.store.queries.source import Source
from crawler.store.queries.urls import read_entry
from crawler.store.queries.words import decode_counts

_TEXT_CHARS = 50_000
_LEAD_CHARS = 2000
_MARKED_KEYWORDS = 50
_SOURCE_CHARS = 200_000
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
    """A part from `text_start`, if `text_chars` is more than its length."""
    text_start: int
    text_chars: int
    pieces: list[Piece]
    """The same part, with what matches the query, or else the page's keywords."""
    fields: dict[str, Any]
    emails: list[str]
    keywords: list[KeywordHit]
    top_words: list[tuple[str, int]]
    links: list[str]
    """The first of them, if `link_count` is more."""
    link_count: int


def page_detail(db: Database, name: str, url: str, query: str = "", start: int | None = None) -> PageDetail:
    """One page's text, links, addresses, keyword hits and top words. `url` is as the `pages` table has it.

    A long text comes in parts: the one from `start`, or else the one that has the first match of `query`.
    """
    check_query(query)
    with db.snapshot():
        crawl = get_crawl(db, name)
        entry = read_entry(db, crawl.id, url)
        if entry is None or (page := reports.read_page(db, entry.id)) is None:
            raise UsageError(f"the crawl {name!r} holds no page at {url[:200]}")
    phrases, hit = _phrases_in(page.text, query)
    if start is None:
        start = hit - _LEAD_CHARS if hit > _TEXT_CHARS - _LEAD_CHARS else 0
    text = page.text[start : start + _TEXT_CHARS]
    keywords = [keyword for keyword, _, _ in page.keywords[:_MARKED_KEYWORDS] if respell(keyword).strip()]
    return PageDetail(
        *(url, page.status, page.title, page.depth, page.found_on, page.fetched_at, page.note),
        text=text,
        text_start=start,
        pieces=marked(text, phrases or keywords),
        text_chars=len(page.text),
        fields=page.fields,
        emails=page.emails,
        keywords=[KeywordHit(*hit) for hit in page.keywords],
        top_words=sorted(decode_counts(page.words).items(), key=lambda item: (-item[1], item[0]))[:_WORDS],
        links=page.links[:_LINKS],
        link_count=len(page.links),
    )


def _phrases_in(text: str, query: str) -> tuple[list[str], int]:
    """What to mark, and where it first stands. As in a search, Chinese that is not found whole is split into words."""
    if not (phrases := phrases_of(query)):
        return [], 0
    hit = first_hit(text, phrases)
    if hit is None and not query.isascii():
        from crawler.parse.text.words import split_words

        phrases = phrases_of(query, split_words)
        hit = first_hit(text, phrases)
    return phrases, hit or 0


class PageSource(Struct):
    """A stored page's markup, or its text if it has none."""

    text: str
    is_whole: bool


def page_source(db: Database, name: str, url: str) -> PageSource:
    """What rules are tried on."""
    from crawler.parse.readers import read_document

    source = Source(db, get_crawl(db, name))
    if (page := stored_page(source, source.landing(parse_seed(url).url or url).url)) is None:
        raise UsageError(f"the crawl {name!r} holds no page at {url[:200]}")
    document = read_document(page.url, page.body(), page.content_type, page.kind)
    text = document.markup or document.text
    return PageSource(text[:_SOURCE_CHARS], len(text) <= _SOURCE_CHARS)
