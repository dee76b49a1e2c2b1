"""One connection to RabbitMQ, and the loop that replaces it.

There is one way to recover. Whatever goes wrong (a lost socket, a closed channel, a deleted queue) ends the session,
and the next one declares everything again.
"""

import asyncio
import itertools
import logging
import random
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Any, cast

from pika import URLParameters, exceptions
from pika.adapters.asyncio_connection import AsyncioConnection
from pika.adapters.utils.connection_workflow import AMQPConnectionWorkflowFailed, AMQPConnectorPhaseErrorBase
from pika.channel import Channel

from crawler.bus.rabbit.socket_loop import SocketLoop

log = logging.getLogger(__name__)

CLAIM_QUEUE = "crawler.store"

_ANSWER_TIMEOUT_S = 30.0
_CLOSE_TIMEOUT_S = 1.0
_FIRST_PAUSE_S = 0.1
_LONGEST_PAUSE_S = 4.0
_SOUND_SESSION_S = 2.0


class SessionEnded(Exception):
    """The session that a call needs has ended. Its `ended` has the cause."""


class Session:
    """One connection, with pika's callbacks as calls to await. It ends once, and is never reopened."""

    def __init__(self, parameters: URLParameters) -> None:
        _quieten_pika()
        self._loop = asyncio.get_running_loop()
        self.place = f"{parameters.host}:{parameters.port}"
        self.ended: asyncio.Future[str] = self._loop.create_future()
        """Resolves to the cause."""
        self._opened: asyncio.Future[Any] = self._loop.create_future()
        self._closed: asyncio.Future[None] = self._loop.create_future()
        self._sockets = SocketLoop()
        self.connection = AsyncioConnection(
            parameters,
            self._opened.set_result,
            self._on_closed,
            self._on_closed,
            custom_ioloop=cast(Any, self._sockets),
        )

    @property
    def alive(self) -> bool:
        return not self.ended.done()

    def end(self, cause: str) -> None:
        if self.alive:
            self.ended.set_result(cause)

    async def opened(self) -> None:
        await self.wait(self._opened, "the login")

    async def call(self, method: Callable[..., object], *args: Any, **options: Any) -> Any:
        """Call one of pika's channel methods, and return the broker's answer."""
        answer = self.expect()
        method(*args, **options, callback=answer.set_result)
        request = " ".join([method.__name__, *(arg for arg in args[:1] if isinstance(arg, str))])
        return (await self.wait(answer, request)).method

    async def channel(self) -> Channel:
        answer = self.expect()
        channel = self.connection.channel(on_open_callback=answer.set_result)
        channel.add_on_close_callback(self._on_channel_closed)
        channel.add_on_cancel_callback(lambda _: self.end("it cancelled a consumer, as when a queue is deleted"))
        await self.wait(answer, "a new channel")
        return channel

    async def has_queue(self, name: str) -> bool:
        """The broker says no by closing the channel, and by writing an error to its log."""
        opened, answer = self.expect(), self.expect()
        channel = self.connection.channel(on_open_callback=opened.set_result)
        channel.add_on_close_callback(lambda *_: None if answer.done() else answer.set_result(False))
        await self.wait(opened, "a new channel")
        channel.queue_declare(name, passive=True, callback=lambda _: answer.set_result(True))
        return bool(await self.wait(answer, f"a look for {name}"))

    async def close(self) -> None:
        self.end("closed")
        # pika raises if it is closing or closed already, which the broker or another caller may have seen to.
        with suppress(exceptions.ConnectionWrongStateError):
            self.connection.close()
        try:
            await asyncio.wait([self._closed], timeout=_CLOSE_TIMEOUT_S)
        finally:
            self._sockets.hang_up()  # A broker in an alarm, or behind a dead link, never answers.

    def expect(self) -> asyncio.Future[Any]:
        if not self.alive:
            raise SessionEnded
        return self._loop.create_future()

    async def wait(self, answer: asyncio.Future[Any], request: str) -> Any:
        await asyncio.wait([answer, self.ended], timeout=_ANSWER_TIMEOUT_S, return_when=asyncio.FIRST_COMPLETED)
        if not answer.done():
            self.end(f"no answer to {request} within {_ANSWER_TIMEOUT_S:.0f} s")
        if not self.alive:
            raise SessionEnded
        return answer.result()

    def _on_channel_closed(self, _: Channel, error: BaseException) -> None:
        if not isinstance(error, exceptions.ChannelClosedByClient):
            self.end(_explain(error))

    def _on_closed(self, _: object, error: BaseException) -> None:
        self.end(_explain(error))
        if not self._closed.done():
            self._closed.set_result(None)


async def stay_connected(
    brokers: Sequence[URLParameters], serve: Callable[[Session], Awaitable[None]], failed: Callable[[str], None]
) -> None:
    """Run `serve` on one session after another, going round the brokers, until cancelled."""
    loop = asyncio.get_running_loop()
    pause_s = _FIRST_PAUSE_S
    for parameters in itertools.cycle(brokers):
        session = Session(parameters)
        try:
            await session.opened()
            opened_at = loop.time()
            await serve(session)
            if loop.time() - opened_at > _SOUND_SESSION_S:
                pause_s = _FIRST_PAUSE_S
        except SessionEnded:
            pass
        except Exception as error:
            log.debug("The connection to the broker failed", exc_info=True)
            session.end(_explain(error))
        finally:
            if not session.alive:
                failed(f"broker at {session.place}: {session.ended.result()}")
            await session.close()
        await asyncio.sleep(pause_s * random.uniform(0.5, 1) / len(brokers))
        pause_s = min(pause_s * 2, _LONGEST_PAUSE_S)


def _explain(error: BaseException) -> str:
    """The cause under pika's layers of wrapping."""
    if isinstance(error, AMQPConnectionWorkflowFailed):
        return _explain(error.exceptions[-1])
    if isinstance(error, AMQPConnectorPhaseErrorBase):
        return _explain(error.exception)
    if inner := error.__cause__ or next((arg for arg in error.args if isinstance(arg, BaseException)), None):
        return _explain(inner)
    if isinstance(error, exceptions.ChannelClosedByBroker) and "inequivalent arg" in error.reply_text:
        if f"'{CLAIM_QUEUE}'" in error.reply_text:
            return "a scheduler of another store uses it. Stop that one, share its store, or use another vhost"
        return f"a queue or exchange exists with other settings; delete it or use another vhost ({error.reply_text})"
    if isinstance(error, exceptions.ChannelClosed | exceptions.ConnectionClosed):
        return error.reply_text
    if isinstance(error, ConnectionRefusedError):
        return "connection refused"
    if isinstance(error, exceptions.StreamLostError | ConnectionError):
        return "connection lost"
    return str(error) or type(error).__name__


def _quieten_pika() -> None:
    """It logs several tracebacks for each failed attempt. A level that the user has set stands."""
    logger = logging.getLogger("pika")
    if logger.level == logging.NOTSET:
        logger.setLevel(logging.CRITICAL)
