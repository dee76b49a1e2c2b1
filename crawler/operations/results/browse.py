"""A screenful of one of a crawl's tables at a time, filtered and sorted."""

from itertools import islice

from msgspec import Struct
from msgspec.structs import asdict

from crawler.errors import UsageError
from crawler.inputs.options import unknown_key
from crawler.operations.monitoring.status import host_status
from crawler.operations.results import link_screens
from crawler.results import TABLES, declaration
from crawler.results.selection import Selection
from crawler.store.database import Database
from crawler.store.queries.crawls import get_crawl, load_live
from crawler.store.queries.listings import QUICK_LISTINGS, ListingQuery, Record
from crawler.store.queries.source import Source

MAX_ROWS = 500
MAX_FILTER_CHARS = 2000

_CELL_CHARS = 10_000


class TableListing(Struct):
    """One screenful of a table."""

    rows: list[Record]
    more: bool
    """Whether rows follow these."""
    total: int | None
    """Null where counting would take long."""
    columns: dict[str, str] = {}
    """Names and types, for a table that has no screen of its own."""
    reading: bool = False
    """The store has yet to be read to its end: ask again for more rows, or newer ones."""


class TableInfo(Struct):
    """A result table, as the admin page names it."""

    name: str
    title: str
    about: str
    chinese: tuple[str, str] | None


def tables() -> list[TableInfo]:
    return [TableInfo(name, (each := declaration(name)).title, each.about, each.chinese) for name in TABLES]


def browse(
    db: Database,
    name: str,
    table: str,
    *,
    containing: str = "",
    reason: str = "",
    sort: str = "",
    descending: bool = False,
    limit: int = 50,
    offset: int = 0,
) -> TableListing:
    """Some rows of a table, filtered and sorted. `reason` narrows `urls` and `broken`."""
    if limit > MAX_ROWS:
        raise UsageError(f"a listing has at most {MAX_ROWS} rows: ask for the next with `offset`, or export the table")
    if len(containing) > MAX_FILTER_CHARS:
        raise UsageError(f"a filter has at most {MAX_FILTER_CHARS:,} characters")
    crawl, containing, columns, total = get_crawl(db, name), containing.strip(), {}, None
    if quick := QUICK_LISTINGS.get(table):
        if sort and sort not in quick.orders:
            raise unknown_key(sort, quick.orders, f"column to sort {table} by")
        order = quick.orders[sort].format("DESC" if descending else "ASC") if sort else quick.usual
        text_order = (sort, descending) if sort and "{" not in quick.orders[sort] else None
        with db.snapshot():
            rows, total = quick.read(ListingQuery(db, crawl, containing, reason, order, limit, offset, text_order))
    elif table in link_screens.TABLES:
        chosen = containing, reason, sort, descending, offset, limit + 1
        rows, total, is_reading = link_screens.link_rows(Source(db, crawl), table, *chosen)
        columns = {column: kind.__name__ for column, kind in declaration(table).read(Source(db, crawl)).columns.items()}
        rows = [{column: row[column] for column in columns} for row in rows]
        if is_reading:
            return TableListing(rows[:limit], len(rows) > limit, None, columns, reading=True)
    else:
        declared = declaration(table)
        where, by = [f"reason={reason}"] if reason else [], [sort + ":desc" * descending] if sort else []
        found = Selection(where, containing, by).apply(declared.read(Source(db, crawl)), declared.searched)
        columns = {column: kind.__name__ for column, kind in found.columns.items()}
        rows = [_shortened(row) for row in islice(found.dicts(), offset, offset + limit + 1)]
    if table == "hosts":
        live = load_live(db)
        rows = [asdict(host_status(crawl, live, *row.values())) for row in rows]
    more = len(rows) > limit
    if not more and (rows or not offset):
        return TableListing(rows, more, offset + len(rows), columns)
    return TableListing(rows[:limit], more, None if containing else total, columns)


def _shortened(row: Record) -> Record:
    return {
        name: value[:_CELL_CHARS] + "…" if isinstance(value, str) and len(value) > _CELL_CHARS else value
        for name, value in row.items()
    }
