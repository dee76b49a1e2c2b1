"""A crawl's tables, as streams of rows in a fixed order.

Rows are read in short batches, each from where the last one ended, so that a slow reader holds no transaction open.
"""

from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec

from crawler.store.crawls import Crawl
from crawler.store.database import Database, Row

_BATCH = 1000
_BATCH_OF_PAGES = 50


class Table(NamedTuple):
    columns: dict[str, type]
    rows: Iterator[Sequence[Any]]

    def dicts(self) -> Iterator[dict[str, Any]]:
        return (dict(zip(self.columns, row, strict=True)) for row in self.rows)


def by_url(db: Database, crawl: Crawl, columns: str, rest: str, batch: int = _BATCH) -> Iterator[Row]:
    """Rows that start with the URL, in its order. `rest` is joins and a WHERE that give at most one row a URL."""
    sql = f"SELECT url, {columns} FROM urls {rest} AND urls.crawl_id = ? AND url > ? ORDER BY url LIMIT {batch}"
    after = ""
    while rows := db.rows(sql, crawl.id, after):
        yield from rows
        after = rows[-1][0]


def iso_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def urls(db: Database, crawl: Crawl) -> Table:
    columns: dict[str, type] = {"url": str, "state": str, "status": int, "reason": str, "depth": int, "found_on": str}
    select = "state, status, reason, depth, nullif(found_on, ''), redirect, detail"
    return Table(columns | {"redirects_to": str, "detail": str}, by_url(db, crawl, select, "WHERE state != 'outside'"))


def pages(db: Database, crawl: Crawl) -> Table:
    @lru_cache(maxsize=10_000)
    def original_of(text_id: int) -> str:
        sql = "SELECT url FROM pages JOIN urls ON id = url_id WHERE text_id = ? ORDER BY depth, url LIMIT 1"
        return str(db.value(sql, text_id))

    def rows() -> Iterator[Sequence[Any]]:
        has_copy = "EXISTS (SELECT 1 FROM pages other WHERE other.text_id = texts.id AND other.url_id != urls.id)"
        select = f"status, title, text, fetched_at, CASE WHEN {has_copy} THEN texts.id END, depth, note, fields"
        joins = "JOIN pages ON url_id = urls.id JOIN texts ON texts.id = text_id WHERE true"
        for *page, fetched_at, shared, depth, note, fields in by_url(db, crawl, select, joins, _BATCH_OF_PAGES):
            original = original_of(shared) if shared else None
            own = msgspec.json.decode(fields) if fields else {}
            duplicate_of = None if original == page[0] else original
            yield *page, iso_time(fetched_at), duplicate_of, depth, note, *(own.get(name) for name in field_names)

    field_names = _field_names(db, crawl)
    columns: dict[str, type] = {"url": str, "status": int, "title": str, "text": str, "fetched_at": str}
    columns |= {"duplicate_of": str, "depth": int, "note": str}
    return Table(columns | {name: str if name in crawl.options.fields else object for name in field_names}, rows())


def _field_names(db: Database, crawl: Crawl) -> list[str]:
    """The crawl's own rules, then the plug-ins that any parser had."""
    names, after = dict.fromkeys(crawl.options.fields), 0
    sql = "SELECT url_id, fields FROM pages WHERE url_id > ? AND fields IS NOT NULL AND crawl_id + 0 = ?"
    while rows := db.rows(f"{sql} ORDER BY url_id LIMIT {_BATCH}", after, crawl.id):
        for _, fields in rows:
            names |= dict.fromkeys(msgspec.json.decode(fields, type=dict[str, msgspec.Raw]))
        after = rows[-1][0]
    return list(names)


def links(db: Database, crawl: Crawl) -> Table:
    joins = "JOIN links ON url_id = urls.id WHERE kind IN ('followed', 'nofollow')"
    found = by_url(db, crawl, "targets", joins, _BATCH_OF_PAGES)
    return Table({"url": str, "target": str}, ((url, each) for url, targets in found for each in targets.split("\n")))


def emails(db: Database, crawl: Crawl) -> Table:
    def rows() -> Iterator[Sequence[Any]]:
        counts = "SELECT email, count(*) FROM emails WHERE crawl_id = ? AND email > ? GROUP BY email ORDER BY email"
        first = "SELECT url, context FROM emails JOIN urls ON id = url_id WHERE emails.crawl_id = ? AND email = ?"
        after = ""
        while batch := db.rows(f"{counts} LIMIT {_BATCH}", crawl.id, after):
            for email, page_count in batch:
                if found := db.row(f"{first} ORDER BY depth, url LIMIT 1", crawl.id, email):
                    yield email, found[0], page_count, found[1]
            after = batch[-1][0]

    return Table({"email": str, "url": str, "page_count": int, "context": str}, rows())


def keywords(db: Database, crawl: Crawl) -> Table:
    def rows() -> Iterator[Sequence[Any]]:
        for url, url_id in by_url(db, crawl, "id", "WHERE EXISTS (SELECT 1 FROM keywords WHERE url_id = id)"):
            sql = "SELECT keyword, count, context FROM keywords WHERE url_id = ? ORDER BY keyword"
            for keyword, count, context in db.rows(sql, url_id):
                yield keyword, url, count, context

    return Table({"keyword": str, "url": str, "count": int, "context": str}, rows())


def words(db: Database, crawl: Crawl) -> Table:
    sql = "SELECT word, count, page_count FROM words WHERE crawl_id = ? ORDER BY count DESC, word"
    return Table({"word": str, "count": int, "page_count": int}, iter(db.rows(sql, crawl.id)))


TABLES: dict[str, Callable[[Database, Crawl], Table]] = {
    "urls": urls,
    "pages": pages,
    "links": links,
    "emails": emails,
    "keywords": keywords,
    "words": words,
}
