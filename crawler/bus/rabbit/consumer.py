"""The receiving half of the RabbitMQ bus. It never publishes, so it can drain the queues during a memory alarm."""

import asyncio
import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from pika import BasicProperties, spec
from pika.channel import Channel

from crawler.bus.base import CONTROL_EXCHANGE, Address, Delivery, Depth, Envelope, Queue
from crawler.bus.rabbit import topology
from crawler.bus.rabbit.session import Session, SessionEnded
from crawler.bus.rules import announce, hand_over

_DEPTH_TIMEOUT_S = 3.0
_LEAVE_TIMEOUT_S = 0.7
_ACK_GRACE_S = 0.1
_MAX_PREFETCH = 2**16 - 1
_MAX_UNHEARD_BROADCASTS = 1000


class _ConsumeRequest(NamedTuple):
    address: Address
    handle: Callable[[Delivery], None]
    prefetch: int


class Settler:
    """Settles one channel's deliveries. The acknowledgements of a turn of the loop go as one where they can."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._loop = asyncio.get_running_loop()
        self._unsettled: set[int] = set()
        self._acked: list[int] = []

    def expect(self, tag: int) -> None:
        self._unsettled.add(tag)

    def ack(self, tag: int) -> None:
        if tag in self._unsettled:
            self._unsettled.remove(tag)
            if not self._acked:
                self._loop.call_soon(self.flush)
            self._acked.append(tag)

    def reject(self, tag: int) -> None:
        if tag in self._unsettled and self._channel.is_open:
            self._unsettled.remove(tag)
            self._channel.basic_reject(tag, requeue=False)

    def flush(self) -> None:
        acked, self._acked = self._acked, []
        if not acked or not self._channel.is_open:
            return
        first_unsettled = min(self._unsettled, default=float("inf"))
        if leading := [tag for tag in acked if tag < first_unsettled]:
            self._channel.basic_ack(max(leading), multiple=True)
        for tag in acked:
            if tag > first_unsettled:
                self._channel.basic_ack(tag)


class _RabbitDelivery:
    __slots__ = ("_settler", "_tag", "envelope", "redelivered")

    def __init__(self, envelope: Envelope, redelivered: bool, settler: Settler, tag: int) -> None:
        self.envelope = envelope
        self.redelivered = redelivered
        self._settler = settler
        self._tag = tag

    def ack(self) -> None:
        self._settler.ack(self._tag)

    def reject(self) -> None:
        self._settler.reject(self._tag)


class _Subscription:
    """It has a channel of its own, so that a slow queue's deliveries do not split another's acknowledgements."""

    def __init__(self, session: Session, channel: Channel, request: _ConsumeRequest) -> None:
        self.settler = Settler(channel)
        self.stopped = False
        self._session = session
        self._channel = channel
        self._request = request

    async def start(self) -> None:
        await topology.declare_scheduler_queues(self._session, self._channel, self._request.address.scheduler_id)
        await self._session.call(self._channel.basic_qos, prefetch_count=min(self._request.prefetch, _MAX_PREFETCH))
        if not self.stopped:
            await self._session.call(self._channel.basic_consume, self._request.address.full_name, self._on_message)

    def stop(self) -> None:
        self.stopped = True
        self.settler.flush()
        if self._channel.is_open:
            for consumer_tag in self._channel.consumer_tags:
                self._channel.basic_cancel(consumer_tag, callback=lambda _: None)

    async def pass_on_acks(self) -> None:
        """The broker's channel holds acknowledgements back while the queue is busy, and drops them when it closes.

        This answer comes after that to the cancel, which the queue gives only once it has caught up.
        """
        await self._session.call(self._channel.queue_declare, self._request.address.full_name, passive=True)

    def _on_message(self, channel: Channel, method: Any, properties: BasicProperties, body: bytes) -> None:
        if self.stopped:
            channel.basic_reject(method.delivery_tag, requeue=True)
        elif self._session.alive:
            self.settler.expect(method.delivery_tag)
            envelope = read_envelope(properties, body)
            hand_over(
                self._request.handle, _RabbitDelivery(envelope, method.redelivered, self.settler, method.delivery_tag)
            )


class Consumer:
    """Keeps a worker's subscriptions alive, on one session after another."""

    def __init__(self, changed: Callable[[], None], store: str | None) -> None:
        self._store = store
        self.listeners: list[Callable[[Envelope], None]] = []
        self._changed = changed
        self._requests: list[_ConsumeRequest] = []
        self._unmet: list[_ConsumeRequest] = []
        self._subscriptions: list[_Subscription] = []
        self._wake = asyncio.Event()
        self._session: Session | None = None
        self._channel: Channel | None = None

    @property
    def ready(self) -> bool:
        return self._session is not None and self._session.alive

    @property
    def caught_up(self) -> bool:
        """Whether the broker knows of every consumer."""
        return not self._wake.is_set()

    def consume(self, address: Address, handle: Callable[[Delivery], None], prefetch: int) -> None:
        request = _ConsumeRequest(address, handle, prefetch)
        self._requests.append(request)
        self._unmet.append(request)
        self._wake.set()

    def stop_consuming(self) -> None:
        self._requests.clear()
        self._unmet.clear()
        for subscription in self._subscriptions:
            subscription.stop()

    async def leave(self) -> None:
        self.stop_consuming()
        if self._subscriptions:
            with suppress(SessionEnded, TimeoutError):
                async with asyncio.timeout(_LEAVE_TIMEOUT_S):
                    for subscription in self._subscriptions.copy():
                        await subscription.pass_on_acks()
                    # Nothing shows when the acknowledgements made after a cancel have arrived.
                    await asyncio.sleep(_ACK_GRACE_S)

    async def depth(self, queue: Queue) -> Depth | None:
        if self._session and self._channel:
            with suppress(SessionEnded, TimeoutError):
                async with asyncio.timeout(_DEPTH_TIMEOUT_S):
                    answer = await self._session.call(self._channel.queue_declare, queue.full_name, passive=True)
                return Depth(answer.message_count, answer.consumer_count)
        return None

    async def serve(self, session: Session) -> None:
        channel = await session.channel()
        await topology.declare(session, channel)
        if self._store:
            await topology.claim_for_store(session, channel, self._store)
        # Even with no listener yet, so that `listen` takes effect at once.
        await hear_broadcasts(session, channel, self.listeners)
        self._unmet = self._requests.copy()
        session.ended.add_done_callback(lambda _: self._wake.set())
        try:
            while session.alive:
                await self._subscribe(session)
                self._session, self._channel = session, channel
                self._wake.clear()
                self._changed()
                await self._wake.wait()
        finally:
            for subscription in self._subscriptions:
                subscription.settler.flush()
            self._subscriptions.clear()
            self._session = self._channel = None

    async def _subscribe(self, session: Session) -> None:
        while self._unmet:
            channel = await session.channel()
            if self._unmet:
                subscription = _Subscription(session, channel, self._unmet.pop(0))
                self._subscriptions.append(subscription)
                await subscription.start()


