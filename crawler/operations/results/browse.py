"""A screenful of one of a crawl's tables at a time, filtered and sorted."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import asdict

from crawler.errors import UsageError
from crawler.export.forgotten import Forgotten
from crawler.export.source import Source
from crawler.inputs.options import unknown_key
from crawler.operations.monitoring.status import host_status
from crawler.store.database import Database
from crawler.store.queries.crawls import CrawlRecord, get_crawl, load_live
from crawler.store.queries.urls import read_tallies

MAX_ROWS = 500
MAX_FILTER_CHARS = 2000

TableName = Literal["pages", "emails", "keywords", "broken", "urls", "words", "hosts"]
Record = dict[str, Any]


class Listing(Struct):
    rows: list[Record]
    more: bool
    """Whether rows follow these."""
    total: int | None
    """Null where counting would take long."""


class _Query(NamedTuple):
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


def _pages(query: _Query) -> _Found:
    # `+ 0` and the CROSS JOIN keep SQLite from walking all the URLs, of which few may be pages.
    source = "pages CROSS JOIN urls WHERE id = url_id AND pages.crawl_id + 0 = ?"
    rows = query.rows("url, title, depth, fetched_at", source, within=["title", "url"])
    return rows, sum(query.tally("page").values())


def _emails(query: _Query) -> _Found:
    rows = query.rows(
        "email, count(*) AS page_count", "emails WHERE crawl_id = ?", within=["email"], group="GROUP BY email"
    )
    first = "SELECT url, context FROM emails JOIN urls ON id = url_id WHERE emails.crawl_id = ? AND email = ?"
    for row in rows:
        found = query.db.rows(f"{first} ORDER BY depth, url LIMIT 1", query.crawl.id, row["email"])
        row["url"], row["context"] = found[0]
    return _blanked(query, rows), None


def _keywords(query: _Query) -> _Found:
    source = "keywords WHERE crawl_id + 0 = ?"
    rows = query.rows("keyword, url_id, count, context", source, within=["keyword", "context"])
    ids = [row["url_id"] for row in rows]
    urls: dict[int, str] = dict(query.db.rows_among("SELECT id, url FROM urls WHERE id IN", among=ids))
    for row in rows:
        row["url"] = urls[row.pop("url_id")]
    return _blanked(query, rows), None


def _blanked(query: _Query, rows: list[Record]) -> list[Record]:
    blanked = Forgotten(Source(query.db, query.crawl)).blanked
    return [row | {"context": blanked(row["context"])} for row in rows]


def _with_reasons(query: _Query, counts: dict[str, int], *states: str) -> _Found:
    if not counts:
        return [], 0
    source = f"urls WHERE crawl_id = ? AND reason IN ({_marks(counts)}) AND state IN ({_marks(states)})"
    return query.rows(_URL_COLUMNS, source, *counts, *states, within=["url"]), sum(counts.values())


def _marks(values: Sequence[str] | dict[str, int]) -> str:
    return ", ".join("?" * len(values))


def _broken(query: _Query) -> _Found:
    return _with_reasons(query, query.tally("failed"), "failed")


def _urls(query: _Query) -> _Found:
    if query.reason:
        # The order of discovery, which the index of reasons has.
        by_id = query._replace(order=query.order.replace("url", "id"))
        return _with_reasons(by_id, query.tally("failed", "skipped"), "failed", "skipped")
    rows = query.rows(_URL_COLUMNS, "urls WHERE crawl_id = ? AND state != 'outside'", within=["url"])
    return rows, sum(query.tally("fetched", "failed", "skipped", "pending").values())


def _words(query: _Query) -> _Found:
    return query.rows("word, count, page_count", "words WHERE crawl_id = ?", within=["word"]), None


def _hosts(query: _Query) -> _Found:
    source, live = "hosts WHERE crawl_id = ? AND pending + pages > 0", load_live(query.db)
    rows = query.rows("host, pending, pages", source, within=["host"])
    return [asdict(host_status(query.crawl, live, *row.values())) for row in rows], None


class _Table(NamedTuple):
    read: Callable[[_Query], _Found]
    orders: dict[str, str]
    """By the name that a user sorts on. `{}` is the direction."""
    usual: str


_TABLES = {
    "pages": _Table(
        _pages,
        {"fetched_at": "fetched_at {}, url_id", "title": "title {}, url_id", "url": "url {}", "depth": "depth {}, id"},
        "url_id",
    ),
    "emails": _Table(_emails, {"email": "email {}", "page_count": "page_count {}, email"}, "email"),
    "keywords": _Table(
        _keywords,
        {"keyword": "keyword {}, count DESC, url_id", "count": "count {}, url_id, keyword"},
        "count DESC, url_id, keyword",
    ),
    "broken": _Table(_broken, {"reason": "reason {0}, id {0}"}, "reason, id"),
    "urls": _Table(_urls, {"url": "url {}"}, "url"),
    "words": _Table(
        _words, {"word": "word {}", "count": "count {}, word", "page_count": "page_count {}, word"}, "count DESC, word"
    ),
    "hosts": _Table(
        _hosts,
        {"host": "host {}", "backlog": "pending {}, host", "pages": "pages {}, host"},
        "pending DESC, pages DESC, host",
    ),
}


def browse(
    db: Database,
    name: str,
    table: TableName,
    *,
    containing: str = "",
    reason: str = "",
    sort: str = "",
    descending: bool = False,
    limit: int = 50,
    offset: int = 0,
) -> Listing:
    """Some rows of a table, filtered and sorted. `reason` narrows `urls` and `broken`."""
    found = _TABLES[table]
    if sort and sort not in found.orders:
        raise unknown_key(sort, found.orders, f"column to sort {table} by")
    if limit > MAX_ROWS:
        raise UsageError(f"a listing has at most {MAX_ROWS} rows: ask for the next with `offset`, or export the table")
    if len(containing) > MAX_FILTER_CHARS:
        raise UsageError(f"a filter has at most {MAX_FILTER_CHARS:,} characters")
    order = found.orders[sort].format("DESC" if descending else "ASC") if sort else found.usual
    with db.snapshot():
        query = _Query(db, get_crawl(db, name), containing.strip(), reason, order, limit, offset)
        rows, total = found.read(query)
    more = len(rows) > limit
    if not more and (rows or not offset):
        return Listing(rows, more, offset + len(rows))
    return Listing(rows[:limit], more, None if query.text else total)
