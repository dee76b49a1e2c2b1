"""A screenful of the largest tables, straight from the store. Any other table is listed from its stream of rows."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from crawler.store.database import Database
from crawler.store.queries.crawls import CrawlRecord
from crawler.store.queries.forgotten import Forgotten
from crawler.store.queries.source import Source
from crawler.store.queries.urls import read_tallies

Record = dict[str, Any]


class ListingQuery(NamedTuple):
    """What a screen asks for."""

    db: Database
    crawl: CrawlRecord
    text: str
    reason: str
    order: str
    limit: int
    offset: int

    def rows(self, columns: str, source: str, *values: object, within: Sequence[str], group: str = "") -> list[Record]:
        """`source` is tables and a WHERE whose first value is the crawl. The filter's text is sought `within`."""
        if self.text:
            pattern = "%" + self.text.replace("!", "!!").replace("%", "!%").replace("_", "!_") + "%"
            # A URL is sought as it is written: folding a million of them takes longer than a view may.
            tests = [f"{each} LIKE ?" if each == "url" else f"lower({each}) LIKE lower(?)" for each in within]
            source += " AND (" + " OR ".join(f"{test} ESCAPE '!'" for test in tests) + ")"
            values += (pattern,) * len(within)
        sql = f"SELECT {columns} FROM {source} {group} ORDER BY {self.order} LIMIT ? OFFSET ?"
        names = [column.rpartition(" ")[2] for column in columns.split(", ")]
        found = self.db.rows(sql, self.crawl.id, *values, self.limit + 1, self.offset)
        return [dict(zip(names, row, strict=True)) for row in found]

    def tally(self, *states: str) -> dict[str, int]:
        """Counts by reason, of the one that is asked for or of all."""
        counts: dict[str, int] = {}
        for state, reason, count in read_tallies(self.db, self.crawl.id):
            if state in states and self.reason in ("", reason):
                counts[reason] = counts.get(reason, 0) + count
        return counts


_Found = tuple[list[Record], int | None]
_URL_COLUMNS = "url, state, status, reason, detail, depth, found_on"


def _pages(query: ListingQuery) -> _Found:
    # `+ 0` and the CROSS JOIN keep SQLite from walking all the URLs, of which few may be pages.
    source = "pages CROSS JOIN urls WHERE id = url_id AND pages.crawl_id + 0 = ?"
    rows = query.rows("url, title, depth, fetched_at", source, within=["title", "url"])
    return rows, sum(query.tally("page").values())


def _emails(query: ListingQuery) -> _Found:
    rows = query.rows(
        "email, count(*) AS page_count", "emails WHERE crawl_id = ?", within=["email"], group="GROUP BY email"
    )
    first = "SELECT url, context FROM emails JOIN urls ON id = page_id WHERE emails.crawl_id = ? AND email = ?"
    for row in rows:
        found = query.db.rows(f"{first} ORDER BY depth, url LIMIT 1", query.crawl.id, row["email"])
        row["url"], row["context"] = found[0]
    return _blanked(query, rows), None


def _keywords(query: ListingQuery) -> _Found:
    source = "keywords WHERE crawl_id + 0 = ?"
    rows = query.rows("keyword, page_id, count, context", source, within=["keyword", "context"])
    ids = [row["page_id"] for row in rows]
    urls: dict[int, str] = dict(query.db.rows_among("SELECT id, url FROM urls WHERE id IN", among=ids))
    for row in rows:
        row["url"] = urls[row.pop("page_id")]
    return _blanked(query, rows), None


def _blanked(query: ListingQuery, rows: list[Record]) -> list[Record]:
    blanked = Forgotten(Source(query.db, query.crawl)).blanked
    return [row | {"context": blanked(row["context"])} for row in rows]


def _with_reasons(query: ListingQuery, counts: dict[str, int], *states: str) -> _Found:
    if not counts:
        return [], 0
    source = f"urls WHERE crawl_id = ? AND reason IN ({_marks(counts)}) AND state IN ({_marks(states)})"
    return query.rows(_URL_COLUMNS, source, *counts, *states, within=["url"]), sum(counts.values())


def _marks(values: Sequence[str] | dict[str, int]) -> str:
    return ", ".join("?" * len(values))


def _broken(query: ListingQuery) -> _Found:
    return _with_reasons(query, query.tally("failed"), "failed")


def _urls(query: ListingQuery) -> _Found:
    if query.reason:
        # The order of discovery, which the index of reasons has.
        by_id = query._replace(order=query.order.replace("url", "id"))
        return _with_reasons(by_id, query.tally("failed", "skipped"), "failed", "skipped")
    rows = query.rows(_URL_COLUMNS, "urls WHERE crawl_id = ? AND state != 'outside'", within=["url"])
    return rows, sum(query.tally("fetched", "failed", "skipped", "pending").values())


def _words(query: ListingQuery) -> _Found:
    return query.rows("word, count, page_count", "words WHERE crawl_id = ?", within=["word"]), None


def _hosts(query: ListingQuery) -> _Found:
    source = "hosts WHERE crawl_id = ? AND pending + pages > 0"
    return query.rows("host, pending, pages", source, within=["host"]), None


class QuickListing(NamedTuple):
    """How the store answers for one table, and the orders that it offers."""

    read: Callable[[ListingQuery], _Found]
    orders: dict[str, str]
    """By the name that a user sorts on. `{}` is the direction."""
    usual: str


QUICK_LISTINGS = {
    "pages": QuickListing(
        _pages,
        {"fetched_at": "fetched_at {}, url_id", "title": "title {}, url_id", "url": "url {}", "depth": "depth {}, id"},
        "url_id",
    ),
    "emails": QuickListing(_emails, {"email": "email {}", "page_count": "page_count {}, email"}, "email"),
    "keywords": QuickListing(
        _keywords,
        {"keyword": "keyword {}, count DESC, page_id", "count": "count {}, page_id, keyword"},
        "count DESC, page_id, keyword",
    ),
    "broken": QuickListing(_broken, {"reason": "reason {0}, id {0}"}, "reason, id"),
    "urls": QuickListing(_urls, {"url": "url {}"}, "url"),
    "words": QuickListing(
        _words, {"word": "word {}", "count": "count {}, word", "page_count": "page_count {}, word"}, "count DESC, word"
    ),
    "hosts": QuickListing(
        _hosts,
        {"host": "host {}", "backlog": "pending {}, host", "pages": "pages {}, host"},
        "pending DESC, pages DESC, host",
    ),
}
