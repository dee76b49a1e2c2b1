"""Sharing slow work on each row among forks of this process."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from itertools import islice
from typing import TypeVar

from crawler.errors import CrawlerError

_JOBS_BEFORE_FORKING = 8
_AHEAD_PER_PROCESS = 8

Label = TypeVar("Label")
Job = TypeVar("Job")
Done = TypeVar("Done")


def in_order(
    work: Callable[[Job], Done], jobs: Iterator[tuple[Label, Job | None]], processes: int
) -> Iterator[tuple[Label, Done | None]]:
    """A label with no job keeps its place. A caller with threads must leave `processes` at 1."""
    # The first jobs load the libraries, which forked processes then have too.
    done_here = 0
    for label, job in jobs:
        yield label, None if job is None else work(job)
        done_here += job is not None
        if processes > 1 and done_here == _JOBS_BEFORE_FORKING:
            break
    else:
        return
    waiting: deque[tuple[Label, Future[Done] | None]] = deque()
    with ProcessPoolExecutor(processes, multiprocessing.get_context("fork"), _follow_parent) as pool:
        try:
            while True:
                for label, job in islice(jobs, processes * _AHEAD_PER_PROCESS - len(waiting)):
                    waiting.append((label, None if job is None else pool.submit(work, job)))
                if not waiting:
                    return
                label, future = waiting.popleft()
                yield label, future.result() if future else None
        except BrokenProcessPool:
            raise CrawlerError("a process that finds main text died: was memory short?") from None


def _follow_parent() -> None:
    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()
