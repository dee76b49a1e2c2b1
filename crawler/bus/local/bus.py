"""The bus of an embedded crawl: a hub in the main process, and a client over a socket pair in each child."""

import asyncio
import socket
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Self

import msgspec

from crawler.bus.base import Confirmed, Delivery, Depth, Envelope, Queue
from crawler.bus.local.queues import Peer, Queues
from crawler.bus.local.wire import (
    Ack,
    AskDepth,
    Broadcast,
    Confirm,
    Consume,
    Deliver,
    GiveBack,
    Put,
    Reject,
    ToClient,
    ToHub,
    Unsubscribe,
    Wire,
)
from crawler.bus.rules import PendingConfirms, announce, check_sendable, hand_over, is_for_parsers

_CLOSE_TIMEOUT_S = 1.0


class _LocalDelivery:
    __slots__ = ("_post", "_tag", "envelope", "redelivered")

    def __init__(self, note: Deliver, post: Callable[[ToHub], None]) -> None:
        self.envelope = note.envelope
        self.redelivered = note.redelivered
        self._tag = note.tag
        self._post: Callable[[ToHub], None] | None = post

    def ack(self) -> None:
        if self._post:
            self._post(Ack(self._tag))
            self._post = None

    def reject(self) -> None:
        if self._post:
            self._post(Reject(self._tag))
            self._post = None


class _LocalBus(ABC):
    """The `Bus` calls, as notes to the queues. The notes of one turn of the loop travel together."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._ledger = PendingConfirms()
        self._outbox: list[ToHub] = []
        self._handlers: dict[int, Callable[[Delivery], None]] = {}
        self._last_consumer = 0
        self._listeners: list[Callable[[Envelope], None]] = []
        self._depth_answers: deque[asyncio.Future[Depth | None]] = deque()
        self._gone = asyncio.Event()

    @abstractmethod
    def _carry(self, notes: list[ToHub]) -> None: ...

    @property
    def connected(self) -> bool:
        return not self._gone.is_set()

    @property
    def congested(self) -> bool:
        return self._ledger.congested

    def consume(self, queue: Queue, handle: Callable[[Delivery], None], prefetch: int, scheduler_id: int = 0) -> None:
        self._last_consumer += 1
        self._handlers[self._last_consumer] = handle
        self._post(Consume(queue, self._last_consumer, prefetch))

    def stop_consuming(self) -> None:
        self._handlers.clear()
        self._post(Unsubscribe())

    def listen(self, handle: Callable[[Envelope], None]) -> None:
        self._listeners.append(handle)

    def send(self, queue: Queue, envelope: Envelope, confirmed: Confirmed | None = None, scheduler_id: int = 0) -> None:
        check_sendable(envelope)
        self._post(Put(queue, envelope, self._ledger.enter(len(envelope.body), confirmed)))

    def publish_page(self, routing_key: str, envelope: Envelope, confirmed: Confirmed | None = None) -> None:
        check_sendable(envelope, routing_key)
        ticket = self._ledger.enter(len(envelope.body), confirmed)
        if is_for_parsers(routing_key):
            self._post(Put(Queue.PAGES, envelope, ticket))
        else:
            self._loop.call_soon(self._ledger.confirm, ticket)

    def broadcast(self, envelope: Envelope) -> None:
        check_sendable(envelope)
        self._post(Broadcast(envelope))

    async def depth(self, queue: Queue) -> Depth | None:
        if not self.connected:
            return None
        answer: asyncio.Future[Depth | None] = self._loop.create_future()
        self._depth_answers.append(answer)
        self._post(AskDepth(queue))
        return await answer

    async def flush(self) -> None:
        # The answer shows that the hub has also seen all that needs no confirm, such as a new consumer.
        await self.depth(Queue.DEAD)
        await self._ledger.emptied()

    def _post(self, note: ToHub) -> None:
        if not self._outbox:
            self._loop.call_soon(self._send_outbox)
        self._outbox.append(note)

    def _send_outbox(self) -> None:
        notes, self._outbox = self._outbox, []
        if notes and self.connected:
            self._carry(notes)

    def _receive(self, notes: list[ToClient]) -> None:
        for note in notes:
            if isinstance(note, Confirm):
                self._ledger.confirm(note.ticket)
            elif isinstance(note, Deliver):
                if handle := self._handlers.get(note.consumer):
                    hand_over(handle, _LocalDelivery(note, self._post))
                else:
                    self._post(GiveBack(note.tag))
            elif isinstance(note, Broadcast):
                announce(self._listeners, note.envelope)
            else:
                self._answer_depth(Depth(note.ready, note.consumers))

    def _answer_depth(self, depth: Depth | None) -> None:
        answer = self._depth_answers.popleft()
        if not answer.done():
            answer.set_result(depth)

    def _end(self) -> None:
        self._gone.set()
        while self._depth_answers:
            self._answer_depth(None)


class LocalClient(_LocalBus):
    """A child's bus. A hub never comes back, so the child should end when `closed` returns."""

    def __init__(self, sock: socket.socket) -> None:
        super().__init__()
        self._wire = Wire(sock, msgspec.msgpack.Decoder(list[ToClient]), self._receive, self._end)

    @classmethod
    async def connect(cls, sock: socket.socket) -> Self:
        return cls(sock)

    async def closed(self) -> None:
        await self._gone.wait()

    async def close(self) -> None:
        self.stop_consuming()
        self._send_outbox()
        self._wire.finish()
        with suppress(TimeoutError):
            await asyncio.wait_for(self.closed(), _CLOSE_TIMEOUT_S)
        self._wire.close()

    def _carry(self, notes: list[ToHub]) -> None:
        for note in notes:
            if isinstance(note, Put) and note.queue is Queue.PAGES:
                self._wire.post_bulk(note)
            else:
                self._wire.post(note)
        self._wire.flush()


