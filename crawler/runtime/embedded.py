"""A crawl with no server: the scheduler and the bus in this process, and the other workers on every core."""

import asyncio
import signal
import time
from collections.abc import Callable, Mapping
from typing import Literal

from crawler.bus.local.bus import LocalHub
from crawler.runtime.children import Children
from crawler.runtime.roles import tune_memory
from crawler.settings import Settings
from crawler.store.database import Database
from crawler.store.queries import inbox

_WIND_DOWN_S = 0.7

Ending = Literal["finished", "waiting", "interrupted"]

Progress = Callable[[Mapping[str, int]], None]
"""Called often, with the counts of URLs by state, and of pages under `page`."""


def run_embedded(db: Database, settings: Settings, name: str, progress: Progress, *, fetch: bool = True) -> Ending:
    """Work until the crawl is finished, its patience runs out or a signal comes. The caller holds the store's lock.

    Without `fetch`, only parse again the stored pages that need it. Call it from a main thread that is the only one.
    """
    children = Children(settings, download=fetch)
    try:
        return asyncio.run(_run(db, settings, name, progress, children, fetch))
    finally:
        children.end()


async def _run(
    db: Database, settings: Settings, name: str, progress: Progress, children: Children, fetch: bool
) -> Ending:
    # Imported after the fork, while the children import what they need.
    from crawler.schedule.worker import SchedulerWorker

    hub = LocalHub()
    scheduler = SchedulerWorker(db, hub, settings, embedded=True, only={name}, fetch=fetch)
    tune_memory()
    stop_at: float | None = None
    ending: Ending = "finished"

    def stop(cause: Ending) -> None:
        nonlocal stop_at, ending
        if stop_at is None:
            stop_at, ending = time.monotonic() + _WIND_DOWN_S, cause
            scheduler.wind_down()

    def is_over() -> bool:
        if tending.done():
            tending.result()
        if stop_at is not None:
            return not scheduler.work_is_out or time.monotonic() >= stop_at
        if (frontier := scheduler.core.frontier(name)) is None:
            return inbox.is_empty(db)
        progress(frontier.urls.counts)
        if not fetch:
            return not frontier.may_be_outdated and inbox.is_empty(db)
        if frontier.crawl.options.render and not frontier.done:
            children.need_renderer()
        if not frontier.done and scheduler.is_out_of_patience(frontier.crawl):
            stop("waiting")
        return frontier.done and inbox.is_empty(db)

    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop, "interrupted")
    tending = asyncio.create_task(children.tend(hub))
    try:
        await scheduler.run(is_over)
    finally:
        tending.cancel()
    if not fetch and stop_at is None:
        scheduler.core.merge_words()
    return ending
