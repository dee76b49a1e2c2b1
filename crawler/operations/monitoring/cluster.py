"""Seeing and steering the service's workers. Each call is a short visit to the broker, and is safe in any thread."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from crawler.bus.base import Queue
from crawler.bus.codec import open_page
from crawler.bus.rabbit.session import Session
from crawler.bus.rabbit.visit import visit
from crawler.cluster import presence, tasks
from crawler.cluster import queues as broker_queues
from crawler.cluster.dead_letters import DeadLetter, with_dead_letters
from crawler.cluster.presence import WorkerInfo, despite_new_streams
from crawler.cluster.programs import split_command
from crawler.cluster.queues import QueueInfo
from crawler.cluster.tasks import TaskStatus
from crawler.errors import CrawlerError, UsageError
from crawler.settings import Settings

if TYPE_CHECKING:
    from crawler.store.database import Database

_LIST_TIMEOUT_S = 60.0
_REPLAY_TIMEOUT_S = 3600.0
_METRICS_TIMEOUT_S = 5.0


def workers(settings: Settings) -> list[WorkerInfo]:
    """The living, and those that stopped or died in the last quarter of an hour."""
    return despite_new_streams(lambda: visit(settings.broker, presence.all_workers))


def queues(settings: Settings) -> list[QueueInfo]:
    return visit(settings.broker, broker_queues.depths)


def dead_letters(settings: Settings, limit: int = 100) -> list[DeadLetter]:
    from crawler.schedule.worker import OPENERS

    openers = {**OPENERS, Queue.PAGES: open_page}
    return with_dead_letters(settings.broker, lambda dead: dead.describe(limit, openers), _LIST_TIMEOUT_S)


def replay_dead(settings: Settings, id: str | None = None) -> int:
    """Send the dead letters, or the one with this id, back to where they came from. Return how many went."""
    return with_dead_letters(settings.broker, lambda dead: dead.replay(id), _REPLAY_TIMEOUT_S)


def drop_dead(settings: Settings, id: str | None = None) -> int:
    """Delete the dead letters, or the one with this id. Return how many went."""
    return with_dead_letters(settings.broker, lambda dead: dead.drop(id), _REPLAY_TIMEOUT_S)


def run_task(settings: Settings, command: str, hosts: Sequence[str] = ()) -> tuple[str, list[str]]:
    """Ask the hosts, or all that have a worker. Return the task's id, and the hosts that seem to have none."""
    words = split_command(command)
    if not all(host.isprintable() for host in hosts):
        raise UsageError("a host's name holds a character that cannot be part of one")

    async def ask(session: Session) -> tuple[str, list[str]]:
        present = sorted({worker.host for worker in await presence.living_workers(session)})
        if not (asked := list(dict.fromkeys(hosts or present))):
            raise CrawlerError("no worker is running, so there is no host to ask")
        return await tasks.ask(session, words, asked), [host for host in asked if host not in present]

    return despite_new_streams(lambda: visit(settings.broker, ask))


def check_task(settings: Settings, task: str) -> TaskStatus:
    return despite_new_streams(lambda: visit(settings.broker, lambda session: tasks.check(session, task)))


def look(settings: Settings) -> tuple[list[QueueInfo], list[WorkerInfo]]:
    """The queues and the living workers."""

    async def both(session: Session) -> tuple[list[QueueInfo], list[WorkerInfo]]:
        return await broker_queues.depths(session), await presence.living_workers(session)

    return despite_new_streams(lambda: visit(settings.broker, both, _METRICS_TIMEOUT_S))


def metrics_text(db: "Database", settings: Settings) -> bytes:
    """In Prometheus's text format. With the broker down, `crawler_broker_up` is 0 and the crawls' figures remain."""
    from crawler.operations.monitoring.health import stalled_for_s
    from crawler.operations.monitoring.metrics import exposition
    from crawler.operations.monitoring.status import status
    from crawler.store.disk import room_of
    from crawler.store.queries.crawls import all_crawls

    seen = None
    with suppress(CrawlerError):
        seen = look(settings)
    crawls = [status(db, crawl.name, hosts=0) for crawl in all_crawls(db)]
    return exposition(crawls, seen, {crawl.name: stalled_for_s(db, crawl) for crawl in crawls}, room_of(db, settings))
