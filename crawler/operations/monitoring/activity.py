"""What a crawl has been doing: its pace over time, and its latest pages."""

import math
import time

from msgspec import Struct

from crawler.store.database import Database
from crawler.store.queries import reports, rounds
from crawler.store.queries.crawls import get_crawl
from crawler.store.queries.urls import read_tallies

_STEPS = 120
_LATEST_PAGES = 8


class PaceSeries(Struct):
    """Pages a second over a stretch of time."""

    start: float
    step_s: int
    rates: list[float]
    """Pages a second in each step from `start`."""


def pace(db: Database, name: str, last_s: int | None = None) -> PaceSeries:
    """Pages a second over the last seconds, or else from the crawl's first page to its last."""
    crawl_id = get_crawl(db, name).id
    if last_s is None:
        start, end = reports.first_and_last_fetch(db, crawl_id)
        if start is None:
            return PaceSeries(time.time(), 1, [])
    else:
        end = time.time()
        start = end - last_s
    step_s = max(1, math.ceil((end - start) / _STEPS))
    steps = max(1, math.ceil((end - start) / step_s))
    counts = [0] * steps
    for number, count in reports.pages_by_step(db, crawl_id, start, step_s):
        counts[max(0, min(number, steps - 1))] += count
    return PaceSeries(start, step_s, [count / step_s for count in counts])


def pages_worked_on(db: Database, name: str) -> int:
    """The pages that were visited in the time that the status gives as `worked_s`."""
    crawl = get_crawl(db, name)
    pages = sum(count for state, _, count in read_tallies(db, crawl.id) if state == "page")
    return pages - (rounds.count_pages_before(db, crawl.id, crawl.timed_round) if crawl.timed_round else 0)


class LatestPage(Struct):
    """A page that was stored a moment ago."""

    url: str
    title: str
    fetched_at: float


def latest_pages(db: Database, name: str) -> list[LatestPage]:
    """The crawl's among the pages that the store took last."""
    return [LatestPage(*row) for row in reports.latest_pages(db, get_crawl(db, name).id, _LATEST_PAGES)]
