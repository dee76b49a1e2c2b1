"""The local hub's queues: RabbitMQ's rules in memory, without I/O or a clock of their own."""

import logging
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from msgspec import Struct, structs

from crawler.bus import base
from crawler.bus.base import Envelope, Queue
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
    TellDepth,
    ToClient,
    ToHub,
    Unsubscribe,
)

log = logging.getLogger(__name__)

MAX_DEAD_MESSAGES = 16


class _Message(Struct, gc=False):
    envelope: Envelope
    queued_at: float
    redelivered: bool = False


@dataclass(eq=False, slots=True)
class Peer:
    """A user of the queues."""

    post: Callable[[ToClient], None]
    post_page: Callable[[Deliver], None]
    unsettled: dict[int, tuple["_Consumer", _Message]] = field(default_factory=dict)


@dataclass(eq=False, slots=True)
class _Consumer:
    peer: Peer
    queue: Queue
    id: int
    credit: int


class Queues:
    """Call `dispatch` after any change, and at `next_expiry`."""

    def __init__(self) -> None:
        self._peers: list[Peer] = []
        self._ready: dict[Queue, deque[_Message]] = {queue: deque() for queue in Queue}
        self._ready[Queue.DEAD] = deque(maxlen=MAX_DEAD_MESSAGES)
        self._consumers: dict[Queue, deque[_Consumer]] = {queue: deque() for queue in Queue}
        self._withheld_pages: deque[tuple[Peer, Put]] = deque()
        self._page_bytes = 0
        self._last_tag = 0

    @property
    def next_expiry(self) -> float | None:
        oldest = [leases[0].queued_at for queue in base.LEASE_QUEUES if (leases := self._ready[queue])]
        return min(oldest) + base.LEASE_TTL_S if oldest else None

    def join(self, peer: Peer) -> None:
        self._peers.append(peer)

    def leave(self, peer: Peer) -> None:
        self._peers.remove(peer)
        self._cancel(peer)
        self._withheld_pages = deque(entry for entry in self._withheld_pages if entry[0] is not peer)
        for tag in reversed(list(peer.unsettled)):
            self._give_back(peer, tag).redelivered = True

    def apply(self, peer: Peer, notes: list[ToHub], now: float) -> None:
        for note in notes:
            if isinstance(note, Ack):
                self._settle(peer, note.tag)
            elif isinstance(note, Put):
                if note.queue is Queue.PAGES:
                    self._withheld_pages.append((peer, note))
                else:
                    self._accept(peer, note, now)
            elif isinstance(note, Reject):
                self._dead_letter(*self._settle(peer, note.tag), "rejected", now)
            elif isinstance(note, GiveBack):
                self._give_back(peer, note.tag)
            elif isinstance(note, Consume):
                self._consumers[note.queue].append(_Consumer(peer, note.queue, note.consumer, note.prefetch))
            elif isinstance(note, Unsubscribe):
                self._cancel(peer)
            elif isinstance(note, Broadcast):
                for listener in self._peers:
                    listener.post(note)
            elif isinstance(note, AskDepth):
                self.dispatch(now)
                peer.post(TellDepth(len(self._ready[note.queue]), len(self._consumers[note.queue])))

    def dispatch(self, now: float) -> None:
        while self._withheld_pages and self._page_bytes < base.MAX_PAGES_QUEUE_BYTES:
            peer, put = self._withheld_pages.popleft()
            self._page_bytes += len(put.envelope.body)
            self._accept(peer, put, now)
        for queue in base.LEASE_QUEUES:
            leases = self._ready[queue]
            while leases and leases[0].queued_at + base.LEASE_TTL_S <= now:
                self._dead_letter(queue, leases.popleft().envelope, "expired", now)
        for queue, ready in self._ready.items():
            if ready:
                self._share(ready, self._consumers[queue], queue is Queue.PAGES)

    def _share(self, ready: deque[_Message], consumers: deque[_Consumer], are_pages: bool) -> None:
        full_in_a_row = 0
        while ready and full_in_a_row < len(consumers):
            consumer = consumers[0]
            consumers.rotate(-1)
            if not consumer.credit:
                full_in_a_row += 1
                continue
            full_in_a_row = 0
            consumer.credit -= 1
            message, peer = ready.popleft(), consumer.peer
            self._last_tag += 1
            peer.unsettled[self._last_tag] = (consumer, message)
            post = peer.post_page if are_pages else peer.post
            post(Deliver(consumer.id, self._last_tag, message.envelope, message.redelivered))

    def _accept(self, peer: Peer, put: Put, now: float) -> None:
        self._ready[put.queue].append(_Message(put.envelope, now))
        peer.post(Confirm(put.ticket))

    def _settle(self, peer: Peer, tag: int) -> tuple[Queue, Envelope]:
        consumer, message = peer.unsettled.pop(tag)
        consumer.credit += 1
        if consumer.queue is Queue.PAGES:
            self._page_bytes -= len(message.envelope.body)
        return consumer.queue, message.envelope

    def _give_back(self, peer: Peer, tag: int) -> _Message:
        consumer, message = peer.unsettled.pop(tag)
        self._ready[consumer.queue].appendleft(message)
        return message

    def _cancel(self, peer: Peer) -> None:
        for queue, consumers in self._consumers.items():
            self._consumers[queue] = deque(consumer for consumer in consumers if consumer.peer is not peer)

    def _dead_letter(self, source: Queue, envelope: Envelope, reason: str, now: float) -> None:
        if source is Queue.DEAD:
            return
        target = source.rejects_go_to
        if target is Queue.DEAD:
            log.warning("A message of %d bytes on %s was rejected", len(envelope.body), source.full_name)
        headers = {base.DEATH_QUEUE_HEADER: source.full_name, base.DEATH_REASON_HEADER: reason} | envelope.headers
        self._ready[target].append(_Message(structs.replace(envelope, headers=headers), now))
