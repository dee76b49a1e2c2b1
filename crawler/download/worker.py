"""The downloader's loop. It parses nothing, and holds nothing that must survive it."""

import asyncio
import logging
from collections import Counter, OrderedDict, deque
from collections.abc import Callable
from typing import Any

from crawler.bus.base import LEASE_TTL_S, Bus, Delivery, Envelope, Queue
from crawler.bus.codec import BadMessage, Opener, routing_key, seal, seal_page
from crawler.download.fetcher import Failure, Fetcher, Request, Response, Transfer
from crawler.download.profiles import SiteProfiles
from crawler.download.responses import read_response
from crawler.download.run import LeaseRun
from crawler.download.wrapping import ProfileSource
from crawler.messages import Lease, Outcome, Recall, Report, Task
from crawler.reasons import Fault
from crawler.settings import Settings

MAX_LEASES = 1000

_REMEMBERED_LEASES = 20_000
_PULSE_S = 1.0
_DRAIN_S = 7.0

_open_lease = Opener[Lease](Lease)
_open_recall = Opener[Recall](Recall)

log = logging.getLogger(__name__)


class Downloader:
    """Takes leases from the bus, shares the fetchers among them, and publishes the responses."""

    def __init__(
        self, bus: Bus, settings: Settings, queue: Queue = Queue.LEASES, sites: ProfileSource | None = None
    ) -> None:
        self._bus = bus
        self._queue = queue
        self._loop = asyncio.get_running_loop()
        self._sites = sites or SiteProfiles(settings)
        self._runs: dict[LeaseRun, None] = {}
        self._waiting: dict[LeaseRun, None] = {}
        """Runs that want a turn, oldest first."""
        self._answers: deque[tuple[LeaseRun, Task, Response | Failure]] = deque()
        self._in_use: Counter[Fetcher] = Counter()
        self._seen: OrderedDict[int, None] = OrderedDict()
        """Leases that have been run here, in case one is delivered twice."""
        self._pulse_at = self._loop.time()
        self._suspect_until = 0.0
        self.handled = 0
        """Requests so far."""

    async def run(self, stop: "asyncio.Future[Any]") -> None:
        """Work until `stop` is done, then let the open requests end."""
        self._bus.listen(self._on_broadcast)
        self._bus.consume(self._queue, self._on_lease, prefetch=min(MAX_LEASES, self._sites.default.fetcher.capacity))
        while not stop.done():
            await asyncio.wait([stop], timeout=_PULSE_S)
            self._pulse()
            self._make_way()
        self._bus.stop_consuming()
        self._recall(Recall())
        give_up_at = self._loop.time() + _DRAIN_S
        while self._runs and self._bus.connected and self._loop.time() < give_up_at:
            await asyncio.sleep(0.02)
        self._recall(Recall(abort=True))
        self._sites.close()

    def take_turn(self, run: LeaseRun) -> bool:
        fetcher = run.profile.fetcher
        if self._in_use[fetcher] >= fetcher.capacity or self._answers or self._bus.congested:
            self._waiting[run] = None
            return False
        self._in_use[fetcher] += 1
        return True

    def give_up_turn(self, run: LeaseRun) -> None:
        self._in_use[run.profile.fetcher] -= 1

    def deliver(self, run: LeaseRun, task: Task, answer: Response | Failure) -> None:
        self._answers.append((run, task, answer))
        self._make_way()

    def look_up(self, request: Request, on_done: Callable[[Response | Failure], None]) -> Transfer:
        return self._sites.client.look_up(request, on_done)

    def report(self, run: LeaseRun, report: Report) -> None:
        if run.lease.address_gap_s:
            report.address = self._sites.client.address_of(run.lease.host)
        if run.ended:
            del self._runs[run]
            self._waiting.pop(run, None)
        elif not report.outcomes and not self._bus.connected:
            return  # Signs of life would only pile up.
        self._bus.send(Queue.REPORTS, seal(report), run.confirmed if run.ended else None, run.lease.crawl.scheduler_id)

    def _on_lease(self, delivery: Delivery) -> None:
        self._pulse()
        # A lease that another downloader had, or that sat in our socket while we were frozen, is no longer paced
        # by anyone. Rejected, it goes back to the scheduler.
        if delivery.redelivered or self._loop.time() < self._suspect_until:
            delivery.reject()
            return
        try:
            lease = _open_lease(delivery.envelope)
        except BadMessage as error:
            log.warning("a lease was sent back: %s", error)
            delivery.reject()
            return
        if lease.id in self._seen:
            delivery.ack()
            return
        self._seen[lease.id] = None
        if len(self._seen) > _REMEMBERED_LEASES:
            self._seen.popitem(last=False)
        run = LeaseRun(lease, self._sites.profile(lease.host), self, delivery.ack)
        self._runs[run] = None
        run.pump()

    def _on_broadcast(self, envelope: Envelope) -> None:
        try:
            recall = _open_recall(envelope)
        except BadMessage:
            return  # Meant for others.
        self._recall(recall)

    def _recall(self, recall: Recall) -> None:
        for run in [run for run in self._runs if recall.host in (None, run.lease.host)]:
            run.stop(abort=recall.abort)

    def _pulse(self) -> None:
        now = self._loop.time()
        if now - self._pulse_at > _PULSE_S + LEASE_TTL_S:
            self._suspect_until = now + _PULSE_S
        self._pulse_at = now

    def _make_way(self) -> None:
        """Publish the answers that the bus has room for, and hand out the turns that this frees."""
        while self._answers and not self._bus.congested:
            run, task, answer = self._answers.popleft()
            self.give_up_turn(run)
            self.handled += 1
            run.settle(self._publish(run, task, answer))
        if self._waiting and not self._answers and not self._bus.congested:
            for run in list(self._waiting):
                if self._in_use[run.profile.fetcher] < run.profile.fetcher.capacity and run in self._waiting:
                    del self._waiting[run]
                    run.pump()

    def _publish(self, run: LeaseRun, task: Task, answer: Response | Failure) -> Outcome:
        if isinstance(answer, Failure):
            return Outcome(task.url, fault=answer.fault, detail=answer.detail)
        try:
            outcome, published = read_response(run.lease, task, answer)
        except OSError as error:
            return Outcome(task.url, fault=Fault.DROPPED, detail=f"the body could not be read back: {error}")
        if published:
            published[0].rendered = self._queue is Queue.RENDERS
            run.expect_confirm()

            def confirmed() -> None:
                run.confirmed()
                if self._answers or self._waiting:
                    self._make_way()

            self._bus.publish_page(routing_key(published[0], run.lease.host), seal_page(*published), confirmed)
        return outcome
