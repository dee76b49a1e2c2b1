"""The sending half of the RabbitMQ bus. It keeps each message until the broker has confirmed it."""

import asyncio
from collections import OrderedDict, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from msgspec import Struct
from pika import BasicProperties, DeliveryMode, spec
from pika.channel import Channel

from crawler.bus.base import (
    CONTROL_EXCHANGE,
    LEASE_QUEUES,
    PAGES_EXCHANGE,
    URLS_EXCHANGE,
    Address,
    Confirmed,
    Envelope,
    Queue,
)
from crawler.bus.rabbit import topology
from crawler.bus.rabbit.session import Session
from crawler.bus.rules import PendingConfirms, is_for_parsers

MAX_WAITING_BROADCASTS = 256
STALL_TIMEOUT_S = 30.0
CHECK_INTERVAL_S = 2.0
_SLOWEST_LINK_BYTES_PER_S = 100_000
_WINDOW_BYTES = 4 * 2**20
_REFUSAL_PAUSE_S = 0.2
_RETRY_BYTES_PER_S = 4 * 2**20
_PAGES = Address(Queue.PAGES)
_PERSISTENT = DeliveryMode.Persistent.value


@dataclass(eq=False, slots=True)
class _Lane:
    """The messages for one destination. Its window keeps it from filling the socket in front of the others.

    A refusal shuts the window to one message, tried after a pause, and confirms open it again.
    """

    address: Address | None = None
    waiting: deque["_Outgoing"] = field(default_factory=deque)
    flying_bytes: int = 0
    window_bytes: int = _WINDOW_BYTES
    paused: bool = False
    refused: bool = False
    """Whether its latest answer was a refusal."""


class _Outgoing(Struct):
    lane: _Lane
    exchange: str
    routing_key: str
    envelope: Envelope
    ticket: int


def properties_of(envelope: Envelope) -> BasicProperties:
    headers: dict[Any, Any] | None = envelope.headers or None
    return BasicProperties(envelope.content_type, envelope.content_encoding, headers, _PERSISTENT)


