"""Host names to addresses, never on the caller's thread."""

import socket
import threading
import time
from collections import OrderedDict
from concurrent.futures import Future

from crawler.download.threads import DaemonPool

KEEP_S = 60
_MAX_THREADS = 256


class Resolver:
    """Asks the system, once for all who want the same name, and keeps answers but not failures."""

    def __init__(self) -> None:
        self._answers: OrderedDict[str, tuple[float, tuple[str, ...]]] = OrderedDict()
        self._asked: dict[str, Future[tuple[str, ...]]] = {}
        self._lock = threading.Lock()
        self._threads = DaemonPool(_MAX_THREADS, "resolver")

    def known(self, host: str) -> tuple[str, ...]:
        """A fresh answer, or nothing."""
        expires_at, addresses = self._answers.get(host, (0, ()))
        return addresses if time.monotonic() < expires_at else ()

    def look_up(self, host: str) -> Future[tuple[str, ...]]:
        """The future gives at least one address, or raises `OSError`."""
        with self._lock:
            future = self._asked.get(host)
            if future is None:
                future = self._asked[host] = Future()
                self._threads.submit(lambda: self._ask(host))
            return future

    def close(self) -> None:
        self._threads.close()

    def _ask(self, host: str) -> None:
        try:
            # As bytes, the name is spared Python's IDNA codec, which refuses names that browsers accept.
            found = socket.getaddrinfo(host.encode(), None, type=socket.SOCK_STREAM)
        except OSError as error:
            with self._lock:
                future = self._asked.pop(host)
            future.set_exception(error)
            return
        addresses = tuple(dict.fromkeys(str(entry[4][0]) for entry in found))
        now = time.monotonic()
        with self._lock:
            while self._answers and next(iter(self._answers.values()))[0] <= now:
                self._answers.popitem(last=False)
            self._answers[host] = (now + KEEP_S, addresses)
            self._answers.move_to_end(host)
            future = self._asked.pop(host)
        future.set_result(addresses)
