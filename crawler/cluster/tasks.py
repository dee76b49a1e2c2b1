"""Remote tasks: a request on the fanout exchange, and its record, claims and replies in a journal.

Every worker of a host that was asked writes a claim, and the one whose claim stands first in the journal runs the task.
"""

import secrets
import time
from contextlib import suppress
from typing import Literal

from msgspec import Struct

from crawler.bus.base import CONTROL_EXCHANGE, Envelope
from crawler.bus.codec import BadMessage, Opener, seal
from crawler.bus.rabbit import topology
from crawler.bus.rabbit.session import Session
from crawler.bus.rabbit.stream import Stream
from crawler.bus.rabbit.visit import Sender
from crawler.errors import CrawlerError
from crawler.messages import Message

TASKS = Stream("crawler.tasks", max_bytes=64 * 2**20, max_age_s=7 * 86400)
_CLAIMABLE_FOR_S = 10 * 60


class TaskRequest(Message):
    """A command that some hosts are asked to run."""

    task: str
    words: list[str]
    hosts: list[str]
    asked_at: float


class Claim(Message):
    """A worker's bid to run a task for its host."""

    task: str
    host: str
    token: str


class HostAnswer(Struct):
    """What became of a task on one host."""

    host: str
    state: Literal["no answer", "running", "done", "timed out", "refused", "failed"] = "no answer"
    exit_status: int | None = None
    """Negative for a signal."""
    output: str = ""
    """Standard output and standard error together; or why the command did not run."""
    truncated: bool = False


class Reply(Message):
    """A host's answer, as it travels."""

    task: str
    answer: HostAnswer


class TaskStatus(Struct):
    """A task, and each host's answer so far."""

    task: str
    command: list[str]
    asked_at: float
    hosts: list[HostAnswer]


Entry = TaskRequest | Claim | Reply
_open_entry = Opener[Entry](Entry)


async def ask(session: Session, words: list[str], hosts: list[str]) -> str:
    request = TaskRequest(secrets.token_hex(6), words, hosts, time.time())
    sender = await Sender.open(session)
    await topology.declare_exchanges(session, sender.channel)
    await TASKS.declare(sender)
    await TASKS.append(sender, seal(request))
    await sender.publish(CONTROL_EXCHANGE, "", seal(request))
    return request.task


async def claim(sender: Sender, request: TaskRequest, host: str) -> bool:
    """Whether the caller is the one to run the task on its host."""
    ours = Claim(request.task, host, secrets.token_hex(8))
    await TASKS.append(sender, seal(ours))
    entries = await _entries(sender, request.task, _CLAIMABLE_FOR_S)
    claims = [entry for entry in entries if isinstance(entry, Claim) and entry.host == host]
    # With the request in sight, every claim on it is too.
    return request in entries and claims[:1] == [ours]


async def check(session: Session, task: str) -> TaskStatus:
    sender = await Sender.open(session)
    await TASKS.declare(sender)
    entries = await _entries(sender, task, TASKS.max_age_s)
    if not entries or not isinstance(request := entries[0], TaskRequest):
        raise CrawlerError(f"the broker knows no task {task!r}; it keeps the latest, for a week at most")
    answers = {entry.host: HostAnswer(entry.host, "running") for entry in entries if isinstance(entry, Claim)}
    answers |= {entry.answer.host: entry.answer for entry in entries if isinstance(entry, Reply)}
    hosts = [answers.get(host, HostAnswer(host)) for host in request.hosts]
    return TaskStatus(task, request.words, request.asked_at, hosts)


async def _entries(sender: Sender, task: str, last_s: int) -> list[Entry]:
    entries = []

    def take(envelope: Envelope) -> None:
        with suppress(BadMessage):
            if (entry := _open_entry(envelope)).task == task:
                entries.append(entry)

    await TASKS.read(sender, last_s, take)
    return entries
