"""The broker's queues."""

import time

from msgspec import Struct

from crawler.bus.base import (
    ADDRESSES,
    Queue,
)
from crawler.bus.rabbit import topology
from crawler.bus.rabbit.session import Session

_LOOK_AGAIN_S = 60.0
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