class Publisher:
    """Publishes with pipelined confirms, and again on the next session what the last left unconfirmed."""

    def __init__(self, changed: Callable[[], None], can_hear: Callable[[], bool]) -> None:
        self.pending = PendingConfirms()
        self.blocked_by: str | None = None
        self._loop = asyncio.get_running_loop()
        self._changed = changed
        self._can_hear = can_hear
        self._queue_lanes = {address: _Lane(address) for address in map(Address, Queue)}
        self._last_declared_id = 0
        self._new_scheduler: asyncio.Future[Any] = self._loop.create_future()
        self._unparsed_pages = _Lane()
        self._broadcasts = _Lane()
        self._flying: OrderedDict[int, _Outgoing] = OrderedDict()
        self._last_tag = 0
        self._progress_at = 0.0
        self._session: Session | None = None
        self._channel: Channel | None = None
        self._next_channel: Channel | None = None
        """Takes over once all that is in flight has been answered."""

    @property
    def ready(self) -> bool:
        return self._session is not None and self._session.alive and not self.blocked_by

    def send(self, address: Address, envelope: Envelope, confirmed: Confirmed | None) -> None:
        if address not in self._queue_lanes:
            self._queue_lanes[address] = _Lane(address)
            if not self._new_scheduler.done():
                self._new_scheduler.set_result(None)
        self._add(self._queue_lanes[address], URLS_EXCHANGE, address.key, envelope, confirmed)

    def publish_page(self, routing_key: str, envelope: Envelope, confirmed: Confirmed | None) -> None:
        lane = self._queue_lanes[_PAGES] if is_for_parsers(routing_key) else self._unparsed_pages
        self._add(lane, PAGES_EXCHANGE, routing_key, envelope, confirmed)

    def broadcast(self, envelope: Envelope) -> None:
        if len(self._broadcasts.waiting) >= MAX_WAITING_BROADCASTS:
            self.pending.confirm(self._broadcasts.waiting.popleft().ticket)
        self._add(self._broadcasts, CONTROL_EXCHANGE, "", envelope, None)

    def send_waiting(self) -> None:
        if self._channel and self._next_channel and self.ready and not self._flying:
            self._channel.close()
            self._channel, self._next_channel, self._last_tag = self._next_channel, None, 0
        for lane in (self._broadcasts, *self._queue_lanes.values(), self._unparsed_pages):
            if lane.waiting:
                self._pump(lane)

    async def serve(self, session: Session) -> None:
        channel = await self._open_channel(session)
        await topology.declare(session, channel)
        self._last_declared_id = 0
        session.connection.add_on_connection_blocked_callback(
            lambda _, frame: self._set_blocked(session, f"broker at {session.place}: blocked, {frame.method.reason!s}")
        )
        session.connection.add_on_connection_unblocked_callback(lambda *_: self._set_blocked(session, None))
        self._session, self._channel, self._last_tag = session, channel, 0
        try:
            self._changed()
            while session.alive:
                await self._declare_scheduler_queues(session)
                news = [session.ended, self._new_scheduler]
                await asyncio.wait(news, timeout=CHECK_INTERVAL_S, return_when=asyncio.FIRST_COMPLETED)
                if self._is_stalled():
                    session.end("it confirms nothing, as when it is cut off from its cluster")
                elif self.ready and not self._next_channel and any(lane.refused for lane in self._queue_lanes.values()):
                    # On 3.10, a channel that first met a queue while its leader was down refuses for ever.
                    self._next_channel = await self._open_channel(session)
                    self.send_waiting()
        finally:
            self._session = self._channel = self._next_channel = self.blocked_by = None
            self._take_back_flying()

    async def _declare_scheduler_queues(self, session: Session) -> None:
        if self._new_scheduler.done():
            self._new_scheduler = self._loop.create_future()
        last_id = max(address.scheduler_id for address in self._queue_lanes)
        if last_id > self._last_declared_id and self.ready:
            channel = await session.channel()
            await topology.declare_scheduler_queues(session, channel, last_id)
            channel.close()
            self._last_declared_id = last_id
            self.send_waiting()

    async def _open_channel(self, session: Session) -> Channel:
        channel = await session.channel()
        await session.call(channel.confirm_delivery, lambda frame: self._on_answer(session, frame.method))
        channel.add_on_return_callback(lambda *_: session.end("a message had no queue, as when one is deleted"))
        return channel

    def _add(self, lane: _Lane, exchange: str, key: str, envelope: Envelope, confirmed: Confirmed | None) -> None:
        lane.waiting.append(_Outgoing(lane, exchange, key, envelope, self.pending.enter(len(envelope.body), confirmed)))
        self._pump(lane)

    def _pump(self, lane: _Lane) -> None:
        channel = self._channel
        if channel is None or self._next_channel or lane.paused or not self.ready:
            return
        if lane.address and lane.address.scheduler_id > self._last_declared_id:
            return
        if lane is self._broadcasts and not self._can_hear():
            return
        if not self._flying:
            self._progress_at = self._loop.time()
        while lane.waiting and lane.flying_bytes < lane.window_bytes:
            message = lane.waiting.popleft()
            envelope = message.envelope
            properties = properties_of(envelope)
            channel.basic_publish(
                message.exchange, message.routing_key, envelope.body, properties, mandatory=lane.address is not None
            )
            self._last_tag += 1
            self._flying[self._last_tag] = message
            lane.flying_bytes += len(envelope.body)

    def _on_answer(self, session: Session, answer: spec.Basic.Ack | spec.Basic.Nack) -> None:
        # A returned message is confirmed too, after the return that ended the session.
        if not session.alive:
            return
        self._progress_at = self._loop.time()
        refused = isinstance(answer, spec.Basic.Nack)
        for message in self._land(answer.delivery_tag, answer.multiple):
            lane = message.lane
            lane.refused = refused
            # Where no queue of ours was meant, the refusal is a subscriber's own affair.
            if refused and lane.address:
                self._retry_later(message, lane.address)
            else:
                lane.window_bytes = min(lane.window_bytes + len(message.envelope.body), _WINDOW_BYTES)
                self.pending.confirm(message.ticket)
        self.send_waiting()

    def _land(self, tag: int, and_earlier: bool) -> list[_Outgoing]:
        landed = []
        while and_earlier and self._flying and next(iter(self._flying)) < tag:
            landed.append(self._flying.popitem(last=False)[1])
        if tag in self._flying:
            landed.append(self._flying.pop(tag))
        for message in landed:
            message.lane.flying_bytes -= len(message.envelope.body)
        return landed

    def _retry_later(self, message: _Outgoing, address: Address) -> None:
        # The subscribers have had a refused page, so it now goes to the parsers alone.
        message.exchange, message.routing_key = URLS_EXCHANGE, address.key
        lane = message.lane
        lane.waiting.appendleft(message)
        lane.window_bytes = 1
        if not lane.paused:
            lane.paused = True
            pause_s = _REFUSAL_PAUSE_S + len(message.envelope.body) / _RETRY_BYTES_PER_S
            self._loop.call_later(pause_s, self._resume, lane)

    def _resume(self, lane: _Lane) -> None:
        lane.paused = False
        self._pump(lane)

    def _take_back_flying(self) -> None:
        for message in reversed(self._land(self._last_tag, and_earlier=True)):
            # A lease sent twice would have two runs at one host. One that was lost is taken back in time.
            address = message.lane.address
            if message.lane is self._broadcasts or (address and address.queue in LEASE_QUEUES):
                self.pending.confirm(message.ticket)
            else:
                message.lane.waiting.appendleft(message)

    def _is_stalled(self) -> bool:
        flying_bytes = sum(len(message.envelope.body) for message in self._flying.values())
        patience_s = STALL_TIMEOUT_S + flying_bytes / _SLOWEST_LINK_BYTES_PER_S
        return self.ready and bool(self._flying) and self._loop.time() - self._progress_at > patience_s

    def _set_blocked(self, session: Session, cause: str | None) -> None:
        if session.alive:
            self.blocked_by = cause
            self._progress_at = self._loop.time()
            self._changed()
