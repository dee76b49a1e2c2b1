"""Saying so when most of what a crawl tries is failing."""

from collections.abc import Iterable
from typing import NamedTuple

from crawler.schedule.frontier.graph import Frontier
from crawler.store.queries import events
from crawler.store.queries.urls import read_tallies

_ENOUGH_URLS = 20
_WINDOW_S = 60.0
_QUIET_S = 600.0


class _Mark(NamedTuple):
    at: float
    fetched: int
    failed: int


class FailureWatch:
    """Judges each crawl by what ended in the last minute or more, and then keeps quiet for a while."""

    def __init__(self) -> None:
        self._marks: dict[int, _Mark] = {}

    def look(self, frontiers: Iterable[Frontier], now: float) -> None:
        marks = {}
        for frontier in frontiers:
            crawl, counts = frontier.crawl, frontier.urls.counts
            here = _Mark(now, counts["fetched"], counts["failed"])
            then = self._marks.get(crawl.key, here)
            fetched, failed = here.fetched - then.fetched, here.failed - then.failed
            if now < then.at or min(fetched, failed) < 0:  # Kept quiet, or a recrawl has begun.
                then = here._replace(at=max(now, then.at))
            elif now - then.at >= _WINDOW_S and fetched + failed >= _ENOUGH_URLS:
                then = here
                if failed > fetched:
                    tallies = read_tallies(frontier.db, crawl.id)
                    _, reason = max(
                        ((count, reason) for state, reason, count in tallies if state == "failed"), default=(0, "")
                    )
                    detail = (
                        f"{failed:,} of the last {fetched + failed:,} URLs failed; the commonest reason is {reason}"
                    )
                    events.record(frontier.db, crawl, now, "failing", detail)
                    then = here._replace(at=now + _QUIET_S)
            marks[crawl.key] = then
        self._marks = marks
