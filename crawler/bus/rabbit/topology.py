"""The exchanges, queues and bindings on RabbitMQ. A change to a queue's arguments needs a new queue name."""

from typing import Any

from pika.channel import Channel

from crawler.bus import base
from crawler.bus.base import CONTROL_EXCHANGE, PAGES_EXCHANGE, URLS_EXCHANGE, Address, Queue
from crawler.bus.rabbit.session import CLAIM_QUEUE, Session
from crawler.bus.rules import PARSED_KEY_PREFIXES

_EXCHANGE_TYPES = {URLS_EXCHANGE: "direct", PAGES_EXCHANGE: "topic", CONTROL_EXCHANGE: "fanout"}
_UNUSED_CLAIM_MS = 5000
_MAX_DEAD_BYTES = 256 * 2**20
# RabbitMQ 4 gives up after 20 deliveries, which a worker's restarts can use up, and 3.10 has no value for "never".
_DELIVERY_LIMIT = 1_000_000


def queue_arguments(queue: Queue) -> dict[str, Any]:
    arguments: dict[str, Any] = {"x-queue-type": "quorum", "x-delivery-limit": _DELIVERY_LIMIT}
    if queue is Queue.DEAD:
        return arguments | {"x-max-length-bytes": _MAX_DEAD_BYTES}
    arguments |= {
        "x-dead-letter-exchange": URLS_EXCHANGE,
        "x-dead-letter-routing-key": queue.rejects_go_to.value,
        "x-dead-letter-strategy": "at-least-once",
        # That strategy needs this, also on a queue with no limit.
        "x-overflow": "reject-publish",
    }
    if queue in base.LEASE_QUEUES:
        arguments["x-message-ttl"] = round(base.LEASE_TTL_S * 1000)
    if queue is Queue.PAGES:
        arguments["x-max-length-bytes"] = base.MAX_PAGES_QUEUE_BYTES
    return arguments


async def declare_exchanges(session: Session, channel: Channel) -> None:
    for exchange, exchange_type in _EXCHANGE_TYPES.items():
        await session.call(channel.exchange_declare, exchange, exchange_type, durable=True)


async def declare(session: Session, channel: Channel) -> None:
    await declare_exchanges(session, channel)
    # Backwards, so that each queue comes after the one that takes its dead letters.
    for queue in reversed(Queue):
        await _declare_queue(session, channel, Address(queue))
    for prefix in sorted(PARSED_KEY_PREFIXES):
        await session.call(channel.queue_bind, Queue.PAGES.full_name, PAGES_EXCHANGE, f"{prefix}.#")


async def claim_for_store(session: Session, channel: Channel, store: str) -> None:
    """The queue lives while some scheduler consumes it, and the broker refuses it to one with another argument."""
    arguments = {"x-queue-type": "classic", "x-expires": _UNUSED_CLAIM_MS}
    arguments |= {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": store}
    await session.call(channel.queue_declare, CLAIM_QUEUE, durable=True, auto_delete=True, arguments=arguments)
    await session.call(channel.basic_consume, CLAIM_QUEUE, lambda *_: None, auto_ack=True)


async def declare_scheduler_queues(session: Session, channel: Channel, last_id: int) -> None:
    """Those of the schedulers before it too: AMQP cannot list queues, so they are found by counting up."""
    for address in base.ADDRESSES:
        if 0 < address.scheduler_id <= last_id:
            await _declare_queue(session, channel, address)


async def _declare_queue(session: Session, channel: Channel, address: Address) -> None:
    await session.call(channel.queue_declare, address.full_name, durable=True, arguments=queue_arguments(address.queue))
    await session.call(channel.queue_bind, address.full_name, URLS_EXCHANGE, address.key)
