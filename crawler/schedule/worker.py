"""The scheduler's loop: it gathers messages from the bus, steps, and acknowledges them after the commit."""

import asyncio
import logging
import time
from collections.abc import Callable, Collection
from contextlib import suppress

import msgspec

from crawler.bus.base import LEASE_TTL_S, Bus, Delivery, Envelope, Queue
from crawler.bus.codec import CONTENT_TYPE, BadMessage, Opener, Part, seal, seal_page
from crawler.errors import UsageError
from crawler.inputs.proxy_variables import ProxyVariables
from crawler.messages import LEASE_WORK_S, ExtractionConfigWanted, Lease, Recall, Report, Results
from crawler.schedule.core import Incoming, Outgoing, Scheduler, Tick
from crawler.schedule.seed_messages import open_seeds
from crawler.settings import Settings
from crawler.store.database import Database
from crawler.store.queries import inbox
from crawler.store.queries.crawls import CrawlRecord
from crawler.store.shards import ALL_SHARDS

_POLL_S = 0.1
_TICK_S = 1.0
_MAX_GATHER_S = 0.03
_RELAXED_GATHER_S = 0.1
_PARTS_TIMEOUT_S = 60.0
_STALL_S = 6.0
_CLOCK_STEP_S = 0.5

_open_report = Opener[Report | Lease | ExtractionConfigWanted](Report | Lease | ExtractionConfigWanted)
_open_results = Opener[Results | Part](Results | Part)
OPENERS: dict[Queue, Callable[[Envelope], object]] = {
    Queue.REPORTS: _open_report,
    Queue.RESULTS: _open_results,
    Queue.SEEDS: open_seeds,
}
"""How each of the scheduler's queues is read."""

log = logging.getLogger(__name__)


