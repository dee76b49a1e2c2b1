"""One worker of the service, on RabbitMQ. It waits for the broker and the store inside its own process."""

import asyncio
import hashlib
import logging
import os
import signal
from contextlib import suppress
from typing import TYPE_CHECKING, Literal

from crawler.bus.rabbit.bus import RabbitBus
from crawler.cluster.member import Member
from crawler.cluster.presence import Latency, this_host
from crawler.orphans import stop_with_supervisor
from crawler.runtime.logs import start_logging
from crawler.runtime.roles import Role, make_worker, tune_memory
from crawler.settings import Settings

if TYPE_CHECKING:
    from crawler.store.database import Database

_RETRY_S = 2.0
_SHARE_POLL_S = 0.5
_HAND_OVER_S = 2.0
_LOCK_POLL_S = 0.25
_FLUSH_S = 2.0
_WIND_DOWN_S = 3.0

log = logging.getLogger(__name__)


def serve(role: Role | Literal["scheduler"], settings: Settings) -> None:
    """Work until SIGTERM or SIGINT, then finish the work in hand."""
    start_logging(role, json_labels={"host": this_host(), "role": role} if settings.log_format == "json" else None)
    stop_with_supervisor()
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
    from crawler.store import open_store

    with open_store(settings, create=True) as db:
        while shards := await _take_shards(db, member, stop):
            db.version()
            await _work_on_shards(db, shards, settings, member, stop)


async def _take_shards(db: "Database", member: Member, stop: "asyncio.Future[None]") -> int:
    """Wait for this scheduler's share of the hosts. Return no shards if it is told to stop."""
    from crawler.store.queries.service import STANDBY_EVERY_S, note_standing_by

    loop = asyncio.get_running_loop()
    warn_at = ask_at = loop.time() + _HAND_OVER_S
    while not stop.done():
        if db.try_lock(shards := db.share_of_shards()) and shards:
            return shards
        if loop.time() > ask_at:
            note_standing_by(db)
            ask_at = loop.time() + STANDBY_EVERY_S
        if loop.time() > warn_at:
            log.warning("another scheduler or crawl is working on the store %s; waiting for it to end", db.name)
            member.info.note, warn_at = "standing by", float("inf")
            member.join()
        await asyncio.wait([stop], timeout=_LOCK_POLL_S)
    return 0


async def _work_on_shards(
    db: "Database", shards: int, settings: Settings, member: Member, stop: "asyncio.Future[None]"
) -> None:
    """Until it is told to stop, or a scheduler comes or goes. All that matters is in the store, so it starts afresh."""
    from crawler.schedule.worker import SchedulerWorker
    from crawler.store.queries.service import ensure_identity
    from crawler.store.shards import SHARDS

    log.info("working on %d of %d shards of the store %s", shards.bit_count(), SHARDS, db.name)
    member.info.store = os.path.abspath(db.name) if db.engine == "sqlite" else db.name
    store_id = ensure_identity(db)
    # A copied SQLite file has its original's identity.
    place = f"{this_host()} {member.info.store}" if db.engine == "sqlite" else ""
    claim = hashlib.sha256(f"{store_id} {place}".encode(errors="replace")).hexdigest()
    loop, bus = asyncio.get_running_loop(), RabbitBus(settings.broker, store=claim)
    stop_at: float | None = None
    look_at = loop.time() + _SHARE_POLL_S

    def is_over() -> bool:
        nonlocal stop_at, look_at
        member.info.store_id = store_id if bus.connected else ""
        now, moved = loop.time(), False
        if now >= look_at:
            look_at, moved = now + _SHARE_POLL_S, db.share_of_shards() != shards
        if stop_at is None and (moved or stop.done()):
            stop_at = now + (_WIND_DOWN_S if stop.done() else _SHARE_POLL_S)
            scheduler.wind_down(abort=False)
        return stop_at is not None and (not scheduler.work_is_out or now >= stop_at)

    try:
        scheduler = SchedulerWorker(db, bus, settings, embedded=False, shards=shards)
        tune_memory()
        member.info.note = "" if shards.bit_count() == SHARDS else f"{shards.bit_count()} of {SHARDS} shards"
        member.count = lambda: bus.delivered
        member.join()
        await scheduler.run(is_over)
    finally:
        await _leave(bus)


async def _leave(bus: RabbitBus) -> None:
    if bus.connected:
        with suppress(TimeoutError):
            await asyncio.wait_for(bus.flush(), _FLUSH_S)
    await bus.close()
