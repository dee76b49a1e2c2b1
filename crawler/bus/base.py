"""The contract that both buses keep.

A bus lives on the running asyncio loop, and calls back on it. Delivery is at least once: a message stays on the bus
until it is acknowledged, and comes again, marked `redelivered`, if its consumer goes away first.
"""

from collections.abc import Callable
from enum import StrEnum
from typing import NamedTuple, Protocol

from msgspec import Struct

URLS_EXCHANGE = "crawler.urls"
PAGES_EXCHANGE = "crawler.pages"
CONTROL_EXCHANGE = "crawler.control"

LEASE_TTL_S = 3.0
MAX_PAGES_QUEUE_BYTES = 256 * 2**20
MAX_UNCONFIRMED_BYTES = 32 * 2**20
MAX_UNCONFIRMED_MESSAGES = 4096
MAX_HEADER_BYTES = 120 * 2**10
"""A message's headers must fit one AMQP frame of 128 KiB, with those that the broker adds."""

DEATH_QUEUE_HEADER = "x-first-death-queue"
DEATH_REASON_HEADER = "x-first-death-reason"
"""A message that was moved gains these two: the full name of its queue, and `rejected` or `expired`."""

PARSED_STATUSES = (*range(200, 209), 226)


class Queue(StrEnum):
    """Each is named `crawler.<value>` on RabbitMQ, and bound to `crawler.urls` with its value as the key."""

    SEEDS = "seed"
    LEASES = "fetch"
    """A lease that is rejected, or not taken within `LEASE_TTL_S`, moves to `REPORTS`."""
    RENDERS = "render"
    """Leases for a browser, under the same rules."""
    REPORTS = "report"
    PAGES = "parse"
    """Also takes the published pages of `web.kinds.KINDS` and `PARSED_STATUSES`. While it holds
    `MAX_PAGES_QUEUE_BYTES`, further pages stay unconfirmed with their publisher."""
    RESULTS = "result"
    DEAD = "dead"

    @property
    def full_name(self) -> str:
        return f"crawler.{self.value}"

    @property
    def rejects_go_to(self) -> "Queue":
        return Queue.REPORTS if self in LEASE_QUEUES else Queue.DEAD


LEASE_QUEUES = (Queue.LEASES, Queue.RENDERS)
SCHEDULER_QUEUES = (Queue.REPORTS, Queue.RESULTS)
MAX_SCHEDULER_ID = 15


class Address(NamedTuple):
    """Each scheduler has `SCHEDULER_QUEUES` of its own. The first's are the plain ones, which take returned leases.

    The others are made on first use. The local bus has one scheduler, and ignores `scheduler_id`.
    """

    queue: Queue
    scheduler_id: int = 0

    @property
    def key(self) -> str:
        return f"{self.queue.value}.{self.scheduler_id}" if self.scheduler_id else self.queue.value

    @property
    def full_name(self) -> str:
        return f"crawler.{self.key}"


ADDRESSES = (
    *map(Address, Queue),
    *(Address(queue, scheduler_id + 1) for scheduler_id in range(MAX_SCHEDULER_ID) for queue in SCHEDULER_QUEUES),
)


class Envelope(Struct, array_like=True, gc=False):
    """A message as a bus carries it: its body, and the AMQP properties that go with it."""

    body: bytes
    headers: dict[str, str] = {}
    content_type: str | None = None
    content_encoding: str | None = None


class Delivery(Protocol):
    """Settle it once, in any order. Settling does nothing if the connection that brought it has gone."""

    @property
    def envelope(self) -> Envelope: ...

    @property
    def redelivered(self) -> bool: ...

    def ack(self) -> None: ...

    def reject(self) -> None:
        """Move the message to `DEAD`, or a lease to `REPORTS`."""


class Depth(NamedTuple):
    """How many messages wait in a queue, and how many consumers it has."""

    ready: int
    consumers: int
    """RabbitMQ also counts a stopped consumer for as long as it holds a delivery."""


Confirmed = Callable[[], None]


class Bus(Protocol):
    """No call blocks or fails because the other end is away: messages wait, and go out once it is back.

    Sending raises `ValueError` for a body over `MAX_MESSAGE_BYTES`, headers over `MAX_HEADER_BYTES`, or a routing key,
    header name, content type or encoding over 255 bytes. A delivery whose handler raises is rejected.
    """

    @property
    def connected(self) -> bool:
        """Whether messages can flow now. False also while the broker blocks publishers."""

    @property
    def congested(self) -> bool:
        """Whether the unconfirmed messages pass a `MAX_UNCONFIRMED_*` limit. Senders should wait for confirms."""

    def consume(self, queue: Queue, handle: Callable[[Delivery], None], prefetch: int, scheduler_id: int = 0) -> None:
        """Share the queue's messages evenly with its other consumers, with at most `prefetch` unsettled."""

    def stop_consuming(self) -> None:
        """Take no more from any queue. Deliveries in hand can still be settled.

        Those still on their way go back, and on RabbitMQ then count as `redelivered`.
        """

    def listen(self, handle: Callable[[Envelope], None]) -> None:
        """Hear every broadcast made while connected, one's own too."""

    def send(self, queue: Queue, envelope: Envelope, confirmed: Confirmed | None = None, scheduler_id: int = 0) -> None:
        """Put a message on a queue. `confirmed` is called once, when the bus has it safe."""

    def publish_page(self, routing_key: str, envelope: Envelope, confirmed: Confirmed | None = None) -> None:
        """Publish a response under `<kind>.<status>.<host reversed>`. It may well have no taker."""

    def broadcast(self, envelope: Envelope) -> None:
        """Tell every listener, at most once. While the other end is away, only the latest few hundred wait."""

    async def depth(self, queue: Queue) -> Depth | None:
        """The messages that wait undelivered and the queue's consumers, or none while that cannot be known."""

    async def flush(self) -> None:
        """Wait until the bus is connected and all that was sent is confirmed."""

    async def close(self) -> None:
        """Pass on the acknowledgements made so far and disconnect, within a second or so."""
