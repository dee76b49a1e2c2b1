"""Work on the broker that waits for each answer, and fails where the bus would wait."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeVar

from pika import spec
from pika.channel import Channel

from crawler.bus.base import Envelope
from crawler.bus.rabbit.address import read_broker_urls
from crawler.bus.rabbit.publisher import properties_of
from crawler.bus.rabbit.session import Session, SessionEnded
from crawler.errors import CrawlerError

_CONNECT_TIMEOUT_S = 3.0

T = TypeVar("T")


def visit(urls: Sequence[str], job: Callable[[Session], Awaitable[T]], timeout_s: float = 15.0) -> T:
    """Do the job on the first broker that answers. Call it from any thread that runs no event loop."""
    return asyncio.run(_visit(urls, job, timeout_s))


async def _visit(urls: Sequence[str], job: Callable[[Session], Awaitable[T]], timeout_s: float) -> T:
    session = await _connect(urls)
    session.connection.add_on_connection_blocked_callback(
        lambda _, frame: session.end(f"it takes no messages, being {frame.method.reason!s}")
    )
    timer = asyncio.get_running_loop().call_later(timeout_s, session.end, f"no answer within {timeout_s:g} s")
    try:
        return await job(session)
    except SessionEnded:
        raise CrawlerError(f"the broker at {session.place} failed: {session.ended.result()}") from None
    finally:
        timer.cancel()
        await session.close()


async def _connect(urls: Sequence[str]) -> Session:
    problems = []
    for parameters in read_broker_urls(urls):
        session = Session(parameters)
        try:
            await asyncio.wait_for(session.opened(), _CONNECT_TIMEOUT_S)
            return session
        except (SessionEnded, TimeoutError):
            session.end(f"no answer within {_CONNECT_TIMEOUT_S:g} s")
        problems.append(f"{session.place}: {session.ended.result()}")
        await session.close()
    raise CrawlerError(f"cannot reach the broker at {'; '.join(problems)}. Name it with --broker or CRAWLER_BROKER")


class Sender:
    """A channel on which each publish waits for its confirm."""

    def __init__(self, session: Session, channel: Channel) -> None:
        self.session = session
        self.channel = channel
        self._turn = asyncio.Lock()
        self._answer: asyncio.Future[Any] = asyncio.get_running_loop().create_future()

    @classmethod
    async def open(cls, session: Session) -> "Sender":
        sender = cls(session, await session.channel())
        await session.call(sender.channel.confirm_delivery, lambda frame: sender._answer.set_result(frame.method))
        sender.channel.add_on_return_callback(lambda *_: session.end("a message had no queue, as when one is deleted"))
        return sender

    async def publish(self, exchange: str, key: str, envelope: Envelope) -> None:
        """A message with a key must reach a queue. One that the broker refuses ends the session."""
        # Shielded, so that a cancelled caller's confirm is never taken for the next caller's.
        await asyncio.shield(self._publish(exchange, key, envelope))

    async def _publish(self, exchange: str, key: str, envelope: Envelope) -> None:
        async with self._turn:
            self._answer = self.session.expect()
            self.channel.basic_publish(exchange, key, envelope.body, properties_of(envelope), mandatory=bool(key))
            if isinstance(await self.session.wait(self._answer, "a message"), spec.Basic.Nack):
                self.session.end(f"it refused a message for {key or exchange}, as when a queue is full")
                raise SessionEnded
