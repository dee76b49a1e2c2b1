"""Runs libcurl's multi interface on the asyncio loop.

pycurl's own `AsyncCurlMulti` registers a socket with the loop and makes a future for each request, and took 70 µs of
CPU time a request against 41 µs here. It also closes the connections that `raw` needs kept.
"""

import asyncio
import math
import select
import selectors
import time
from collections.abc import Callable
from contextlib import suppress

import pycurl


class _Epoll:
    """libcurl watches and drops a socket for every request, which costs least on a bare epoll object."""

    def __init__(self) -> None:
        self._epoll = select.epoll()
        self._watched: set[int] = set()
        self._masks = {
            pycurl.POLL_IN: select.EPOLLIN,
            pycurl.POLL_OUT: select.EPOLLOUT,
            pycurl.POLL_INOUT: select.EPOLLIN | select.EPOLLOUT,
        }
        self.fileno = self._epoll.fileno
        self.close = self._epoll.close

    def watch(self, what: int, fd: int, _multi: object, _data: object) -> None:
        if fd not in self._watched:
            if what in self._masks:
                self._epoll.register(fd, self._masks[what])
                self._watched.add(fd)
        elif what in self._masks:
            self._epoll.modify(fd, self._masks[what])
        else:
            self._watched.remove(fd)
            try:  # noqa: SIM105 - `suppress` costs more than the call
                self._epoll.unregister(fd)
            except OSError:
                pass  # It was closed, which unregisters it.

    def ready(self) -> list[tuple[int, int]]:
        return self._epoll.poll(0, 64)


class _Selector:
    """The same where there is no epoll."""

    def __init__(self) -> None:
        self._selector = selectors.DefaultSelector()
        self.fileno: Callable[[], int] = self._selector.fileno
        self.close = self._selector.close

    def watch(self, what: int, fd: int, _multi: object, _data: object) -> None:
        with suppress(KeyError):
            self._selector.unregister(fd)
        reading = selectors.EVENT_READ if what in (pycurl.POLL_IN, pycurl.POLL_INOUT) else 0
        writing = selectors.EVENT_WRITE if what in (pycurl.POLL_OUT, pycurl.POLL_INOUT) else 0
        if reading or writing:
            self._selector.register(fd, reading | writing)

    def ready(self) -> list[tuple[int, int]]:
        return [(key.fd, events) for key, events in self._selector.select(0)]


Poller = _Epoll if hasattr(select, "epoll") else _Selector


class CurlMulti:
    """The loop watches one descriptor, behind which stand all of libcurl's sockets.

    libcurl may not be called from its own callbacks. They and `on_finished` queue the caller's callbacks in
    `deferred`, which is run once all of libcurl's news has been read.
    """

    def __init__(self, max_connections: int) -> None:
        self.deferred: list[Callable[[], None]] = []
        self.loop = asyncio.get_running_loop()
        self._on_finished: dict[pycurl.Curl, Callable[[int, str], None]] = {}
        self._poller = Poller()
        self._multi = pycurl.CurlMulti()
        self._multi.setopt(pycurl.M_MAXCONNECTS, max_connections)
        self._multi.setopt(pycurl.M_SOCKETFUNCTION, self._poller.watch)
        self._multi.setopt(pycurl.M_TIMERFUNCTION, self._set_timeout)
        self._due_at = math.inf
        self._timer: asyncio.Handle | None = None
        self._timer_at = math.inf
        self._running = False
        self._closed = False
        self.loop.add_reader(self._poller.fileno(), self._run)

    def add(self, handle: pycurl.Curl, on_finished: Callable[[int, str], None]) -> None:
        """`on_finished` gets libcurl's error code and message."""
        self._on_finished[handle] = on_finished
        self._multi.add_handle(handle)

    def remove(self, handle: pycurl.Curl) -> None:
        self._multi.remove_handle(handle)
        del self._on_finished[handle]

    def close(self) -> None:
        self._closed = True
        self.loop.remove_reader(self._poller.fileno())
        self._multi.close()
        self._poller.close()
        if self._timer:
            self._timer.cancel()

    def _set_timeout(self, timeout_ms: int) -> None:
        self._due_at = math.inf if timeout_ms < 0 else time.monotonic() + timeout_ms / 1000
        if not self._running and self._due_at < self._timer_at:
            self._arm()

    def _arm(self) -> None:
        """The loop's timer is only ever moved earlier: waking for nothing is cheaper than moving it every time."""
        if self._timer:
            self._timer.cancel()
        self._timer_at = self._due_at
        wait_s = self._due_at - time.monotonic()
        self._timer = self.loop.call_later(wait_s, self._wake) if wait_s > 0 else self.loop.call_soon(self._wake)

    def _wake(self) -> None:
        self._timer, self._timer_at = None, math.inf
        self._run()

    def _run(self) -> None:
        self._running = True
        try:
            for fd, _ in self._poller.ready():
                self._multi.socket_action(fd, 0)
            self._deliver()
            # This also sends the requests that the callbacks have just started.
            if not self._closed and self._due_at <= time.monotonic():
                self._due_at = math.inf
                self._multi.socket_action(pycurl.SOCKET_TIMEOUT, 0)
                self._deliver()
        finally:
            self._running = False
            if not self._closed and self._due_at < self._timer_at:
                self._arm()

    def _deliver(self) -> None:
        _, succeeded, failed = self._multi.info_read()
        for handle in succeeded:
            self._on_finished[handle](0, "")
        for handle, code, message in failed:
            self._on_finished[handle](code, message)
        while self.deferred:
            calls, self.deferred = self.deferred, []
            for call in calls:
                call()