async def hear_broadcasts(session: Session, channel: Channel, listeners: list[Callable[[Envelope], None]]) -> None:
    def hear(_channel: Channel, _method: spec.Basic.Deliver, properties: BasicProperties, body: bytes) -> None:
        announce(listeners, read_envelope(properties, body))

    name = f"{CONTROL_EXCHANGE}.{uuid.uuid4().hex}"
    arguments = {"x-queue-type": "classic", "x-max-length": _MAX_UNHEARD_BROADCASTS}
    await session.call(channel.queue_declare, name, exclusive=True, arguments=arguments)
    await session.call(channel.queue_bind, name, CONTROL_EXCHANGE, "")
    await session.call(channel.basic_consume, name, hear, auto_ack=True)


def read_envelope(properties: BasicProperties, body: bytes) -> Envelope:
    """Other clients send any type, and pika gives bytes for a string that is not UTF-8."""
    headers = {
        _text(name): _text(value)
        for name, value in (properties.headers or {}).items()
        if isinstance(value, str | bytes | int) and name != "x-delivery-count"
    }
    content_type, encoding = properties.content_type, properties.content_encoding
    return Envelope(
        body,
        headers,
        None if content_type is None else _text(content_type),
        None if encoding is None else _text(encoding),
    )


def _text(value: str | bytes | int) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)
