"""What an archive holds besides pages: assets and redirects."""

from collections.abc import Iterator
from itertools import starmap
from typing import NamedTuple

from crawler.messages import Result
from crawler.store.database import Database
from crawler.store.queries.bodies import StoredPage
from crawler.store.queries.source import Source

_COLUMNS = "http_status, fetched_at, kind, content_type, head, encoding, body"
_BATCH = 10


class StoredRedirect(NamedTuple):
    """All that the store keeps of a redirect."""

    url: str
    status: int
    target: str


def add_asset(db: Database, url_id: int, result: Result) -> None:
    page = result.page
    row = url_id, page.status, page.fetched_at, page.kind, page.content_type, page.head, page.encoding, result.body
    db.insert("assets", f"url_id, {_COLUMNS}", [row])


def stored_assets(source: Source) -> Iterator[StoredPage]:
    return starmap(StoredPage, source.by_url(f"'', {_COLUMNS}", "JOIN assets ON url_id = urls.id WHERE true", _BATCH))


def stored_redirects(source: Source) -> Iterator[StoredRedirect]:
    rest = "WHERE state = 'fetched' AND redirect IS NOT NULL AND status BETWEEN 300 AND 399"
    return map(StoredRedirect._make, source.by_url("status, redirect", rest))
