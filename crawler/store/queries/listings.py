"""A screenful of the largest tables, straight from the store. Any other table is listed from its stream of rows."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from heapq import nlargest, nsmallest
from itertools import chain, islice
from typing import Any, NamedTuple
from urllib.parse import quote

from crawler.store.database import Database, Row
from crawler.store.queries.crawls import CrawlRecord
from crawler.store.queries.urls import read_tallies
from crawler.web.folding import folded, holder_of, sort_text

Record = dict[str, Any]

_CASELESS_URL = "caseless(url)"
"""In an order, it stands for the engine's own way to say so."""


class ListingQuery(NamedTuple):
    """What a screen asks for."""

    db: Database
    crawl: CrawlRecord
    text: str
    reason: str
    order: str
    limit: int
    offset: int
    text_order: tuple[str, bool] | None = None
    """A column of free text, and whether it descends. It goes before `order`."""

    def rows(self, columns: str, source: str, *values: object, within: Sequence[str], group: str = "") -> list[Record]:
        """`source` is tables and a WHERE whose first value is the crawl. The filter's text is sought `within`.

        The engines know the case of ASCII letters alone. So they narrow the rows, and Python judges and sorts text.
        """
        if patterns := _patterns(self.text):
            tests = [f"{self.db.caseless(column)} LIKE ?" for column in within for _ in patterns]
            source, values = f"{source} AND ({' OR '.join(tests)})", (*values, *patterns * len(within))
        order = self.order.replace(_CASELESS_URL, self.db.caseless("url"))
        sql = f"SELECT {columns} FROM {source} {group} ORDER BY {order}"
        names, end = [column.rpartition(" ")[2] for column in columns.split(", ")], self.offset + self.limit + 1
        if not (self.text or self.text_order):
            found = self.db.rows(f"{sql} LIMIT ? OFFSET ?", self.crawl.id, *values, self.limit + 1, self.offset)
            return [dict(zip(names, row, strict=True)) for row in found]
        with closing(self.db.batches(sql, self.crawl.id, *values, size=200)) as batches:
            rows: Iterable[Row] = chain.from_iterable(batches)
            if self.text:
                holds, places = holder_of(self.text), [names.index(column) for column in within]
                rows = (row for row in rows if any(holds(row[at]) for at in places))
            if self.text_order:
                at, down = names.index(self.text_order[0]), self.text_order[1]
                # Empty cells come last in either direction.
                rows = (nlargest if down else nsmallest)(
                    end, rows, lambda row: (bool(row[at]) == down, sort_text(row[at]))
                )
            return [dict(zip(names, row, strict=True)) for row in islice(rows, self.offset, end)]

    def tally(self, *states: str) -> dict[str, int]:
        """Counts by reason, of the one that is asked for or of all."""
        counts: dict[str, int] = {}
        for state, reason, count in read_tallies(self.db, self.crawl.id):
            if state in states and self.reason in ("", reason):
                counts[reason] = counts.get(reason, 0) + count
        return counts


def _patterns(text: str) -> list[str]:
    """LIKE patterns, one of which matches whatever holds the text, from its longest part that has one spelling."""
    # An s may be half of a ß.
    plain = (
        char if char != "s" and ((char.isalnum() and char.isascii()) or char in ".-" or _is_han(char)) else " "
        for char in folded(text)
    )
    if not (part := max("".join(plain).split(), key=len, default="")):
        return []
    return list(dict.fromkeys([f"%{part}%", f"%{quote(part).lower()}%", "%xn--%"]))


def _is_han(char: str) -> bool:
    return "\u4e00" <= char <= "\u9fff"


_Found = tuple[list[Record], int | None]
_COPIES = (
    "SELECT url_id FROM (SELECT url_id, row_number() OVER (PARTITION BY text_id ORDER BY depth, url) AS place "
    "FROM pages CROSS JOIN urls WHERE id = url_id AND pages.crawl_id + 0 = ? "
    "AND text_id IN (SELECT text_id FROM pages GROUP BY text_id HAVING count(*) > 1)) AS sharing WHERE place > 1"
)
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
    return rows, None


def _keywords(query: ListingQuery) -> _Found:
    source = f"keywords WHERE crawl_id + 0 = ? AND page_id NOT IN ({_COPIES})"
    found = "keyword, page_id, count, context"
    rows = query.rows(found, source, query.crawl.id, within=["keyword", "context"])
    ids = [row["page_id"] for row in rows]
    urls: dict[int, str] = dict(query.db.rows_among("SELECT id, url FROM urls WHERE id IN", among=ids))
    for row in rows:
        row["url"] = urls[row.pop("page_id")]
    return rows, None


def _with_reasons(query: ListingQuery, counts: dict[str, int], *states: str) -> _Found:
    if not counts:
        return [], 0
    source = f"urls WHERE crawl_id = ? AND reason IN ({_marks(counts)}) AND state IN ({_marks(states)})"
    return query.rows(_URL_COLUMNS, source, *counts, *states, within=["url"]), sum(counts.values())


def _marks(values: Sequence[str] | dict[str, int]) -> str:
    return ", ".join("?" * len(values))


def _urls(query: ListingQuery) -> _Found:
    if query.reason:
        # Unless another is asked for, the order of discovery, which the index of reasons has.
        by_id = query._replace(order="id") if query.order == "url" else query
        return _with_reasons(by_id, query.tally("failed", "skipped"), "failed", "skipped")
    # The index helps only in its own order, and `+ 0` keeps SQLite from it.
    of_crawl = "crawl_id = ?" if query.order == "url" else "crawl_id + 0 = ?"
    rows = query.rows(_URL_COLUMNS, f"urls WHERE {of_crawl} AND state != 'outside'", within=["url"])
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
    """By the name that a user sorts on. `{}` is the direction. One without it only breaks the ties of free text."""
    usual: str


QUICK_LISTINGS = {
    "pages": QuickListing(
        _pages,
        {
            "fetched_at": "fetched_at {}, url_id",
            "title": "url_id",
            "url": _CASELESS_URL + " {}, url",
            "depth": "depth {}, id",
        },
        "url_id",
    ),
    "emails": QuickListing(_emails, {"email": "email {}", "page_count": "page_count {}, email"}, "email"),
    "keywords": QuickListing(
        _keywords,
        {"keyword": "count DESC, page_id", "count": "count {}, page_id, keyword"},
        "count DESC, page_id, keyword",
    ),
    "urls": QuickListing(_urls, {"url": _CASELESS_URL + " {}, url"}, "url"),
    "words": QuickListing(
        _words, {"word": "word {}", "count": "count {}, word", "page_count": "page_count {}, word"}, "count DESC, word"
    ),
    "hosts": QuickListing(
        _hosts,
        {"host": "host {}", "backlog": "pending {}, host", "pages": "pages {}, host"},
        "pending DESC, pages DESC, host",
    ),
}
