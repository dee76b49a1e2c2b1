"""Reading stored pages as articles. It is done on demand, so that a crawl that never asks pays nothing."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from functools import lru_cache, partial
from typing import Any, TypeVar

from crawler.parse.article.content_rule import compile_content_rule
from crawler.parse.article.furniture import SAMPLE_PAGES, repeated_in
from crawler.parse.article.markdown import escape
from crawler.parse.article.page import ArticlePage
from crawler.parse.document import Document
from crawler.parse.readers import read_document
from crawler.results.forks import in_order
from crawler.results.table import Source
from crawler.store.queries.bodies import StoredPage, sample_of_site
from crawler.web.urls import origin_of

T = TypeVar("T")
Parts = dict[str, Any]

log = logging.getLogger(__name__)


def read_parts(
    source: Source, pages: Iterable[tuple[T, StoredPage | None]], names: Sequence[str]
) -> Iterator[tuple[T, Parts]]:
    """Each label with the named attributes of its page's `ArticlePage`. One that the page lacks is left out."""

    @lru_cache(4)
    def repeated_on(origin: str) -> frozenset[str]:
        return repeated_in(sample_of_site(source, origin, SAMPLE_PAGES))

    jobs = ((label, (page, repeated_on(origin_of(page.url)) if page else frozenset())) for label, page in pages)
    return in_order(partial(_read, source.crawl.options.content, names), jobs, source.processes)


def _read(rule: str, names: Sequence[str], job: tuple[StoredPage | None, frozenset[str]]) -> Parts:
    stored, repeated = job
    if stored is None:
        return {}  # It has just been deleted.
    document = read_document(stored.url, stored.body(), stored.content_type, stored.kind)
    if document.markup is None:
        return _whole(document, document.text)
    try:
        fetched = datetime.fromtimestamp(stored.fetched_at, UTC).date()
        page = ArticlePage(document, compile_content_rule(rule), repeated, fetched)
        if "is_article" in names and not page.is_article:
            return {}
        return {name: getattr(page, name) for name in sorted(names, key=lambda name: name == "markdown")}
    except Exception as error:
        log.warning("the main text of %s was not found, so all its text is given: %r", stored.url, error)
        return _whole(document, "\n\n".join(map(escape, document.text.split("\n")))) | {"is_article": True}


def _whole(document: Document, markdown: str) -> Parts:
    return {"headline": document.title, "text": document.text, "markdown": markdown}
