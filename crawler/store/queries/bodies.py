"""Pages as they were fetched."""

from collections.abc import Iterator
from typing import NamedTuple

from crawler.store.queries.source import Source
from crawler.store.queries.urls import url_is, urls_between
from crawler.web.compression import unpack
from crawler.web.sitemaps import MAX_SITEMAP_BYTES

_COLUMNS = "title, http_status, fetched_at, kind, content_type, head, encoding, {}, urls.id"
_JOINS = "JOIN pages ON pages.url_id = urls.id JOIN bodies ON bodies.url_id = urls.id"
_BATCH = 20
_SAMPLED_FROM, _SAMPLED_CHARS = 50_000, 200_000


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
    id: int = 0

    def body(self) -> bytes:
        # No page is stored unless a parser has unpacked it under this limit or a lower one.
        return unpack(self.packed, self.encoding, MAX_SITEMAP_BYTES)


def stored_pages(source: Source, *, bodies: bool = True) -> Iterator[StoredPage]:
    """Without `bodies`, `packed` is empty."""
    columns = _COLUMNS.format("body" if bodies else "CAST('' AS " + source.db.types["BYTES"] + ")")
    return map(StoredPage._make, source.by_url(columns, f"{_JOINS} WHERE true", _BATCH))


def stored_page(source: Source, url: str) -> StoredPage | None:
    sql = f"SELECT url, {_COLUMNS.format('body')} FROM urls {_JOINS} WHERE urls.crawl_id = ? AND {url_is(source.db)}"
    row = source.db.row(sql, source.crawl.id, url, url)
    return StoredPage(*row) if row else None


def sample_of_site(source: Source, origin: str, size: int) -> list[tuple[str, str]]:
    """The titles and texts of some pages, spread evenly over the site's first URLs."""
    sql = f"SELECT url_id FROM urls JOIN pages ON url_id = id WHERE urls.crawl_id = ? AND {urls_between(source.db)}"
    after, before = origin + ".~", origin + "0"  # "/" sorts between them.
    ids = source.db.column(f"{sql} LIMIT {_SAMPLED_FROM}", source.crawl.id, after, after, before, before)
    chosen = {ids[number * len(ids) // size] for number in range(size)} if len(ids) > 1 else set()
    sql = f"SELECT title, substr(text, 1, {_SAMPLED_CHARS}) FROM pages JOIN texts ON texts.id = text_id WHERE url_id IN"
    return source.db.rows_among(sql, among=list(chosen))
