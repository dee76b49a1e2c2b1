"""Reading a crawl for its result tables.

Rows are read in short batches, each from where the last one ended, so that a slow reader holds no transaction open.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from crawler.store.database import Database, Row
from crawler.store.queries.crawls import CrawlRecord
from crawler.store.queries.urls import url_is, urls_between
from crawler.web.hosts import without_www

BATCH = 1000

_BATCH_OF_PAGES = 50
_LARGE = frozenset({"text", "words", "fields", "body"})
_URL_COLUMNS = {"found_on": "nullif(found_on, '')"}
_PAGE_COLUMNS = {
    **{name: f"(SELECT {name} FROM texts WHERE texts.id = text_id)" for name in ("text", "words", "digest")},
    **{
        name: f"(SELECT {name} FROM bodies WHERE bodies.url_id = urls.id)"
        for name in ("kind", "content_type", "head", "encoding", "body")
    },
    "shared_text_id": "(SELECT text_id FROM pages copy WHERE copy.text_id = pages.text_id AND copy.url_id != urls.id "
    "LIMIT 1)",
}


class Landing(NamedTuple):
    """Where a URL's redirects end."""

    url: str
    state: str
    status: int | None = None
    reason: str | None = None
    detail: str | None = None


@dataclass(frozen=True)
class Source:
    """One crawl's stored data as streams. Unless a method says otherwise, rows start with a URL, in its order."""

    db: Database
    crawl: CrawlRecord
    host: str | None = None
    """Read only this host and its `www.` twin, on any port."""
    processes: int = 1
    """How many forks may share slow work on the rows. A process with threads must not fork."""

    is_needed: Callable[[str], bool] = lambda column: True
    """A column that is slow to make may be left empty if no one will look at it."""

    def of_all_hosts(self) -> "Source":
        return Source(self.db, self.crawl)

    def covers(self, url: str) -> bool:
        return any(after < url < end for after, end in self._url_ranges())

    def urls(self, *columns: str) -> Iterator[Row]:
        """Those in scope, with any columns of `urls`."""
        return self.by_url(", ".join(_URL_COLUMNS.get(name, name) for name in columns), "WHERE state != 'outside'")

    def pages(self, *columns: str) -> Iterator[Row]:
        """With any columns of `pages`, `urls`, `texts` and `bodies`. `shared_text_id` is null unless it has a copy."""
        return chain.from_iterable(self.page_batches(*columns))

    def page_batches(self, *columns: str) -> Iterator[list[Row]]:
        select = ", ".join(_PAGE_COLUMNS.get(name, name) for name in columns)
        size = _BATCH_OF_PAGES if _LARGE.intersection(columns) else 4 * _BATCH_OF_PAGES
        return self.batches_by_url(select, "JOIN pages ON url_id = urls.id WHERE true", size)

    def page_fields(self) -> Iterator[str]:
        """The JSON of each page that has fields, on any host."""
        found = self.by_key("url_id", "fields", "pages WHERE fields IS NOT NULL AND crawl_id + 0 = ?", 0)
        return (fields for _, fields in found)

    def original_of(self, text_id: int) -> str | None:
        """Of the pages that share a text, the one nearest a seed."""
        ranges = self._url_ranges()
        sql = "SELECT url FROM pages JOIN urls ON id = url_id WHERE text_id = ? AND ("
        sql += " OR ".join(["(url || '' > ? AND url || '' < ?)"] * len(ranges)) + ") ORDER BY depth, url LIMIT 1"
        url: str | None = self.db.value(sql, text_id, *chain(*ranges))
        return url

    def copy_test(self) -> Callable[[str, int | None], bool]:
        """Tells from a page's URL and its `shared_text_id` whether it is a copy of another."""
        original_of = lru_cache(maxsize=10_000)(self.original_of)
        return lambda url, text_id: text_id is not None and original_of(text_id) != url

    def findings(self, table: str, *columns: str, copies: bool = True) -> Iterator[Row]:
        """URL, depth and `columns`, from a table with a `page_id`. A page's rows are in the order of `columns`."""
        is_copy = self.copy_test()
        for batch in self.page_batches("depth", "url_id", "NULL" if copies else "shared_text_id"):
            holders = {page_id: (url, depth) for url, depth, page_id, shared in batch if not is_copy(url, shared)}
            yield from sorted(holders[row[0]] + row[1:] for row in self.findings_of(list(holders), table, *columns))

    def findings_of(self, page_ids: Sequence[int], table: str, *columns: str) -> list[Row]:
        """`page_id` and `columns`, in no order."""
        return self.db.rows_among(f"SELECT page_id, {', '.join(columns)} FROM {table} WHERE page_id IN", among=page_ids)

    def link_batches(self, *kinds: str) -> Iterator[list[tuple[str, list[str]]]]:
        """Each page or sitemap with the targets of its links of these kinds."""
        joins = "JOIN links ON url_id = urls.id WHERE kind IN ('" + "', '".join(kinds) + "')"
        for batch in self.batches_by_url("targets", joins, _BATCH_OF_PAGES):
            yield [(url, targets.split("\n")) for url, targets in batch]

    def seeds(self, *columns: str) -> Iterator[Row]:
        """Id and `columns` of the seeds on any host, in the order they were given."""
        # `+ 0` keeps SQLite to the order of ids, where the crawl's index would mean a sort for each batch.
        return self.by_key("id", ", ".join(columns), "seeds WHERE crawl_id + 0 = ?", 0)

    def by_url(self, columns: str, rest: str, batch: int = BATCH) -> Iterator[Row]:
        """For the store's own queries. `rest` is joins and a WHERE that give at most one row a URL."""
        return chain.from_iterable(self.batches_by_url(columns, rest, batch))

    def batches_by_url(self, columns: str, rest: str, batch: int = BATCH, *, after: str = "") -> Iterator[list[Row]]:
        sql = f"SELECT url, {columns} FROM urls {rest} AND urls.crawl_id = ? AND {urls_between(self.db)}"
        for start, end in self._url_ranges():
            after = max(after, start)
            while rows := self.db.rows(f"{sql} LIMIT {batch}", self.crawl.id, after, after, end, end):
                yield rows
                after = rows[-1][0]

    def by_key(self, key: str, columns: str, rest: str, start: object, batch: int = BATCH) -> Iterator[Row]:
        """Rows that start with a unique key, from after `start`. `rest` has a WHERE with one `?`, for the crawl."""
        sql = f"SELECT {key}, {columns} FROM {rest} AND {key} > ? ORDER BY {key} LIMIT {batch}"
        while rows := self.db.rows(sql, self.crawl.id, start):
            yield from rows
            start = rows[-1][0]

    def landing(self, url: str) -> Landing:
        return list(self.way_from(url))[-1]

    def reasons_on_the_way(self, url: str) -> set[str | None]:
        return {step.reason for step in self.way_from(url)}

    def way_from(self, url: str) -> Iterator[Landing]:
        sql = f"SELECT redirect, state, status, reason, detail FROM urls WHERE crawl_id = ? AND {url_is(self.db)}"
        seen = set()
        while row := self.db.row(sql, self.crawl.id, url, url):
            seen.add(url)
            yield Landing(url, *row[1:])
            if row[0] is None or row[0] in seen or row[1] == "failed":
                return
            url = row[0]
        yield Landing(url, "pending")

    def _url_ranges(self) -> list[tuple[str, str]]:
        """Pairs of bounds, in order. No URL equals a bound."""
        if self.host is None:
            return [("h", "i")]
        names = [f"[{self.host}]"] if ":" in self.host else [without_www(self.host), f"www.{without_www(self.host)}"]
        origins = [f"{scheme}://{name}" for scheme in ("http", "https") for name in names]
        # The name is followed by "/", which sorts between ".~" and "0", or by ":" and a port.
        return sorted((origin + low, origin + high) for origin in origins for low, high in ((".~", "0"), (":", ";")))
