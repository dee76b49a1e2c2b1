"""The asyncio loop as pika is given it. pika tells its loop which socket to watch, and keeps that from all others."""

import asyncio
import os
import select
import socket
from collections.abc import Callable
from contextlib import suppress
from typing import Any

_READS_PER_TURN = 160
"""Of 100 KB each."""


class SocketLoop:
    """Passes every call on to the running loop, and adds the two things that pika has no setting for."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._readers: dict[int, Callable[[], None]] = {}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loop, name)

    def add_reader(self, fd: int, read: Callable[[], None]) -> None:
        poller = select.poll()
        poller.register(fd, select.POLLIN)

        def drain() -> None:
            # pika reads 100 KB in a turn of the loop, which starves a worker whose turns are long.
            for _ in range(_READS_PER_TURN):
                read()
                if self._readers.get(fd) is not read or not poller.poll(0):
                    return

        self._readers[fd] = read
        self._loop.add_reader(fd, drain)

    def remove_reader(self, fd: int) -> bool:
        self._readers.pop(fd, None)
        return self._loop.remove_reader(fd)

    def hang_up(self) -> None:
        """pika then finds its connection lost, and lets go of it."""
        for fd in self._readers:
            with suppress(OSError), socket.socket(fileno=os.dup(fd)) as duplicate:
                duplicate.shutdown(socket.SHUT_RDWR)
