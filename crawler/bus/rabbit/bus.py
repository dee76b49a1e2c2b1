"""The bus of the service: RabbitMQ, over one connection that publishes and one that consumes."""

import asyncio
import logging
from collections.abc import Callable, Sequence

from crawler.bus.base import MAX_SCHEDULER_ID, SCHEDULER_QUEUES, Address, Confirmed, Delivery, Depth, Envelope, Queue
from crawler.bus.rabbit.address import read_broker_urls
from crawler.bus.rabbit.consumer import Consumer
from crawler.bus.rabbit.publisher import Publisher
from crawler.bus.rabbit.session import stay_connected
from crawler.bus.rules import check_sendable

log = logging.getLogger(__name__)


class RabbitBus:
    """Make it on a running loop. It connects in the background, and again after any fault, until it is closed."""

    def __init__(self, urls: Sequence[str], *, store: str | None = None) -> None:
        """A scheduler names its `store`, and the bus then waits while one of another store uses the broker."""
        brokers = read_broker_urls(urls)
        self.problem: str | None = None
        """Why the bus is not connected, once that is known."""
        self.delivered = 0
        self._logged_problems: set[str] = set()
        self._was_connected = False
        self._state_changed = asyncio.Event()
        self._consumer = Consumer(self._on_change, store)
        self._publisher = Publisher(self._on_change, can_hear=lambda: self._consumer.ready)
        self._tasks = [
            asyncio.create_task(stay_connected(brokers, serve, self._on_problem))
            for serve in (self._consumer.serve, self._publisher.serve)
        ]

    @property
    def connected(self) -> bool:
        return self._publisher.ready and self._consumer.ready

    @property
    def congested(self) -> bool:
        return self._publisher.pending.congested

    def consume(self, queue: Queue, handle: Callable[[Delivery], None], prefetch: int, scheduler_id: int = 0) -> None:
        def count(delivery: Delivery) -> None:
            self.delivered += 1
            handle(delivery)

        self._consumer.consume(_address(queue, scheduler_id), count, prefetch)

    def stop_consuming(self) -> None:
        self._consumer.stop_consuming()

    def listen(self, handle: Callable[[Envelope], None]) -> None:
        self._consumer.listeners.append(handle)

    def send(self, queue: Queue, envelope: Envelope, confirmed: Confirmed | None = None, scheduler_id: int = 0) -> None:
        check_sendable(envelope)
        self._publisher.send(_address(queue, scheduler_id), envelope, confirmed)

    def publish_page(self, routing_key: str, envelope: Envelope, confirmed: Confirmed | None = None) -> None:
        check_sendable(envelope, routing_key)
        self._publisher.publish_page(routing_key, envelope, confirmed)

    def broadcast(self, envelope: Envelope) -> None:
        check_sendable(envelope)
        self._publisher.broadcast(envelope)

    async def depth(self, queue: Queue) -> Depth | None:
        return await self._consumer.depth(queue)

    async def flush(self) -> None:
        while True:
            await self._publisher.pending.emptied()
            if self.connected and self._consumer.caught_up:
                return
            self._state_changed.clear()
            await self._state_changed.wait()

    async def close(self) -> None:
        await self._consumer.leave()
        tasks, self._tasks = self._tasks, []
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def _on_change(self) -> None:
        self._state_changed.set()
        self._publisher.send_waiting()
        if self._publisher.blocked_by:
            self._on_problem(self._publisher.blocked_by)
        elif self.connected and not self._was_connected:
            log.info("Connected to the broker")
            self._was_connected = True
            self.problem = None
            self._logged_problems.clear()

    def _on_problem(self, problem: str) -> None:
        self._was_connected = False
        self.problem = problem
        if problem not in self._logged_problems:
            self._logged_problems.add(problem)
            log.warning("Waiting for the %s", problem)


def _address(queue: Queue, scheduler_id: int) -> Address:
    if scheduler_id and not (queue in SCHEDULER_QUEUES and 0 < scheduler_id <= MAX_SCHEDULER_ID):
        raise ValueError(f"{queue.full_name} has no queue for scheduler {scheduler_id}")
    return Address(queue, scheduler_id)
