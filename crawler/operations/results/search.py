"""Ranked full-text search of a crawl's pages."""

import time

from msgspec import Struct

from crawler.errors import UsageError
from crawler.operations.results.terms import Piece, phrases_of, snippet, terms_of
from crawler.store.database import Database
from crawler.store.queries.crawls import get_crawl
from crawler.store.queries.search import MAX_RANKED, SearchIndex, index_of

__all__ = ["MAX_RANKED", "Piece", "SearchResult", "SearchResults", "search"]

MAX_QUERY_CHARS = 1000

_CATCH_UP_S = 1.0
_PAUSE_S = 0.003
"""Between the index's transactions, so that a scheduler that waits to write gets its turn."""


class SearchResult(Struct):
    """A page that matches, with the passage that does."""

    url: str
    title: str
    score: float
    """Higher is better. Scores compare only within one search."""
    snippet: list[Piece]


class SearchResults(Struct):
    """The best matches of one search."""

    results: list[SearchResult] = []
    total: int = 0
    """Pages that match, copies counted once."""
    unindexed: int = 0
    """Pages that were not searched, since they are not indexed yet. Each search indexes some more."""


def search(db: Database, name: str, query: str, *, limit: int = 20, offset: int = 0) -> SearchResults:
    """Pages that hold every word and every quoted phrase. New pages are indexed first, for a second or so."""
    check_query(query)
    if limit < 0 or offset < 0:
        raise UsageError("a search's limit and offset cannot be negative")
    index = index_of(db, get_crawl(db, name).id)
    found = SearchResults(unindexed=_catch_up(index))
    if not (phrases := phrases_of(query)):
        return found
    with db.snapshot():
        found.total = index.count(_terms(phrases))
        if not found.total and not query.isascii():
            from crawler.parse.text.words import split_words

            # Chinese is typed without spaces: what stands nowhere as a whole is looked for word by word.
            phrases = phrases_of(query, split_words) or phrases
            found.total = index.count(_terms(phrases))
        best = index.best(_terms(phrases), min(limit, found.total), min(offset, found.total))
    for entry_id, score in best:
        if page := index.page_of(entry_id):
            url, title, text = page
            found.results.append(SearchResult(url, title, score, snippet(text, phrases)))
    return found


def check_query(query: str) -> None:
    if len(query) > MAX_QUERY_CHARS:
        raise UsageError(f"a query has at most {MAX_QUERY_CHARS:,} characters")


def _terms(phrases: list[str]) -> list[tuple[str, ...]]:
    return list(dict.fromkeys(tuple(terms_of(phrase).split()) for phrase in phrases))


def _catch_up(index: SearchIndex) -> int:
    """Return the number of pages that are left."""
    started_at = give_up_at = time.monotonic()
    for done, total in index.update(terms_of):
        if not done:
            # Finding what is new takes longer in a larger crawl, and must stay a small part of the work.
            give_up_at += _CATCH_UP_S * max(1, 5 * (time.monotonic() - started_at))
        elif time.monotonic() > give_up_at:
            return total - done
        time.sleep(_PAUSE_S)
    return 0
