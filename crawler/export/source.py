"""Reading a crawl for an export.

Rows are read in short batches, each from where the last one ended, so that a slow reader holds no transaction open.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import chain
from typing import Any, NamedTuple

from crawler.export.cells import Columns
from crawler.store.database import Database, Row
from crawler.store.queries.crawls import CrawlRecord
from crawler.web.hosts import without_www

BATCH = 1000
BATCH_OF_PAGES = 50


class Table(NamedTuple):
    columns: Columns
    rows: Iterator[Sequence[Any]]

    def dicts(self) -> Iterator[dict[str, Any]]:
        return (dict(zip(self.columns, row, strict=True)) for row in self.rows)


class Landing(NamedTuple):
    """Where a URL's redirects end."""

    url: str
    state: str
    status: int | None = None
    reason: str | None = None
    detail: str | None = None


@dataclass(frozen=True)
class Source:
    db: Database
    crawl: CrawlRecord
    host: str | None = None
    """Read only this host and its `www.` twin, on any port."""

    def by_url(self, columns: str, rest: str, batch: int = BATCH) -> Iterator[Row]:
        """Rows that start with the URL, in its order. `rest` is joins and a WHERE that give at most one row a URL."""
        return chain.from_iterable(self.batches_by_url(columns, rest, batch))

    def batches_by_url(self, columns: str, rest: str, batch: int = BATCH) -> Iterator[list[Row]]:
        sql = f"SELECT url, {columns} FROM urls {rest} AND urls.crawl_id = ? AND url > ? AND url < ? ORDER BY url"
        for after, end in self._url_ranges():
            while rows := self.db.rows(f"{sql} LIMIT {batch}", self.crawl.id, after, end):
                yield rows
                after = rows[-1][0]

    def by_key(self, key: str, columns: str, rest: str, start: object, batch: int = BATCH) -> Iterator[Row]:
        """Rows that start with a unique key, from after `start`. `rest` has a WHERE with one `?`, for the crawl."""
        sql = f"SELECT {key}, {columns} FROM {rest} AND {key} > ? ORDER BY {key} LIMIT {batch}"
        while rows := self.db.rows(sql, self.crawl.id, start):
            yield from rows
            start = rows[-1][0]

    def landing(self, url: str) -> Landing:
        sql = "SELECT redirect, state, status, reason, detail FROM urls WHERE crawl_id = ? AND url = ?"
        seen = set()
        while row := self.db.row(sql, self.crawl.id, url):
            seen.add(url)
            if row[0] is None or row[0] in seen or row[1] == "failed":
                return Landing(url, *row[1:])
            url = row[0]
        return Landing(url, "pending")

    def _url_ranges(self) -> list[tuple[str, str]]:
        """Pairs of bounds, in order. No URL equals a bound."""
        if self.host is None:
            return [("h", "i")]
        names = [f"[{self.host}]"] if ":" in self.host else [without_www(self.host), f"www.{without_www(self.host)}"]
        origins = [f"{scheme}://{name}" for scheme in ("http", "https") for name in names]
        # The name is followed by "/", which sorts between ".~" and "0", or by ":" and a port.
        return sorted((origin + low, origin + high) for origin in origins for low, high in ((".~", "0"), (":", ";")))


def iso_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
