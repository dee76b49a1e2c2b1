"""Bounded logs on the broker, which any number of readers can read without using them up: RabbitMQ streams."""

import os
from collections.abc import Callable
from typing import Any, NamedTuple

from pika import BasicProperties
from pika.channel import Channel

from crawler.bus.base import Envelope
from crawler.bus.rabbit.consumer import read_envelope
from crawler.bus.rabbit.visit import Sender

_SEGMENT_BYTES = 2**20
_PREFETCH = 500


class Stream(NamedTuple):
    """Old entries go a segment at a time, once either limit is passed. Changing a limit needs a new name."""

    name: str
    max_bytes: int
    max_age_s: int

    async def declare(self, sender: Sender) -> None:
        arguments = {
            "x-queue-type": "stream",
            "x-max-length-bytes": self.max_bytes,
            "x-max-age": f"{self.max_age_s}s",
            "x-stream-max-segment-size-bytes": _SEGMENT_BYTES,
        }
        await sender.session.call(sender.channel.queue_declare, self.name, durable=True, arguments=arguments)

    async def append(self, sender: Sender, envelope: Envelope) -> None:
        await sender.publish("", self.name, envelope)

    async def read(self, sender: Sender, last_s: int, take: Callable[[Envelope], None]) -> None:
        """Pass on the entries of the last seconds, oldest first. Only the broker's clock counts."""
        session = sender.session
        # A stream does not tell where it ends, so we write an entry of our own and read up to that.
        end_mark = os.urandom(16)
        await self.append(sender, Envelope(end_mark))
        reached_end = session.expect()

        def on_entry(channel: Channel, method: Any, properties: BasicProperties, body: bytes) -> None:
            if reached_end.done():
                return
            if body == end_mark:
                reached_end.set_result(None)
                return
            take(read_envelope(properties, body))
            if method.delivery_tag % (_PREFETCH // 2) == 0:
                channel.basic_ack(method.delivery_tag, multiple=True)

        channel = await session.channel()
        try:
            await session.call(channel.basic_qos, prefetch_count=_PREFETCH)
            await session.call(channel.basic_consume, self.name, on_entry, arguments={"x-stream-offset": f"{last_s}s"})
            await session.wait(reached_end, f"a reading of {self.name}")
        finally:
            if channel.is_open:
                channel.close()
