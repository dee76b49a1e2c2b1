"""Reading what a crawl's rules and its spider gave."""

from collections.abc import Iterator

from crawler.store.database import Database, Row
from crawler.store.queries.crawls import CrawlRecord
from crawler.store.queries.source import BATCH, Source
from crawler.store.queries.urls import urls_between

_BATCH_OF_PAGES = 50
_DROPPED = (
    "FROM dropped_requests dropped JOIN requests ON requests.url_id = dropped.url_id JOIN urls ON id = dropped.url_id "
    "WHERE dropped.crawl_id = ? AND dropped.recipe >= ? AND dropped.purpose != requests.purpose "
    "AND state IN ('pending', 'fetched')"
)


def rows_by_url(source: Source, table: str, *columns: str) -> Iterator[Row]:
    """URL and `columns` of `items` or `problems`, which a URL that is no page may have too."""
    having = f"WHERE EXISTS (SELECT 1 FROM {table} WHERE page_id = urls.id)"
    for batch in source.batches_by_url("id", having, _BATCH_OF_PAGES):
        urls = {url_id: url for url, url_id in batch}
        yield from sorted((urls[row[0]], *row[1:]) for row in source.findings_of(list(urls), table, *columns))


def item_fields(db: Database, crawl_id: int) -> Iterator[str]:
    """The JSON of every item, on any host."""
    sql = "SELECT page_id, place, fields FROM items WHERE crawl_id = ? AND (page_id, place) > (?, ?)"
    after: Row = (0, 0)
    while rows := db.rows(f"{sql} ORDER BY page_id, place LIMIT {BATCH}", crawl_id, *after):
        yield from (fields for _, _, fields in rows)
        after = rows[-1][:2]


def items_of(db: Database, page_id: int) -> list[str]:
    return db.column("SELECT fields FROM items WHERE page_id = ? ORDER BY place", page_id)


def count_items(db: Database, crawl_id: int) -> int:
    return int(db.value("SELECT count(*) FROM items WHERE crawl_id = ?", crawl_id))


def commonest_problems(db: Database, crawl_id: int, limit: int) -> list[tuple[str, int, str, str]]:
    """Each with its number of pages, and the URL and example of the first."""
    sql = "SELECT problem, count(*), min(page_id) FROM problems WHERE crawl_id = ? GROUP BY problem ORDER BY 2 DESC, 1"
    first = "SELECT url, example FROM problems JOIN urls ON id = page_id WHERE page_id = ? AND problem = ?"
    return [
        (problem, count, *(db.row(first, page_id, problem) or ("", "")))
        for problem, count, page_id in db.rows(f"{sql} LIMIT ?", crawl_id, limit)
    ]


def count_dropped(db: Database, crawl: CrawlRecord) -> int:
    return int(db.value(f"SELECT count(*) {_DROPPED}", crawl.id, crawl.recipe))


def dropped_requests(db: Database, crawl: CrawlRecord) -> Iterator[tuple[str, str, str]]:
    """The key, the URL that asked, and the callback."""
    sql = f"SELECT dropped.url_id, dropped.purpose, url, dropped.asked_by, callback {_DROPPED} "
    sql += f"AND (dropped.url_id, dropped.purpose) > (?, ?) ORDER BY dropped.url_id, dropped.purpose LIMIT {BATCH}"
    after: Row = (0, b"")
    while rows := db.rows(sql, crawl.id, crawl.recipe, *after):
        yield from ((url, asked_by, callback) for _, _, url, asked_by, callback in rows)
        after = rows[-1][:2]


def keys_of(db: Database, crawl_id: int, url: str) -> list[str]:
    """Of the requests for a URL that have a tag, such as each POST to it."""
    sql = f"SELECT url FROM urls WHERE crawl_id = ? AND {urls_between(db)}"
    return db.column(sql, crawl_id, f"{url}#", f"{url}#", f"{url}$", f"{url}$")


def pages_not_asked_for(db: Database, crawl: CrawlRecord) -> tuple[int, str | None]:
    """How many stored pages an edited spider no longer asks for, and one of them."""
    sql = "SELECT count(*), min(url) FROM urls JOIN requests ON url_id = id WHERE crawl_id = ? AND is_page = 1"
    ((count, url),) = db.rows(f"{sql} AND recipe < ? AND requests.round >= ?", crawl.id, crawl.recipe, crawl.round)
    return count, url


def requests_outside(db: Database, crawl_id: int) -> tuple[int, str | None]:
    """How many of a spider's requests were for URLs out of scope, and one of them."""
    sql = "SELECT count(*), min(url) FROM urls JOIN requests ON url_id = id"
    ((count, url),) = db.rows(f"{sql} WHERE crawl_id = ? AND outside_key IS NOT NULL", crawl_id)
    return count, url
