"""One worker of the service, on RabbitMQ. It waits for the broker and the store inside its own process."""

import asyncio
import logging
import signal
from contextlib import suppress
from typing import Literal

from crawler.bus.rabbit import RabbitBus
from crawler.cluster.member import Member
from crawler.cluster.presence import Latency, this_host
from crawler.runtime.logs import start_logging
from crawler.runtime.roles import Role, calm_the_collector, make_worker
from crawler.settings import Settings

_RETRY_S = 5.0
_LOCK_POLL_S = 0.25
_FLUSH_S = 2.0
_WIND_DOWN_S = 3.0

log = logging.getLogger(__name__)


def serve(role: Role | Literal["scheduler"], settings: Settings) -> None:
    """Work until SIGTERM or SIGINT, then finish the work in hand."""
    start_logging(role, json_labels={"host": this_host(), "role": role} if settings.log_format == "json" else None)
    asyncio.run(_serve(role, settings))


async def _serve(role: Role | Literal["scheduler"], settings: Settings) -> None:
    loop = asyncio.get_running_loop()
    stop: asyncio.Future[None] = loop.create_future()
    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, lambda: None if stop.done() else stop.set_result(None))
    member = Member(role, settings)
    try:
        await (_keep_scheduling(settings, member, stop) if role == "scheduler" else _work(role, settings, member, stop))
    finally:
        await member.leave(in_good_order=stop.done())
    log.info("stopped")


async def _work(role: Role, settings: Settings, member: Member, stop: "asyncio.Future[None]") -> None:
    bus = RabbitBus(settings.broker)
    try:
        latency = member.info.latency = None if role == "parser" else Latency()
        worker = make_worker(role, bus, settings, latency.record if latency else None)
        member.count = lambda: worker.handled
        member.join()
        await worker.run(stop)
    finally:
        await _leave(bus)


async def _keep_scheduling(settings: Settings, member: Member, stop: "asyncio.Future[None]") -> None:
    """A store that fails is tried again: all that was not committed comes again from the broker."""
    from crawler.store.database import StoreError

    while not stop.done():
        try:
            await _schedule(settings, member, stop)
        except StoreError as error:
            log.error("%s; trying again in %g s", error, _RETRY_S)
            member.info.note = "waiting for the store"
            await asyncio.wait([stop], timeout=_RETRY_S)


async def _schedule(settings: Settings, member: Member, stop: "asyncio.Future[None]") -> None:
    from crawler.schedule.worker import SchedulerWorker
    from crawler.store import open_store

    loop = asyncio.get_running_loop()
    with open_store(settings, create=True) as db:
        if not db.try_lock():
            log.warning("another scheduler or crawl is working on the store %s; waiting for it to end", db.name)
            member.info.note = "standing by"
            member.join()
        while not db.try_lock():
            if (await asyncio.wait([stop], timeout=_LOCK_POLL_S))[0]:
                return
        log.info("working on the store %s", db.name)
        bus = RabbitBus(settings.broker)
        stop_at: float | None = None

        def is_over() -> bool:
            nonlocal stop_at
            if stop.done() and stop_at is None:
                stop_at = loop.time() + _WIND_DOWN_S
                scheduler.wind_down(abort=False)
            return stop_at is not None and (not scheduler.work_is_out or loop.time() >= stop_at)

        try:
            scheduler = SchedulerWorker(db, bus, settings, embedded=False)
            calm_the_collector()
            member.info.note, member.count = "", lambda: bus.delivered
            member.join()
            await scheduler.run(is_over)
        finally:
            await _leave(bus)


async def _leave(bus: RabbitBus) -> None:
    if bus.connected:
        with suppress(TimeoutError):
            await asyncio.wait_for(bus.flush(), _FLUSH_S)
    await bus.close()
