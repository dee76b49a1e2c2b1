"""A crawl's tables, as streams of rows in a fixed order."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import groupby
from operator import itemgetter

import msgspec

from crawler.export.changes import changes
from crawler.export.forgotten import Forgotten
from crawler.export.scratch import scratch
from crawler.export.sites import sites
from crawler.export.source import BATCH_OF_PAGES, Source, Table, iso_time
from crawler.export.words import TellingWords, words
from crawler.store.database import Row

__all__ = ["PAGE_COLUMNS", "TABLES", "Table"]

PAGE_COLUMNS: dict[str, type] = {
    "url": str,
    "status": int,
    "title": str,
    "text": str,
    "fetched_at": str,
    "duplicate_of": str,
    "depth": int,
    "content_type": str,
    "note": str,
    "top_words": list,
}


def urls(source: Source) -> Table:
    columns: dict[str, type] = {"url": str, "state": str, "status": int, "reason": str, "depth": int, "found_on": str}
    select = "state, status, reason, depth, nullif(found_on, ''), redirect, detail"
    return Table(columns | {"redirects_to": str, "detail": str}, source.by_url(select, "WHERE state != 'outside'"))


def pages(source: Source) -> Table:
    @lru_cache(maxsize=10_000)
    def original_of(text_id: int) -> str | None:
        sql = "SELECT url FROM pages JOIN urls ON id = url_id WHERE text_id = ? ORDER BY depth, url LIMIT 1"
        url: str | None = source.db.value(sql, text_id)
        return url

    def rows() -> Iterator[Row]:
        has_copy = "EXISTS (SELECT 1 FROM pages other WHERE other.text_id = texts.id AND other.url_id != urls.id)"
        content_type = "(SELECT content_type FROM bodies WHERE bodies.url_id = urls.id)"
        select = (
            f"http_status, title, text, fetched_at, CASE WHEN {has_copy} THEN texts.id END, depth, {content_type}, note"
        )
        joins = "JOIN pages ON url_id = urls.id JOIN texts ON texts.id = text_id WHERE true"
        telling = TellingWords(source)
        for batch in source.batches_by_url(f"{select}, fields, words", joins, BATCH_OF_PAGES):
            for row, top_words in zip(batch, telling.of(row[-1] for row in batch), strict=True):
                url, status, title, text, fetched_at, shared, *more, fields, _ = row
                original = original_of(shared) if shared else None
                own = msgspec.json.decode(fields) if fields else {}
                start = url, status, title, text, iso_time(fetched_at), None if original == url else original
                yield *start, *more, top_words, *map(own.get, kinds)

    kinds = _field_kinds(source)
    return Table(PAGE_COLUMNS | kinds, rows())


def _field_kinds(source: Source) -> dict[str, type]:
    """The crawl's own rules, then the plug-ins that any parser had, each with the type that all its values have."""
    seen: dict[str, set[type]] = {name: set() for name in source.crawl.options.fields}
    for _, fields in source.by_key("url_id", "fields", "pages WHERE fields IS NOT NULL AND crawl_id + 0 = ?", 0):
        for name, value in msgspec.json.decode(fields).items():
            seen.setdefault(name, set()).add(type(value))
    return {name: str if types <= {str, type(None)} else object for name, types in seen.items()}


def links(source: Source) -> Table:
    joins = "JOIN links ON url_id = urls.id WHERE kind IN ('followed', 'nofollow')"
    found = source.by_url("targets", joins, BATCH_OF_PAGES)
    return Table({"url": str, "target": str}, ((url, each) for url, targets in found for each in targets.split("\n")))


def broken(source: Source) -> Table:
    """Each link, on a page or in a sitemap, whose target failed or redirects to a URL that failed."""

    def failures() -> Iterator[Row]:
        suspects = Source(source.db, source.crawl).by_url("id", "WHERE (state = 'failed' OR redirect IS NOT NULL)")
        for url, _ in suspects:
            if (end := source.landing(url)).state == "failed":
                yield url, end.status, end.reason, None if end.url == url else end.url

    def rows() -> Iterator[Row]:
        with scratch("CREATE TABLE failed (url PRIMARY KEY, status, reason, final_url) WITHOUT ROWID") as work:
            if not work.executemany("INSERT INTO failed VALUES (?, ?, ?, ?)", failures()).rowcount:
                return
            joins = "JOIN links ON url_id = urls.id WHERE kind != 'sitemaps'"
            for batch in source.batches_by_url("targets", joins, BATCH_OF_PAGES):
                held = {url: targets.split("\n") for url, targets in batch}
                distinct = msgspec.json.encode(set().union(*held.values())).decode()
                sql = "SELECT failed.* FROM json_each(?) CROSS JOIN failed ON url = value"
                failed = {row[0]: row for row in work.execute(sql, (distinct,))}
                for url, targets in held.items():
                    yield from ((url, *failed[target]) for target in targets if target in failed)

    return Table({"url": str, "target": str, "status": int, "reason": str, "final_url": str}, rows())


def emails(source: Source) -> Table:
    def rows() -> Iterator[Row]:
        forgotten = Forgotten(source)
        with scratch("CREATE TABLE found (url, depth, email, context)") as work:
            work.executemany("INSERT INTO found VALUES (?, ?, ?, ?)", _findings(source, "emails", "email, context"))
            for email, group in groupby(work.execute("SELECT * FROM found ORDER BY email, depth, url"), itemgetter(2)):
                found = list(group)
                yield email, found[0][0], len(found), forgotten.blanked(found[0][3]), [row[0] for row in found]

    return Table({"email": str, "url": str, "page_count": int, "context": str, "pages": list}, rows())


def keywords(source: Source) -> Table:
    blanked = Forgotten(source).blanked
    found = _findings(source, "keywords", "keyword, count, context")
    rows = ((keyword, url, count, blanked(context)) for url, _, keyword, count, context in found)
    return Table({"keyword": str, "url": str, "count": int, "context": str}, rows)


def _findings(source: Source, table: str, columns: str) -> Iterator[Row]:
    """URL, depth and `columns`, in order, from a table that has any number of rows for a page."""
    for batch in source.batches_by_url("depth, id", "JOIN pages ON url_id = id WHERE true", 200):
        holders = {url_id: (url, depth) for url, depth, url_id in batch}
        found = source.db.rows_among(f"SELECT url_id, {columns} FROM {table} WHERE url_id IN", among=list(holders))
        yield from sorted(holders[row[0]] + row[1:] for row in found)


TABLES: dict[str, Callable[[Source], Table]] = {
    "urls": urls,
    "pages": pages,
    "links": links,
    "broken": broken,
    "emails": emails,
    "sites": sites,
    "keywords": keywords,
    "words": words,
    "changes": changes,
}
