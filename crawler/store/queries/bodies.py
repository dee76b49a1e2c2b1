"""Pages as they were fetched."""

from collections.abc import Iterator
from typing import NamedTuple

from crawler.store.queries.source import Source
from crawler.store.queries.urls import url_is
from crawler.web.compression import unpack
from crawler.web.sitemaps import MAX_SITEMAP_BYTES

_COLUMNS = "title, http_status, fetched_at, kind, content_type, head, encoding, body"
_JOINS = "JOIN pages ON pages.url_id = urls.id JOIN bodies ON bodies.url_id = urls.id"
_BATCH = 20


class StoredPage(NamedTuple):
    """A page with its response."""

    url: str
    title: str
    status: int
    fetched_at: float
    kind: str
    content_type: str
    head: str
    encoding: str
    packed: bytes

    def body(self) -> bytes:
        # No page is stored unless a parser has unpacked it under this limit or a lower one.
        return unpack(self.packed, self.encoding, MAX_SITEMAP_BYTES)


def stored_pages(source: Source) -> Iterator[StoredPage]:
    return map(StoredPage._make, source.by_url(_COLUMNS, f"{_JOINS} WHERE true", _BATCH))


def stored_page(source: Source, url: str) -> StoredPage | None:
    sql = f"SELECT url, {_COLUMNS} FROM urls {_JOINS} WHERE urls.crawl_id = ? AND {url_is(source.db)}"
    row = source.db.row(sql, source.crawl.id, url, url)
    return StoredPage(*row) if row else None
