"""One worker of the service, on RabbitMQ. It waits for the broker and the store inside its own process."""

import asyncio
import logging
import signal
from contextlib import suppress
from typing import Literal

from crawler.bus.rabbit import RabbitBus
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
    start_logging(role)
    asyncio.run(_serve(role, settings))


async def _serve(role: Role | Literal["scheduler"], settings: Settings) -> None:
    loop = asyncio.get_running_loop()
    stop: asyncio.Future[None] = loop.create_future()
    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, lambda: None if stop.done() else stop.set_result(None))
    if role == "scheduler":
        await _keep_scheduling(settings, stop)
    else:
        bus = RabbitBus(settings.broker)
        try:
            await make_worker(role, bus, settings).run(stop)
        finally:
            await _leave(bus)
    log.info("stopped")


async def _keep_scheduling(settings: Settings, stop: "asyncio.Future[None]") -> None:
    """A store that fails is tried again: all that was not committed comes again from the broker."""
    from crawler.store.database import StoreError

    while not stop.done():
        try:
            await _schedule(settings, stop)
        except StoreError as error:
            log.error("%s; trying again in %g s", error, _RETRY_S)
            await asyncio.wait([stop], timeout=_RETRY_S)


async def _schedule(settings: Settings, stop: "asyncio.Future[None]") -> None:
    from crawler.schedule.worker import SchedulerWorker
    from crawler.store import open_store

    loop = asyncio.get_running_loop()
    with open_store(settings, create=True) as db:
        if not db.try_lock():
            log.warning("another scheduler or crawl is working on the store %s; waiting for it to end", db.name)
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
            await scheduler.run(is_over)
        finally:
            await _leave(bus)


async def _leave(bus: RabbitBus) -> None:
    if bus.connected:
        with suppress(TimeoutError):
            await asyncio.wait_for(bus.flush(), _FLUSH_S)
    await bus.close()
