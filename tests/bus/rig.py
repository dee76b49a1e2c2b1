"""What the bus tests share: buses of either kind, and ways to watch them."""

import asyncio
import socket
from contextlib import contextmanager

import pika

from crawler.bus.base import ADDRESSES, Envelope
from crawler.bus.local.bus import LocalClient, LocalHub
from crawler.bus.rabbit.bus import RabbitBus


async def until(condition, timeout_s=30):
    async with asyncio.timeout(timeout_s):
        while not condition():
            await asyncio.sleep(0.005)


async def until_ready(bus, queue, count):
    async with asyncio.timeout(30):
        while not (depth := await bus.depth(queue)) or depth.ready != count:
            await asyncio.sleep(0.01)


def numbered(count, size_bytes=0):
    return [Envelope(str(number).encode().ljust(size_bytes)) for number in range(count)]


class Inbox(list):
    """The deliveries of one consumer."""

    def __init__(self, bus, queue, prefetch=100, ack=True):
        self._ack = ack
        bus.consume(queue, self._take, prefetch)

    def _take(self, delivery):
        self.append(delivery)
        if self._ack:
            delivery.ack()

    @property
    def bodies(self):
        return [delivery.envelope.body for delivery in self]

    @property
    def numbers(self):
        return [int(body) for body in self.bodies]

    async def holds(self, count):
        await until(lambda: len(self) >= count)
        assert len(self) == count


class Rig:
    def __init__(self):
        self._buses = []

    async def bus(self, *args):
        bus = await self.start_bus(*args)
        await asyncio.wait_for(bus.flush(), 60)
        return bus

    async def close(self):
        await asyncio.gather(*(bus.close() for bus in self._buses))


class LocalRig(Rig):
    def __init__(self):
        super().__init__()
        self.hub = LocalHub()
        self._buses.append(self.hub)
        self.hub_is_next = False

    async def start_bus(self):
        if self.hub_is_next:
            self.hub_is_next = False
            return self.hub
        ours, theirs = socket.socketpair()
        await self.hub.attach(ours)
        self._buses.append(await LocalClient.connect(theirs))
        return self._buses[-1]


class RabbitRig(Rig):
    def __init__(self, broker):
        super().__init__()
        self.broker = broker

    async def start_bus(self, *urls):
        self._buses.append(RabbitBus(urls or [self.broker.url]))
        return self._buses[-1]

    @contextmanager
    def foreign_channel(self):
        """A channel of some other AMQP client. Its calls block the loop, briefly."""
        with pika.Connection(pika.URLParameters(self.broker.url)) as connection:
            yield connection.channel()

    def delete_queues(self, *queues):
        with self.foreign_channel() as channel:
            for queue in queues or ADDRESSES:
                channel.queue_delete(queue.full_name)