class LocalHub(_LocalBus):
    """Holds the queues, serves the clients, and is the bus of its own process."""

    def __init__(self) -> None:
        super().__init__()
        self._queues = Queues()
        self._wires: dict[Peer, Wire[ToHub]] = {}
        self._expiry_timer: asyncio.TimerHandle | None = None
        self._inbox: list[ToClient] = []
        self._own_peer = Peer(self._inbox.append, self._inbox.append)
        self._queues.join(self._own_peer)

    async def attach(self, sock: socket.socket) -> None:
        """Serve one end of a socket pair from now on, and close it in the end. Returns at once."""
        wire = Wire(
            sock, msgspec.msgpack.Decoder(list[ToHub]), lambda notes: self._apply(peer, notes), lambda: self._drop(peer)
        )
        peer = Peer(wire.post, wire.post_bulk)
        self._wires[peer] = wire
        self._queues.join(peer)

    async def close(self) -> None:
        self.stop_consuming()
        self._send_outbox()
        self._end()
        if self._expiry_timer:
            self._expiry_timer.cancel()
        for wire in list(self._wires.values()):
            wire.close()

    def _carry(self, notes: list[ToHub]) -> None:
        self._apply(self._own_peer, notes)

    def _apply(self, peer: Peer, notes: list[ToHub]) -> None:
        self._queues.apply(peer, notes, self._loop.time())
        self._dispatch()

    def _drop(self, peer: Peer) -> None:
        del self._wires[peer]
        if self.connected:
            self._queues.leave(peer)
            self._dispatch()

    def _expire(self) -> None:
        self._expiry_timer = None
        self._dispatch()

    def _dispatch(self) -> None:
        self._queues.dispatch(self._loop.time())
        expiry = self._queues.next_expiry
        if expiry is not None and (not self._expiry_timer or expiry < self._expiry_timer.when()):
            if self._expiry_timer:
                self._expiry_timer.cancel()
            self._expiry_timer = self._loop.call_at(expiry, self._expire)
        # The children get their work before this process turns to its own.
        for wire in self._wires.values():
            wire.flush()
        notes = self._inbox.copy()
        self._inbox.clear()
        self._receive(notes)
