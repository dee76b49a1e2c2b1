"""Reading stored pages as articles.

It is done on demand, so that a crawl that never asks pays nothing. What is found is kept in the store, under a stamp
of all that it rests on, so that a second reader gets what a fresh reading would give.
"""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from functools import lru_cache, partial
from itertools import islice
from typing import Any, NamedTuple, TypeVar

import msgspec

from crawler.parse.article.content_rule import compile_content_rule
from crawler.parse.article.furniture import SAMPLE_PAGES, Furniture, checksums, met_among, repeated_in
from crawler.parse.article.markdown import escape
from crawler.parse.article.page import ArticlePage
from crawler.parse.readers import read_document
from crawler.parse.readers.html import read_tree
from crawler.results.forks import in_order
from crawler.results.stamps import stamp_of
from crawler.results.table import Source
from crawler.store.queries import kept
from crawler.store.queries.bodies import StoredPage, sample_of_site, stored_page
from crawler.store.queries.pages import state_of_pages
from crawler.web.rendering import without_route
from crawler.web.urls import origin_of

T = TypeVar("T")
Parts = dict[str, Any]

_BATCH = 20

log = logging.getLogger(__name__)


class _Job(NamedTuple):
    """A page to read."""

    page: StoredPage
    repeated: frozenset[str]
    names: Sequence[str]


def read_parts(
    source: Source, pages: Iterable[tuple[T, StoredPage | None]], names: Sequence[str]
) -> Iterator[tuple[T, Parts]]:
    """Each label with the named attributes of its page's `ArticlePage`. One that the page lacks is left out.

    If `is_article` is among them and is false, so may the rest be. A page may come without its body.
    """
    keeper, rule = kept.Keeper(source), source.crawl.options.content

    @lru_cache(4)
    def furniture_of(origin: str) -> tuple[frozenset[str], frozenset[int]]:
        repeated = repeated_in(sample_of_site(source, origin, SAMPLE_PAGES))
        return repeated, checksums(repeated)

    def plan(page: StoredPage | None, old: kept.MainText | None) -> tuple[Parts, _Job | None]:
        if page is None:
            return {}, None  # It has just been deleted.
        repeated, sums = furniture_of(origin_of(page.url))
        is_valid = old is not None and old.stamp == _page_stamp(page, rule, sums, old.asked)
        parts: Parts = msgspec.json.decode(old.parts) if old and is_valid else {}
        if parts.keys() >= set(names) or ("is_article" in names and parts.get("is_article") is False):
            return parts, None
        whole = page if page.packed else stored_page(source, page.url)
        # With what it has, or two kinds of export would take turns to replace the row.
        return {}, whole and _Job(whole, repeated, [*names, *parts.keys() - set(names)])

    def jobs() -> Iterator[tuple[tuple[T, Parts], _Job | None]]:
        rest = iter(pages)
        while batch := list(islice(rest, _BATCH)):
            known = kept.main_texts(source.db, [page.id for _, page in batch if page])
            for label, page in batch:
                parts, job = plan(page, known.get(page.id) if page else None)
                yield (label, parts), job

    new: list[kept.MainText] = []
    for (label, parts), read in in_order(partial(_read, rule, "is_article" in names), jobs(), source.processes):
        parts, row = read or (parts, None)
        new += [row] if row else []
        if len(new) == _BATCH:
            keeper.keep_main_texts(new)
            new.clear()
        yield label, parts
    keeper.keep_main_texts(new)


def summary(source: Source, name: str, work_out: Callable[[], Any], *rests_on: object) -> Any:
    """Plain data that is made from the main texts of all pages. It is made again once any page has changed."""
    if source.host is not None:
        return work_out()
    keeper = kept.Keeper(source)
    stamp = stamp_of(state_of_pages(source.db, source.crawl.id), source.crawl.options.content, *rests_on)
    if (value := kept.summary(source, name, stamp)) is None:
        keeper.keep_summary(name, stamp, value := msgspec.json.encode(work_out()).decode())
    return msgspec.json.decode(value)


def _read(rule: str, only_articles: bool, job: _Job) -> tuple[Parts, kept.MainText | None]:
    stored, furniture = job.page, Furniture(job.repeated)
    if stored.kind != "html":
        parts = dict.fromkeys(job.names) | _whole(stored)
    else:
        try:
            fetched = datetime.fromtimestamp(stored.fetched_at, UTC).date()
            document, root = read_tree(without_route(stored.url), stored.body(), stored.content_type)
            page = ArticlePage(document, compile_content_rule(rule), furniture, fetched, root)
            names = ["is_article"] if only_articles and not page.is_article else job.names
            parts = {name: getattr(page, name) for name in sorted(names, key=lambda name: name == "markdown")}
        except Exception as error:
            log.warning("the main text of %s was not found, so all its text is given: %r", stored.url, error)
            return _whole(stored) | {"is_article": True}, None
    asked = furniture.asked()
    stamp = _page_stamp(stored, rule, checksums(job.repeated), asked)
    return parts, kept.MainText(stored.id, stamp, asked, msgspec.json.encode(parts).decode())


def _whole(stored: StoredPage) -> Parts:
    document = read_document(stored.url, stored.body(), stored.content_type, stored.kind)
    markdown = document.text if document.markup is None else "\n\n".join(map(escape, document.text.split("\n")))
    return {"headline": document.title, "text": document.text, "markdown": markdown}


def _page_stamp(page: StoredPage, rule: str, repeated: frozenset[int], asked: bytes) -> int:
    return stamp_of(page.fetched_at, rule, bool(repeated), met_among(asked, repeated))
