"""Reads that may take long, such as the articles of a large crawl, for a client that would rather ask again than wait.

They run in processes of their own, so that they slow no other request and can be stopped when no one asks any more.
"""

import os
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Hashable
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from typing import Any

import msgspec

from crawler.errors import CrawlerError
from crawler.operations.rpc.calls import Operation
from crawler.settings import Settings
from crawler.store import open_store
from crawler.store.queries import forgotten
from crawler.store.queries.crawls import get_crawl

_WAIT_S = 0.15
_ABANDONED_S = 5.0
_KEPT_S = 900.0
_KEPT_ANSWERS = 16
_PROCESSES = 3


class _Reader:
    """A process that carries out one operation after another, and ends with its connection."""

    def __init__(self) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            command = [sys.executable, "-P", "-m", "crawler.admin.reader"]
            env = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
            self._process = subprocess.Popen(command, stdin=theirs.fileno(), stdout=subprocess.DEVNULL, env=env)
        self.connection = Connection(ours.detach())

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self.connection.close()


@dataclass
class _Read:
    """One question, and its answer once it is done."""

    keep_s: float
    """For how long its answer is good, once no one asks for it."""
    asked_at: float = field(default_factory=time.monotonic)
    done: threading.Event = field(default_factory=threading.Event)
    answer: bytes | CrawlerError | None = None


class SlowReads:
    """The reads under way, and the last answers about finished crawls."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._lock = threading.Lock()
        self._reads: dict[Hashable, _Read] = {}
        self._idle: list[_Reader] = []
        self._places = threading.Semaphore(_PROCESSES)
        self._closing = False

    def answer(self, operation: Operation, arguments: dict[str, Any]) -> bytes | None:
        """As JSON. None means: ask again."""
        with open_store(self._settings, create=True) as db:
            crawl = get_crawl(db, arguments["name"])
            # A finished crawl's tables change only with its record, or when something is forgotten.
            key = operation, msgspec.json.encode([arguments, crawl, forgotten.progress(db)])
        with self._lock:
            self._drop_old()
            if (read := self._reads.get(key)) is None:
                read = self._reads[key] = _Read(_KEPT_S if crawl.finished_at else _ABANDONED_S)
                threading.Thread(target=self._work, args=(key, read, operation, arguments), daemon=True).start()
            read.asked_at = time.monotonic()
        if not read.done.wait(_WAIT_S):
            return None
        if crawl.finished_at is None or not isinstance(read.answer, bytes):
            self._drop(key)
        if isinstance(read.answer, CrawlerError):
            raise read.answer
        return read.answer

    def close(self) -> None:
        with self._lock:
            self._closing, reads = True, list(self._reads.values())
        for read in reads:
            read.done.wait(_ABANDONED_S)
        while self._idle:
            self._idle.pop().close()

    def _drop(self, key: Hashable) -> None:
        with self._lock:
            self._reads.pop(key, None)

    def _drop_old(self) -> None:
        done = [(key, read) for key, read in self._reads.items() if read.done.is_set()]
        for place, (key, read) in enumerate(sorted(done, key=lambda each: -each[1].asked_at)):
            if place >= _KEPT_ANSWERS or time.monotonic() - read.asked_at > read.keep_s:
                del self._reads[key]

    def _is_wanted(self, read: _Read) -> bool:
        return not self._closing and time.monotonic() - read.asked_at < _ABANDONED_S

    def _work(self, key: Hashable, read: _Read, operation: Operation, arguments: dict[str, Any]) -> None:
        try:
            with self._places:
                read.answer = self._ask(read, operation, arguments) if self._is_wanted(read) else None
        except (EOFError, OSError):
            read.answer = CrawlerError("the process that read the table ended unexpectedly: see the admin's log")
        if read.answer is None:
            self._drop(key)
        read.done.set()

    def _ask(self, read: _Read, operation: Operation, arguments: dict[str, Any]) -> bytes | CrawlerError | None:
        with self._lock:
            reader = self._idle.pop() if self._idle else _Reader()
        answer: bytes | CrawlerError | None = None
        try:
            reader.connection.send((self._settings, operation, arguments))
            while answer is None and self._is_wanted(read):
                if reader.connection.poll(_WAIT_S):
                    answer = reader.connection.recv()
        finally:
            if answer is None:
                reader.close()
            else:
                self._idle.append(reader)
        return answer
