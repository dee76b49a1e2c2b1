"""The messages that no worker could use.

Looking at one takes it off its queue for a moment, and a purge passes over those that are taken. So whoever touches
them first takes a lock on the broker, and gives back what they hold before they let go of it.
"""

import asyncio
import hashlib
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import msgspec
from msgspec import Struct, structs
from pika import spec

from crawler.bus.base import (
    ADDRESSES,
    DEATH_QUEUE_HEADER,
    DEATH_REASON_HEADER,
    LEASE_QUEUES,
    URLS_EXCHANGE,
    Envelope,
    Queue,
)
from crawler.bus.codec import BadMessage, is_ours
from crawler.bus.rabbit import topology
from crawler.bus.rabbit.consumer import read_envelope
from crawler.bus.rabbit.session import Session
from crawler.bus.rabbit.visit import Sender, visit
from crawler.errors import CrawlerError, UsageError
from crawler.web.secrets import masked

T = TypeVar("T")
Openers = Mapping[Queue, Callable[[Envelope], object]]
"""How the workers read each queue's messages."""

_LOCK_QUEUE = f"{Queue.DEAD.full_name}.lock"
_LOCK_WAIT_S = 30.0
_RETURN_WAIT_S = 3.0
_POLL_S = 0.02
_SUMMARY_CHARACTERS = 200
_BY_FULL_NAME = {address.full_name: address for address in ADDRESSES}
_BROKERS_CAUSES = {
    "expired": "no worker took it in time",
    "maxlen": "its queue was full",
    "delivery_limit": "it was handed out too often, and never finished",
}


class DeadLetter(Struct):
    """A message that no worker could use."""

    queue: str
    """Where it came from."""
    reason: str
    """The broker's word."""
    size_bytes: int
    summary: str
    """What it is. Never its body, which may hold cookies or a proxy's password."""
    id: str
    """Equal messages share it."""
    cause: str
    """Why it died."""


class _Tagged(Struct):
    type: str


class DeadLetters:
    """The queue of dead letters, while its lock is held."""

    def __init__(self, sender: Sender) -> None:
        self._sender = sender
        self._held = 0
        self._left = 0

    async def describe(self, limit: int, openers: Openers) -> list[DeadLetter]:
        return [describe(envelope, openers) async for _, envelope in self._take(limit)]

    async def replay(self, only: str | None) -> int:
        """All, or the first that has this id."""
        count = 0
        async for tag, envelope in self._take(only=only):
            if source := _BY_FULL_NAME.get(envelope.headers.get(DEATH_QUEUE_HEADER, "")):
                # No one paces an old lease. Handed to the scheduler, it counts as not fetched.
                key = Queue.REPORTS.value if source.queue in LEASE_QUEUES else source.key
                headers = {name: value for name, value in envelope.headers.items() if not re.match("x-.*death", name)}
                await self._sender.publish(URLS_EXCHANGE, key, structs.replace(envelope, headers=headers))
                self._remove(tag)
                count += 1
        return count

    async def drop(self, only: str | None) -> int:
        """All, or the first that has this id."""
        count, sender = 0, self._sender
        if only is None:
            return int((await sender.session.call(sender.channel.queue_purge, Queue.DEAD.full_name)).message_count)
        async for tag, _ in self._take(only=only):
            self._remove(tag)
            count += 1
        return count

    async def give_back(self) -> None:
        if self._held:
            self._sender.channel.basic_nack(0, multiple=True, requeue=True)
        give_up_at = time.monotonic() + _RETURN_WAIT_S
        # The first answer also says that the queue has had the acknowledgements.
        while await self._depth() < self._left and time.monotonic() < give_up_at:
            await asyncio.sleep(_POLL_S)

    def _remove(self, tag: int) -> None:
        self._sender.channel.basic_ack(tag)
        self._held, self._left = self._held - 1, self._left - 1

    async def _depth(self) -> int:
        sender = self._sender
        return int(
            (await sender.session.call(sender.channel.queue_declare, Queue.DEAD.full_name, passive=True)).message_count
        )

    async def _take(self, limit: int | None = None, only: str | None = None) -> AsyncIterator[tuple[int, Envelope]]:
        """Only those that are there at the start, since a replayed one may come straight back."""
        session, channel = self._sender.session, self._sender.channel
        count = self._left = await self._depth()

        def on_message(_channel: object, method: Any, properties: Any, body: bytes) -> None:
            answer.set_result((method.delivery_tag, read_envelope(properties, body)))

        channel.add_callback(lambda _: answer.set_result(None), [spec.Basic.GetEmpty])
        for _ in range(count if limit is None else min(count, limit)):
            answer = session.expect()
            channel.basic_get(Queue.DEAD.full_name, on_message)
            if (taken := await session.wait(answer, "a dead letter")) is None:
                return
            self._held += 1
            if only in (None, _id_of(taken[1])):
                yield taken
                if only:
                    return


def with_dead_letters(brokers: Sequence[str], job: Callable[[DeadLetters], Awaitable[T]], timeout_s: float) -> T:
    """Do the job when no one else is at the dead letters."""

    async def locked(session: Session) -> T:
        sender = await Sender.open(session)
        # An exclusive queue is refused to other connections, and goes with this one.
        await session.call(sender.channel.queue_declare, _LOCK_QUEUE, exclusive=True)
        await topology.declare(session, sender.channel)
        letters = DeadLetters(sender)
        result = await job(letters)
        await letters.give_back()
        return result

    give_up_at = time.monotonic() + _LOCK_WAIT_S
    while True:
        try:
            return visit(brokers, locked, timeout_s)
        except CrawlerError as error:
            if _LOCK_QUEUE not in str(error) or "ACCESS_REFUSED" in str(error):
                raise
            if time.monotonic() > give_up_at:
                raise CrawlerError("someone else is working on the dead letters: try again later") from None
        time.sleep(5 * _POLL_S)


def describe(envelope: Envelope, openers: Openers) -> DeadLetter:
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
    cause = masked(_cause(envelope, source, reason, openers))[:_SUMMARY_CHARACTERS]
    return DeadLetter(
        source, reason, len(envelope.body), masked(summary)[:_SUMMARY_CHARACTERS], _id_of(envelope), cause
    )


def _cause(envelope: Envelope, source: str, reason: str, openers: Openers) -> str:
    """The broker keeps no word of the worker that rejected it, so it is read again as that worker read it."""
    if reason != "rejected":
        return _BROKERS_CAUSES.get(reason, "it was put here by another program")
    address = _BY_FULL_NAME.get(source)
    if address and (opener := openers.get(address.queue)):
        try:
            opener(envelope)
        except (BadMessage, UsageError, msgspec.ValidationError) as error:
            return str(error)
    return "it can be read, so a worker failed on it or was of another release: see the workers' logs"


def _id_of(envelope: Envelope) -> str:
    # The broker's own headers change with each delivery.
    headers = sorted((name, value) for name, value in envelope.headers.items() if not name.startswith("x-"))
    source = envelope.headers.get(DEATH_QUEUE_HEADER)
    return hashlib.sha256(repr((source, headers)).encode() + envelope.body).hexdigest()[:16]
