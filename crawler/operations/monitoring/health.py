"""Whether the service is doing its work, and if not, why."""

import time
from collections.abc import Iterator

from msgspec import Struct

from crawler.bus.base import Queue
from crawler.cluster.presence import WorkerInfo
from crawler.cluster.queues import QueueInfo
from crawler.errors import CrawlerError
from crawler.operations.monitoring import cluster
from crawler.operations.monitoring.status import Status, status
from crawler.settings import Settings
from crawler.store import open_store
from crawler.store.database import Database
from crawler.store.disk import room_of
from crawler.store.queries import events
from crawler.store.queries.crawls import get_crawl, load_live, unfinished_crawls
from crawler.store.queries.events import CrawlEvent
from crawler.web.secrets import masked

STALLED_AFTER_S = 600

_MEMORY_ADVICE = (
    ". If it stays so with empty queues, its write-ahead log is the cause: install conf/rabbitmq.conf, "
    "which sets raft.wal_max_size_bytes"
)


class Health(Struct):
    """`problems` keep the service from its work. `notes` are worth a look."""

    ok: bool
    problems: list[str]
    notes: list[str]


def crawl_log(db: Database, name: str, limit: int = 100) -> list[CrawlEvent]:
    """The latest events, the oldest of them first."""
    return events.latest(db, get_crawl(db, name).id, limit)


def health(settings: Settings) -> Health:
    problems: list[str] = []
    notes: list[str] = []
    try:
        queues, workers = cluster.look(settings)
    except CrawlerError as error:
        problems.append(str(error) + _MEMORY_ADVICE * ("low on memory" in str(error)))
    else:
        problems += _missing_workers(workers)
        notes += _of_cluster(queues, workers)
    try:
        with open_store(settings) as db:
            crawls = [status(db, crawl.name, hosts=0) for crawl in unfinished_crawls(db)]
            problems += _of_store(db, settings, crawls)
            notes += (note for crawl in crawls for note in _of_crawl(db, crawl))
    except CrawlerError as error:
        problems.append(str(error))
    return Health(not problems, [masked(each) for each in dict.fromkeys(problems)], notes)


def releases_of(workers: list[WorkerInfo]) -> set[str]:
    return {(worker.release or worker.version).partition("+")[0] for worker in workers}


def stalled_for_s(db: Database, crawl: Status) -> float:
    """For how long no request has gone out, though the crawl has work that waits for no site and no person."""
    if crawl.finished or crawl.state in ("paused", "cancelled") or not crawl.pending or crawl.waiting:
        return 0.0
    last_event = max((event.at for event in crawl_log(db, crawl.name, 1)), default=crawl.started_at or 0)
    return max(0.0, time.time() - max(load_live(db).active_at, last_event))


def _missing_workers(workers: list[WorkerInfo]) -> Iterator[str]:
    at_work = {worker.role for worker in workers}
    return (f"no {role} is running" for role in ("scheduler", "downloader", "parser") if role not in at_work)


def _of_cluster(queues: list[QueueInfo], workers: list[WorkerInfo]) -> Iterator[str]:
    if dead := sum(queue.depth for queue in queues if queue.name == Queue.DEAD.full_name):
        yield f"dead letters: {dead:,}. See `crawler queues dead`"
    if len(releases := releases_of(workers)) > 1:
        yield f"workers run different releases: {', '.join(sorted(releases))}"


def _of_store(db: Database, settings: Settings, crawls: list[Status]) -> Iterator[str]:
    live = load_live(db)
    if not live.running:
        yield f"no scheduler is at work on the store {db.name}"
    yield from live.warnings
    if (room := room_of(db, settings)) and room.free_bytes < room.floor_bytes:
        yield f"the disk of the store is nearly full: {room.free_bytes / 1e6:,.0f} MB are free"
    for crawl in crawls:
        if (stalled_s := stalled_for_s(db, crawl)) > STALLED_AFTER_S:
            yield f"crawl {crawl.name} has {crawl.pending:,} pending, and no request for {stalled_s // 60:.0f} minutes"
        yield from (f"crawl {crawl.name}: {wait}" for wait in crawl.waiting if wait.kind in ("network", "proxy"))


def _of_crawl(db: Database, crawl: Status) -> Iterator[str]:
    if crawl.sites_blocked or crawl.sites_away:
        yield f"crawl {crawl.name} waits for sites: {crawl.sites_blocked:,} block it, and {crawl.sites_away:,} are away"
    failing = [event for event in crawl_log(db, crawl.name) if event.kind == "failing"]
    if failing and time.time() - failing[-1].at < 2 * STALLED_AFTER_S:
        yield f"crawl {crawl.name}: {failing[-1].detail}"
