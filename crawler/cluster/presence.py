"""Which workers there are. Each writes a sign of life to a journal every few seconds."""

import os
import socket
import time
from bisect import bisect_left
from collections.abc import Callable
from contextlib import suppress
from typing import Literal, TypeVar

import msgspec
from msgspec import Struct, field

from crawler.bus.base import Envelope
from crawler.bus.rabbit.session import Session
from crawler.bus.rabbit.stream import Stream
from crawler.bus.rabbit.visit import Sender
from crawler.errors import CrawlerError

SIGN_EVERY_S = 3.0
DEAD_AFTER_S = 11
LISTED_FOR_S = 15 * 60
LATENCY_BOUNDS_S = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0)

SIGNS = Stream("crawler.workers", max_bytes=16 * 2**20, max_age_s=LISTED_FOR_S)

_NEW_STREAM_PAUSES_S = (0.2, 1.0, 3.0)
_NEW_STREAM_REFUSALS = ("Stream not found", "is down or inaccessible", "INTERNAL_ERROR")

T = TypeVar("T")


class Latency(Struct):
    """How many fetches took up to each of `LATENCY_BOUNDS_S`, and last, how many took longer."""

    counts: list[int] = field(default_factory=lambda: [0] * (len(LATENCY_BOUNDS_S) + 1))
    total_s: float = 0.0

    def record(self, took_s: float) -> None:
        self.counts[bisect_left(LATENCY_BOUNDS_S, took_s)] += 1
        self.total_s += took_s


class WorkerInfo(Struct):
    """A sign of life. Every release must be able to read every other's, so new fields need defaults."""

    host: str
    role: str
    version: str
    pid: int
    release: str | None
    started_at: float
    seen_at: float = 0.0
    """Like `started_at`, by the worker's clock."""
    alive: bool = True
    state: Literal["alive", "stopped", "dead"] = "alive"
    """`stopped` if it took its leave, and `dead` if it fell silent."""
    note: str = ""
    """What it is waiting for, if it cannot work."""
    handled: int = 0
    """Requests made, pages parsed or messages scheduled, since it started."""
    rate: float = 0.0
    """The same, a second and lately."""
    memory_bytes: int = 0
    latency: Latency | None = None
    store: str = ""
    """A scheduler's, with no password."""
    store_id: str = ""
    """Empty while it is not connected, as when another store has the broker."""


_decode = msgspec.json.Decoder(WorkerInfo).decode


def this_host() -> str:
    return os.environ.get("CRAWLER_HOST") or socket.gethostname()


def despite_new_streams(visit: Callable[[], T]) -> T:
    """RabbitMQ refuses a stream that another client is still making, or that it has yet to bring back after a start."""
    for pause_s in _NEW_STREAM_PAUSES_S:
        try:
            return visit()
        except CrawlerError as error:
            if not any(refusal in str(error) for refusal in _NEW_STREAM_REFUSALS):
                raise
        time.sleep(pause_s)
    return visit()


async def sign(sender: Sender, worker: WorkerInfo) -> None:
    await SIGNS.append(sender, Envelope(msgspec.json.encode(worker), content_type="application/json"))


async def living_workers(session: Session) -> list[WorkerInfo]:
    return [worker for worker in (await _latest_signs(session, DEAD_AFTER_S)).values() if worker.alive]


async def all_workers(session: Session) -> list[WorkerInfo]:
    workers = await _latest_signs(session, LISTED_FOR_S)
    for worker in workers.values():
        if worker.alive:
            worker.alive, worker.state, worker.rate = False, "dead", 0.0
    workers |= await _latest_signs(session, DEAD_AFTER_S)
    return sorted(workers.values(), key=lambda worker: (worker.host, worker.role, not worker.alive, worker.started_at))


async def _latest_signs(session: Session, last_s: int) -> dict[tuple[str, int, float], WorkerInfo]:
    latest = {}

    def take(envelope: Envelope) -> None:
        with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
            worker = _decode(envelope.body)
            latest[worker.host, worker.pid, worker.started_at] = worker

    sender = await Sender.open(session)
    await SIGNS.declare(sender)
    await SIGNS.read(sender, last_s, take)
    return latest
