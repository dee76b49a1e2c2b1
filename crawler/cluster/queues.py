"""The broker's queues, and the messages that no worker could use."""

import re
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct, structs
from pika import spec
from pika.channel import Channel

from crawler.bus.base import (
    ADDRESSES,
    DEATH_QUEUE_HEADER,
    DEATH_REASON_HEADER,
    LEASE_QUEUES,
    URLS_EXCHANGE,
    Envelope,
    Queue,
)
from crawler.bus.codec import is_ours
from crawler.bus.rabbit import topology
from crawler.bus.rabbit.consumer import read_envelope
from crawler.bus.rabbit.session import Session
from crawler.bus.rabbit.visit import Sender
from crawler.web.secrets import masked

_SUMMARY_CHARACTERS = 200
_LOOK_AGAIN_S = 60.0
_BY_FULL_NAME = {address.full_name: address for address in ADDRESSES}
_HOLDS = {
    Queue.SEEDS: "seeds, for the scheduler",
    Queue.LEASES: "URLs now due, for downloaders",
    Queue.RENDERS: "URLs now due, for renderers",
    Queue.REPORTS: "outcomes of fetches, for the scheduler",
    Queue.PAGES: "pages, for parsers",
    Queue.RESULTS: "parsed pages, for the scheduler",
    Queue.DEAD: "messages that no worker could use",
}


class QueueInfo(Struct):
    name: str
    depth: int
    """Messages that wait. Those in a worker's hands are not counted."""
    consumers: int
    holds: str


class DeadLetter(Struct):
    queue: str
    """Where it came from."""
    reason: str
    size_bytes: int
    summary: str
    """What it is. Never its body, which may hold cookies or a proxy's password."""


class _Tagged(Struct):
    type: str


async def depths(session: Session) -> list[QueueInfo]:
    channel = await session.channel()
    await topology.declare(session, channel)
    found = []
    for address in ADDRESSES:
        if address.scheduler_id and not await _exists(session, address.full_name):
            break
        answer = await session.call(channel.queue_declare, address.full_name, passive=True)
        found.append(QueueInfo(address.full_name, answer.message_count, answer.consumer_count, _HOLDS[address.queue]))
    return found


_missing_until: dict[tuple[str, str], float] = {}


async def _exists(session: Session, name: str) -> bool:
    """A no is remembered for a while, so that a page that keeps asking does not fill the broker's log."""
    if time.monotonic() < _missing_until.get((session.place, name), 0):
        return False
    if not (exists := await session.has_queue(name)):
        _missing_until[session.place, name] = time.monotonic() + _LOOK_AGAIN_S
    return exists


async def list_dead(session: Session, limit: int) -> list[DeadLetter]:
    """They go back to their queue when the session ends."""
    return [describe(envelope) async for _, envelope in _take_dead(session, await session.channel(), limit)]


async def replay_dead(session: Session) -> int:
    sender, count = await Sender.open(session), 0
    async for tag, envelope in _take_dead(session, sender.channel):
        source = _BY_FULL_NAME.get(envelope.headers.get(DEATH_QUEUE_HEADER, ""))
        if source is None:
            continue
        # No one paces an old lease. Handed to the scheduler, it counts as not fetched.
        key = Queue.REPORTS.value if source.queue in LEASE_QUEUES else source.key
        headers = {name: value for name, value in envelope.headers.items() if not re.match("x-.*death", name)}
        await sender.publish(URLS_EXCHANGE, key, structs.replace(envelope, headers=headers))
        sender.channel.basic_ack(tag)
        count += 1
    # This answer comes once the queue has had the acknowledgements.
    await session.call(sender.channel.queue_declare, Queue.DEAD.full_name, passive=True)
    return count


async def drop_dead(session: Session) -> int:
    channel = await session.channel()
    await topology.declare(session, channel)
    return int((await session.call(channel.queue_purge, Queue.DEAD.full_name)).message_count)


def describe(envelope: Envelope) -> DeadLetter:
    source = envelope.headers.get(DEATH_QUEUE_HEADER, "unknown")
    summary = "a message of another program"
    if is_ours(envelope):
        summary = "a message that cannot be read"
        with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
            summary = f"a message of type {msgspec.msgpack.decode(envelope.body, type=_Tagged).type}"
    elif "url" in envelope.headers:
        summary = f"the page {envelope.headers['url']}"
    elif source == Queue.SEEDS.full_name and (words := envelope.body[: 2**16].decode(errors="replace").split(None, 1)):
        # What is no URL has no certain form, so all that could be a login is left out.
        summary = f"a seed that starts {re.sub('^.*@', '***@', words[0])}"
    reason = envelope.headers.get(DEATH_REASON_HEADER, "unknown")
    return DeadLetter(source, reason, len(envelope.body), masked(summary)[:_SUMMARY_CHARACTERS])


async def _take_dead(
    session: Session, channel: Channel, limit: int | None = None
) -> AsyncIterator[tuple[int, Envelope]]:
    """Only those that are there at the start, since a replayed one may come straight back."""
    await topology.declare(session, channel)
    count = (await session.call(channel.queue_declare, Queue.DEAD.full_name, passive=True)).message_count

    def on_message(_channel: Channel, method: Any, properties: Any, body: bytes) -> None:
        answer.set_result((method.delivery_tag, read_envelope(properties, body)))

    channel.add_callback(lambda _: answer.set_result(None), [spec.Basic.GetEmpty])
    for _ in range(count if limit is None else min(count, limit)):
        answer = session.expect()
        channel.basic_get(Queue.DEAD.full_name, on_message)
        if (taken := await session.wait(answer, "a dead letter")) is None:
            return
        yield taken
