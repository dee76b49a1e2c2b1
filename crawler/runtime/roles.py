"""The two workers that need no store, made the same way on either bus."""

import asyncio
import gc
import sys
from typing import Any, Literal, Protocol

from crawler.bus.base import Bus
from crawler.settings import Settings

Role = Literal["downloader", "parser"]


class Worker(Protocol):
    handled: int

    async def run(self, stop: "asyncio.Future[Any]") -> None: ...


def make_worker(role: Role, bus: Bus, settings: Settings) -> Worker:
    if settings.code_folder and (settings.plugins or any(rule.session for rule in settings.site)):
        sys.path.insert(0, settings.code_folder)
    worker: Worker
    if role == "downloader":
        from crawler.download.worker import Downloader

        worker = Downloader(bus, settings)
    else:
        from crawler.parse.worker import Parser

        worker = Parser(bus, settings)
    calm_the_collector()
    return worker


def calm_the_collector() -> None:
    """Workers make many small objects and almost no cycles."""
    gc.freeze()
    gc.set_threshold(20_000, 10, 20)