class SchedulerWorker:
    """Runs a `Scheduler` on a bus and the real clock."""

    def __init__(
        self,
        db: Database,
        bus: Bus,
        settings: Settings,
        *,
        embedded: bool,
        only: Collection[str] | None = None,
        fetch: bool = True,
        shards: int = ALL_SHARDS,
    ) -> None:
        self._db = db
        self._bus = bus
        self._embedded = embedded
        # Due times are stored, so they are dates; but they must not jump when the machine's clock is set.
        self._clock_offset = time.time() - time.monotonic()
        # A crawl in the service takes the same route from every machine.
        variables = ProxyVariables() if embedded and fetch else None
        self.core = Scheduler(
            db, settings, self._now(), only=only, fetch=False, shards=shards, proxy_variables=variables
        )
        self.core.live.now.embedded = embedded
        self._fetch = fetch
        self._messages: list[Incoming] = []
        self._deliveries: list[Delivery] = []
        self._parts: dict[bytes, tuple[float, dict[int, bytes], list[Delivery]]] = {}
        self._tick: Tick | None = None
        self._heard_parsers = False
        self._news = asyncio.Event()

    async def run(self, until: Callable[[], bool]) -> None:
        """Work until the condition holds after a step."""
        router = self.core.router
        self._bus.consume(Queue.REPORTS, self._receiver(_open_report), prefetch=2000, scheduler_id=router.scheduler_id)
        self._bus.consume(Queue.RESULTS, self._receiver(_open_results), prefetch=64, scheduler_id=router.scheduler_id)
        if router.leads:
            self._bus.consume(Queue.SEEDS, self._receiver(open_seeds), prefetch=64)
        if self._embedded:
            self.core.fetching = self._fetch
        watching = asyncio.create_task(self._watch_bus())
        try:
            await self._loop(until, watching)
        finally:
            watching.cancel()
        self.core.live.sign_off(self._now())

    def wind_down(self, *, abort: bool = True) -> None:
        """Lease no more and end the runs that are under way; with `abort`, their open requests too."""
        self._fetch = self.core.fetching = False
        self._bus.broadcast(seal(Recall(abort=abort)))

    @property
    def work_is_out(self) -> bool:
        return bool(self.core.leases.held or len(self.core.backlog))

    def is_out_of_patience(self, crawl: CrawlRecord) -> bool:
        waited_s = self.core.waiting.waited_s(crawl.name, self._now())
        return waited_s is not None and waited_s >= crawl.patience_s(self._embedded)

    def _now(self) -> float:
        return self._clock_offset + time.monotonic()

    async def _loop(self, until: Callable[[], bool], watching: asyncio.Task[None]) -> None:
        loop, stepped_at = asyncio.get_running_loop(), 0.0
        while not watching.done():
            now, took_s = self._now(), 0.0
            busy = self._messages or self._tick or self.core.next_step_at <= now or now - stepped_at >= _TICK_S * 2
            if busy or inbox.has_messages(self._db, self.core.router.shards):
                self._step(now)
                stepped_at, took_s = now, self._now() - now
            if until():
                return
            self._news.clear()
            timer = loop.call_later(min(_POLL_S, max(0.0, self.core.next_step_at - self._now())), self._news.set)
            await self._news.wait()
            timer.cancel()
            # A commit has a fixed cost, so the busier we are, the more we gather for the next.
            # While the parsers have plenty to do, hurrying would gain nothing.
            gather_s = _RELAXED_GATHER_S if self.core.backlog.ample else min(_MAX_GATHER_S, took_s)
            await asyncio.sleep(gather_s if self._messages else 0)
        watching.result()

    def _step(self, now: float) -> None:
        messages, deliveries, tick = self._messages, self._deliveries, self._tick
        self._messages, self._deliveries, self._tick = [], [], None
        skew_s = time.time() - self._now()
        if abs(skew_s - self.core.hosts.clock.skew_s) > _CLOCK_STEP_S:
            self.core.hosts.clock.skew_s = skew_s
        out = self.core.step(messages, now, tick)
        if not self.core.router.alone and self._now() - now > _STALL_S:
            out.leases.clear()  # Their hosts may be another scheduler's by now. If not, the leases count as lost.
        self._send(out)
        for delivery in deliveries:
            delivery.ack()

    def _send(self, out: Outgoing) -> None:
        for message in out.broadcasts:
            self._bus.broadcast(seal(message))
        for lease in out.leases:
            self._bus.send(Queue.RENDERS if lease.render else Queue.LEASES, seal(lease))
        for page, body in out.pages:
            self._bus.send(Queue.PAGES, seal_page(page, body))

    def _receiver(self, open_envelope: Callable[[Envelope], Incoming | Part]) -> Callable[[Delivery], None]:
        def receive(delivery: Delivery) -> None:
            deliveries = [delivery]
            try:
                message = open_envelope(delivery.envelope)
                if isinstance(message, Part):
                    if (whole := self._join(message, delivery)) is None:
                        return
                    envelope, deliveries = whole
                    message = open_envelope(envelope)
                if isinstance(message, Part):
                    raise BadMessage("it is a part within a part")
            except (BadMessage, UsageError, msgspec.ValidationError) as error:
                log.warning("a message went to the dead letters: %s", error)
                for each in deliveries:
                    each.reject()
                return
            if isinstance(message, Lease) and message.crawl.scheduler_id != self.core.router.scheduler_id:
                # Every unused lease comes back to the first scheduler.
                self._bus.send(Queue.REPORTS, seal(message), delivery.ack, message.crawl.scheduler_id)
                return
            self._heard_parsers |= isinstance(message, Results | ExtractionConfigWanted)
            self._messages.append(message)
            self._deliveries += deliveries
            self._news.set()

        return receive

    def _join(self, part: Part, delivery: Delivery) -> tuple[Envelope, list[Delivery]] | None:
        _, slices, deliveries = self._parts.setdefault(part.whole, (self._now(), {}, []))
        slices[part.index] = part.data
        deliveries.append(delivery)
        if len(slices) < part.count:
            return None
        del self._parts[part.whole]
        return Envelope(b"".join(data for _, data in sorted(slices.items())), content_type=CONTENT_TYPE), deliveries

    def _drop_old_parts(self) -> None:
        """Their parser died between two parts, so its pages come again."""
        for whole, (since, _, deliveries) in list(self._parts.items()):
            if self._now() - since > _PARTS_TIMEOUT_S:
                del self._parts[whole]
                for delivery in deliveries:
                    delivery.ack()

    async def _watch_bus(self) -> None:
        """Count the seconds in which the bus works: only in those can silence mean that something is lost."""
        bus, live = self._bus, self.core.live
        taking_over = None if self._embedded else asyncio.create_task(self._take_over())
        try:
            while True:
                await asyncio.sleep(_TICK_S)
                self._drop_old_parts()
                depths = []
                with suppress(TimeoutError):
                    async with asyncio.timeout(5):
                        depths = [await bus.depth(queue) for queue in (Queue.LEASES, Queue.PAGES, Queue.RENDERS)]
                leases, pages, renders = depths or (None, None, None)
                if not bus.connected or leases is None or pages is None or renders is None:
                    live.bus_problem = f"the broker is not available ({getattr(bus, 'problem', None) or 'no answer'})"
                    continue
                live.bus_problem = None
                quiet = not pages.ready and not self._heard_parsers
                self._tick = Tick(quiet, leases.consumers, pages.consumers, renders.consumers)
                self._heard_parsers = False
                self._news.set()
        finally:
            if taking_over:
                taking_over.cancel()

    async def _take_over(self) -> None:
        """Downloaders may hold an earlier scheduler's leases, or be about to: those must end before ours begin."""
        await self._bus.flush()
        if self.core.live.earlier_activity_until:
            self._bus.broadcast(seal(Recall(abort=True)))
            if self._now() < self.core.live.earlier_activity_until + LEASE_TTL_S + LEASE_WORK_S:
                await asyncio.sleep(LEASE_TTL_S)
                self._bus.broadcast(seal(Recall(abort=True)))
                await asyncio.sleep(_POLL_S)
                self.core.hosts.hold_until(self._now())
        self.core.fetching = self._fetch
        self._news.set()
