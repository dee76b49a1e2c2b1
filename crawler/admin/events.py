"""The overview, pushed as server-sent events."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import suppress

import msgspec
from msgspec import Struct
from starlette.concurrency import run_in_threadpool

from crawler.admin.runner import Runner
from crawler.errors import CrawlerError
from crawler.operations.monitoring.activity import LatestPage, latest_pages
from crawler.operations.monitoring.health import crawl_log
from crawler.operations.monitoring.overview import crawls
from crawler.operations.monitoring.status import Status, status
from crawler.settings import Settings
from crawler.store import open_store
from crawler.store.queries.crawls import NoSuchCrawl, load_live
from crawler.store.queries.events import CrawlEvent
from crawler.web.secrets import masked

_EVERY_S = 1.0
_HOSTS = 8
_LOG_LINES = 6


class Overview(Struct):
    at: float
    crawls: list[Status] = []
    """Here a crawl that waits for its turn at the store has the state `queued`."""
    chosen: Status | None = None
    """The crawl that was asked for, else the newest, with its busiest hosts. Null if there is no such crawl."""
    latest: list[LatestPage] = []
    log: list[CrawlEvent] = []
    """The last lines of the chosen crawl's log."""
    service: bool = False
    """Whether the service's scheduler is running."""
    problem: str | None = None
    """Why the store cannot be read."""


def overview(settings: Settings, runner: Runner, name: str | None) -> Overview:
    now = Overview(time.time())
    try:
        with open_store(settings, create=True) as db:
            now.crawls, live = crawls(db), load_live(db)
            now.service = live.running and not live.embedded
            if name := name or next((each.name for each in now.crawls), None):
                with suppress(NoSuchCrawl):
                    now.chosen, now.latest = status(db, name, hosts=_HOSTS), latest_pages(db, name)
                    now.log = crawl_log(db, name, _LOG_LINES)
    except CrawlerError as error:
        return Overview(now.at, problem=masked(str(error)))
    for each in (*now.crawls, now.chosen) if now.chosen else now.crawls:
        _add_turn(each, runner, now.service)
    return now


def _add_turn(crawl: Status, runner: Runner, service: bool) -> None:
    """The store says only that some scheduler runs. Which crawl ours works on is known here."""
    running, waiting = runner.turns()
    if crawl.state in ("running", "stopped") and not service:
        if crawl.name == running:
            crawl.state = "running"
        elif crawl.name in waiting:
            crawl.state = "queued"
        elif running:
            crawl.state = "stopped"
    if crawl.state == "stopped" and (problem := runner.problems.get(crawl.name)):
        crawl.warnings = [*crawl.warnings, masked(problem)]


async def events(
    read: Callable[[], Overview], is_stopping: Callable[[], bool], is_allowed: Callable[[], bool]
) -> AsyncIterator[bytes]:
    while not is_stopping() and await run_in_threadpool(is_allowed):
        yield b"data: " + msgspec.json.encode(await run_in_threadpool(read)) + b"\n\n"
        await asyncio.sleep(_EVERY_S)
