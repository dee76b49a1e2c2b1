"""What a crawl has been doing: its pace over time, and its latest pages."""

import math
import time

from msgspec import Struct

from crawler.store.database import Database
from crawler.store.queries.crawls import get_crawl

_STEPS = 120
_LATEST_PAGES = 8
_LATEST_LOOK_BACK = 500


class PaceSeries(Struct):
    """Pages a second over a stretch of time."""

    start: float
    step_s: int
    rates: list[float]
    """Pages a second in each step from `start`."""


def pace(db: Database, name: str, last_s: int | None = None) -> PaceSeries:
    """Pages a second over the last seconds, or else from the crawl's first page to its last."""
    crawl_id, pages = get_crawl(db, name).id, "FROM pages WHERE crawl_id + 0 = ?"
    if last_s is None:
        start, end = db.rows(f"SELECT min(fetched_at), max(fetched_at) {pages}", crawl_id)[0]
        if start is None:
            return PaceSeries(time.time(), 1, [])
    else:
        end = time.time()
        start = end - last_s
    step_s = max(1, math.ceil((end - start) / _STEPS))
    steps = max(1, math.ceil((end - start) / step_s))
    # One engine's CAST rounds and the other's truncates; after `round` they agree.
    step = "CAST(round((fetched_at - ?) / ? - 0.5) AS INTEGER)"
    sql = f"SELECT {step}, count(*) {pages} AND fetched_at >= ? GROUP BY 1"
    counts = [0] * steps
    for number, count in db.rows(sql, start, step_s, crawl_id, start):
        counts[max(0, min(number, steps - 1))] += count
    return PaceSeries(start, step_s, [count / step_s for count in counts])


class LatestPage(Struct):
    """A page that was stored a moment ago."""

    url: str
    title: str
    fetched_at: float


def latest_pages(db: Database, name: str) -> list[LatestPage]:
    """The crawl's among the pages that the store took last."""
    rows = db.rows(
        f"SELECT url, title, fetched_at FROM (SELECT url_id FROM bodies ORDER BY id DESC LIMIT {_LATEST_LOOK_BACK}) AS "
        "latest CROSS JOIN pages CROSS JOIN urls WHERE pages.url_id = latest.url_id AND urls.id = latest.url_id "
        f"AND pages.crawl_id + 0 = ? ORDER BY fetched_at DESC LIMIT {_LATEST_PAGES}",
        get_crawl(db, name).id,
    )
    return [LatestPage(*row) for row in rows]
