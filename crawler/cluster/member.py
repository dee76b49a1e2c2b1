"""A worker as a member of the cluster: it gives signs of life and answers tasks.

It has a connection of its own, so that neither waits behind pages, and no fault here holds up a crawl.
"""

import asyncio
import logging
import os
import time
from collections.abc import Callable
from contextlib import suppress

import psutil

from crawler import __version__
from crawler.bus.base import Envelope
from crawler.bus.codec import BadMessage, Opener, seal
from crawler.bus.rabbit import topology
from crawler.bus.rabbit.address import read_broker_urls
from crawler.bus.rabbit.consumer import hear_broadcasts
from crawler.bus.rabbit.session import Session, SessionEnded, stay_connected
from crawler.bus.rabbit.visit import Sender
from crawler.cluster import presence, tasks
from crawler.cluster.presence import WorkerInfo
from crawler.cluster.programs import Programs
from crawler.cluster.tasks import HostAnswer, Reply, TaskRequest
from crawler.settings import Settings

_MAX_OPEN_TASKS = 16
_LEAVE_TIMEOUT_S = 1.0

_open_request = Opener[TaskRequest](TaskRequest)

log = logging.getLogger(__name__)


class Member:
    """Make it on a running loop. The worker keeps `count`, and the note and latency in `info`, up to date."""

    def __init__(self, role: str, settings: Settings) -> None:
        release = os.environ.get("CRAWLER_RELEASE") or None
        self.info = WorkerInfo(presence.this_host(), role, __version__, os.getpid(), release, time.time())
        self.count: Callable[[], int] = lambda: 0
        self._brokers = read_broker_urls(settings.broker)
        self._programs = Programs(self.info.host, settings)
        self._measured_at = time.monotonic()
        self._sender: Sender | None = None
        self._connected = asyncio.Event()
        self._presence: asyncio.Task[None] | None = None
        self._open_tasks: set[asyncio.Task[None]] = set()
        self._last_problem = ""

    def join(self) -> None:
        """Call it once the worker is known to be able to work: a deploy takes the first sign of life for that."""
        self._presence = self._presence or asyncio.create_task(
            stay_connected(self._brokers, self._serve, self._on_problem)
        )

    async def leave(self, *, in_good_order: bool) -> None:
        for task in self._open_tasks:
            task.cancel()
        self.info.alive, self.info.state = False, "stopped" if in_good_order else "dead"
        with suppress(TimeoutError, SessionEnded):
            async with asyncio.timeout(_LEAVE_TIMEOUT_S):
                await asyncio.gather(*self._open_tasks, return_exceptions=True)
                if self._sender:
                    await presence.sign(self._sender, self._measure())
        if self._presence:
            self._presence.cancel()
            await asyncio.wait([self._presence])

    async def _serve(self, session: Session) -> None:
        sender = await Sender.open(session)
        await topology.declare_exchanges(session, sender.channel)
        await presence.SIGNS.declare(sender)
        await tasks.TASKS.declare(sender)
        await hear_broadcasts(session, sender.channel, [lambda envelope: self._on_broadcast(sender, envelope)])
        self._sender, self._last_problem = sender, ""
        self._connected.set()
        try:
            while session.alive:
                await presence.sign(sender, self._measure())
                await asyncio.wait([session.ended], timeout=presence.SIGN_EVERY_S)
        finally:
            self._sender = None
            self._connected.clear()

    def _on_problem(self, problem: str) -> None:
        if problem != self._last_problem:
            self._last_problem = problem
            log.info("No signs of life reach the %s", problem)

    def _measure(self) -> WorkerInfo:
        info, now, handled = self.info, time.monotonic(), self.count()
        info.rate = round(max(0, handled - info.handled) / max(now - self._measured_at, 1), 1) if info.alive else 0.0
        info.handled, info.seen_at, self._measured_at = handled, time.time(), now
        info.memory_bytes = _memory_bytes(with_children=info.role == "renderer")
        return info

    def _on_broadcast(self, sender: Sender, envelope: Envelope) -> None:
        try:
            request = _open_request(envelope)
        except BadMessage:
            return  # Meant for others.
        if self.info.host not in request.hosts or not self.info.alive:
            return
        if len(self._open_tasks) >= _MAX_OPEN_TASKS:
            log.warning("task %r is left to this host's other workers: %d are open", request.task, _MAX_OPEN_TASKS)
            return
        task = asyncio.create_task(self._answer(sender, request))
        self._open_tasks.add(task)
        task.add_done_callback(self._open_tasks.discard)

    async def _answer(self, sender: Sender, request: TaskRequest) -> None:
        with suppress(SessionEnded):
            if not await tasks.claim(sender, request, self.info.host):
                return
            answer = HostAnswer(self.info.host, "failed", output="the worker was stopped while the command ran")
            try:
                answer = await self._programs.run(request.words)
            finally:
                log.info("task %.40r, %.200r: %s", request.task, " ".join(request.words), answer.state)
                await self._keep(Reply(request.task, answer))

    async def _keep(self, reply: Reply) -> None:
        while True:
            await self._connected.wait()
            with suppress(SessionEnded):
                if self._sender:
                    return await tasks.TASKS.append(self._sender, seal(reply))
            await asyncio.sleep(presence.SIGN_EVERY_S)


def _memory_bytes(*, with_children: bool) -> int:
    """Children count without what they share, since a browser's many processes share most of it."""
    process = psutil.Process()
    total: int = process.memory_info().rss
    for child in process.children(recursive=True) if with_children else ():
        with suppress(psutil.Error):
            memory = child.memory_info()
            total += memory.rss - getattr(memory, "shared", 0)
    return total
