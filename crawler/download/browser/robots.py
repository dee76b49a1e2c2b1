"""robots.txt for the requests of rendered pages, which never pass the scheduler. The rules are those of RFC 9309."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from crawler.download.fetcher import Failure, Response
from crawler.messages import REDIRECT_STATUSES, TRANSIENT_STATUSES
from crawler.reasons import Fault
from crawler.web.compression import Corrupt, TooLarge, for_travel, peek
from crawler.web.robots import MAX_ROBOTS_BYTES, MAX_ROBOTS_HOPS, Robots
from crawler.web.urls import redirect_target

_KEEP_S = 600
_MAX_KEPT = 200

Fetch = Callable[[str], Awaitable[Response | Failure]]


class RendererRobots:
    """Fetches each origin's file once for all the pages that want it, and keeps it unless that failed."""

    def __init__(self) -> None:
        self._files: dict[object, tuple[float, asyncio.Task[Robots | Failure]]] = {}

    async def of(self, key: object, origin: str, fetch: Fetch) -> Robots | Failure:
        fresh_until, task = self._files.get(key, (0.0, None))
        failed = task and task.done() and (task.cancelled() or not isinstance(task.result(), Robots))
        if task is None or failed or time.monotonic() > fresh_until:
            if len(self._files) >= _MAX_KEPT:
                del self._files[next(iter(self._files))]
            task = asyncio.create_task(_read(origin + "/robots.txt", fetch))
            self._files[key] = time.monotonic() + _KEEP_S, task
        return await asyncio.shield(task)


async def _read(url: str, fetch: Fetch) -> Robots | Failure:
    for _ in range(MAX_ROBOTS_HOPS + 1):
        if isinstance(answer := await fetch(url), Failure):
            return answer
        if answer.status >= 500 or answer.status in TRANSIENT_STATUSES:
            return Failure(Fault.CONNECT)
        headers = {name.lower(): value for name, value in answer.headers()}
        if 200 <= answer.status < 300:
            try:
                packed = for_travel(answer.body.take(), headers.get("content-encoding", ""), MAX_ROBOTS_BYTES)
                return Robots(peek(*packed, MAX_ROBOTS_BYTES))
            except (Corrupt, TooLarge, OSError):
                return Failure(Fault.BAD_RESPONSE)
        location = headers.get("location", "").encode("latin-1") if answer.status in REDIRECT_STATUSES else b""
        if not (url := (location and redirect_target(url, location)) or ""):
            break
    return Robots(b"")
