"""A page's main text, without menus and footers, as Trafilatura finds it."""

import warnings
from importlib.util import find_spec

from crawler.errors import CrawlerError
from crawler.parse.document import Document
from crawler.parse.tree import as_lxml


def require_main_text() -> None:
    """Raise a CrawlerError if the extra is missing, so that a command can say so before it starts work."""
    if find_spec("trafilatura") is None:
        raise CrawlerError('main text and Markdown need the library trafilatura: pip install ".[main-text]"')


def main_text(document: Document) -> str:
    """Empty if the page has no main text. A plain text file is all main text."""
    return _extract(document, as_markdown=False)


def markdown(document: Document) -> str:
    """The main text with its headings, lists, tables, emphasis and links."""
    return _extract(document, as_markdown=True)


def _extract(document: Document, *, as_markdown: bool) -> str:
    require_main_text()
    if document.root is None:
        return document.text
    # Its own downloader, which is never used here, would like SOCKS.
    with warnings.catch_warnings(action="ignore"):
        import trafilatura
    text = trafilatura.extract(
        as_lxml(document.root),  # One of its own, since it changes it.
        url=document.url,
        fast=True,
        include_comments=False,
        include_links=as_markdown,
        output_format="markdown" if as_markdown else "txt",
    )
    return text or ""
