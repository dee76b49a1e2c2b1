"""A thread pool for calls that cannot be interrupted."""

import threading
from collections.abc import Callable
from queue import SimpleQueue


class DaemonPool:
    """Unlike `ThreadPoolExecutor`, it lets the process exit while a look-up or a user's plug-in hangs."""

    def __init__(self, max_threads: int, name: str) -> None:
        self._max_threads = max_threads
        self._name = name
        self._jobs: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._lock = threading.Lock()
        self._threads = 0
        self._unfinished = 0

    def submit(self, job: Callable[[], None]) -> None:
        """The job must not raise."""
        with self._lock:
            self._unfinished += 1
            if self._threads < min(self._unfinished, self._max_threads):
                threading.Thread(target=self._work, name=self._name, daemon=True).start()
                self._threads += 1
        self._jobs.put(job)

    def close(self) -> None:
        for _ in range(self._threads):
            self._jobs.put(None)

    def _work(self) -> None:
        while job := self._jobs.get():
            job()
            del job  # An idle thread must not keep a body alive.
            with self._lock:
                self._unfinished -= 1
