"""The small questions that status, `why` and the admin page ask about a crawl."""

from typing import Any

import msgspec
from msgspec import Struct

from crawler.store.database import Database, Row

_LATEST_LOOK_BACK = 500
# `+ 0` and CROSS JOIN hold SQLite to the written order of tables, where it would walk every URL of the crawl.
_OF_CRAWL = "pages.crawl_id + 0 = ?"


class PageRecord(Struct):
    """All that was found on one page."""

    url: str
    status: int
    title: str
    depth: int
    found_on: str
    fetched_at: float
    note: str | None
    text: str
    words: bytes
    fields: dict[str, Any]
    links: list[str]
    emails: list[str]
    keywords: list[tuple[str, int, str]]
    """Keyword, count and context, the most frequent first."""


def read_page(db: Database, page_id: int) -> PageRecord | None:
    row = db.row(
        "SELECT url, http_status, title, depth, found_on, fetched_at, note, text, words, fields FROM pages "
        "JOIN urls ON urls.id = url_id JOIN texts ON texts.id = text_id WHERE url_id = ?",
        page_id,
    )
    if row is None:
        return None
    page: list[Any] = [*row[:-1], msgspec.json.decode(row[-1] or "{}")]
    page.append(
        "\n".join(db.column("SELECT targets FROM links WHERE url_id = ? AND kind != 'assets'", page_id)).split()
    )
    page.append(db.column("SELECT email FROM emails WHERE page_id = ? ORDER BY email", page_id))
    page.append(db.rows("SELECT keyword, count, context FROM keywords WHERE page_id = ? ORDER BY 2 DESC, 1", page_id))
    return PageRecord(*page)


def arrivals_after(db: Database, crawl_id: int, arrival: int, limit: int) -> list[tuple[int, int]]:
    """Each page's number in the order of storing, and its id."""
    sql = f"SELECT id, pages.url_id FROM bodies CROSS JOIN pages WHERE pages.url_id = bodies.url_id AND {_OF_CRAWL}"
    return db.rows(f"{sql} AND id > ? ORDER BY id LIMIT ?", crawl_id, arrival, limit)


def latest_pages(db: Database, crawl_id: int, limit: int) -> list[Row]:
    """URL, title and time of the crawl's among the pages that the store took last."""
    return db.rows(
        f"SELECT url, title, fetched_at FROM (SELECT url_id FROM bodies ORDER BY id DESC LIMIT {_LATEST_LOOK_BACK}) AS "
        "latest CROSS JOIN pages CROSS JOIN urls WHERE pages.url_id = latest.url_id AND urls.id = latest.url_id "
        f"AND {_OF_CRAWL} ORDER BY fetched_at DESC LIMIT ?",
        *(crawl_id, limit),
    )


def first_and_last_fetch(db: Database, crawl_id: int) -> Row:
    return db.rows(f"SELECT min(fetched_at), max(fetched_at) FROM pages WHERE {_OF_CRAWL}", crawl_id)[0]


def pages_by_step(db: Database, crawl_id: int, start: float, step_s: int) -> list[tuple[int, int]]:
    """The number of each step of time from `start`, and how many pages were fetched in it."""
    # One engine's CAST rounds and the other's truncates; after `round` they agree.
    sql = "SELECT CAST(round((fetched_at - ?) / ? - 0.5) AS INTEGER), count(*) FROM pages"
    return db.rows(f"{sql} WHERE {_OF_CRAWL} AND fetched_at >= ? GROUP BY 1", start, step_s, crawl_id, start)


def note_of_page(db: Database, url_id: int) -> tuple[str | None] | None:
    return db.row("SELECT note FROM pages WHERE url_id = ?", url_id)


def nofollow_holder(db: Database, crawl_id: int, url: str) -> str | None:
    """The page nearest a seed that says nofollow and links to the URL."""
    sql = "SELECT url, targets FROM links CROSS JOIN urls WHERE urls.id = url_id AND kind = 'nofollow'"
    sql += " AND crawl_id + 0 = ? AND replace(targets, ?, '') != targets ORDER BY depth, url"
    return next((holder for holder, targets in db.rows(sql, crawl_id, url) if url in targets.split("\n")), None)


def first_with_reason(db: Database, crawl_id: int, reason: str) -> tuple[str, str | None] | None:
    return db.row(
        "SELECT url, detail FROM urls WHERE crawl_id = ? AND reason = ? ORDER BY id LIMIT 1", crawl_id, reason
    )


def details_of_reason(db: Database, crawl_id: int, reason: str, limit: int) -> list[tuple[str, int, str]]:
    """The commonest, each with its count and one URL."""
    sql = "SELECT detail, count(*), min(url) FROM urls WHERE crawl_id = ? AND reason = ? GROUP BY detail"
    return db.rows(f"{sql} ORDER BY 2 DESC, 1 LIMIT ?", crawl_id, reason, limit)


def busiest_hosts(db: Database, crawl_id: int, limit: int) -> list[tuple[str, int, int]]:
    sql = "SELECT host, pending, pages FROM hosts WHERE crawl_id = ? AND pending + pages > 0"
    return db.rows(f"{sql} ORDER BY pending DESC, pages DESC, host LIMIT ?", crawl_id, limit)


def count_outdated(db: Database, crawl_id: int, recipe: int) -> int:
    return int(db.value("SELECT count(*) FROM pages WHERE crawl_id = ? AND recipe < ?", crawl_id, recipe))
