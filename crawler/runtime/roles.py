"""The workers that need no store, made the same way on either bus."""

import asyncio
import gc
import os
import platform
import sys
from collections.abc import Callable
from typing import Any, Literal, Protocol

from crawler.bus.base import Bus, Queue
from crawler.settings import Settings

Role = Literal["downloader", "parser", "renderer"]

_PARSER_NICENESS = 5
"""Parsing can wait, while a request that is late is time lost from its host's pace."""
_MALLOC_SETTINGS = {-1: 16 * 2**20, -3: 4 * 2**20}
"""M_TRIM_THRESHOLD and M_MMAP_THRESHOLD."""


class Worker(Protocol):
    """A downloader, a renderer or a parser."""

    handled: int

    async def run(self, stop: "asyncio.Future[Any]") -> None: ...


def make_worker(
    role: Role,
    bus: Bus,
    settings: Settings,
    record_latency: Callable[[float], None] | None = None,
    *,
    embedded: bool = False,
) -> Worker:
    if settings.code_folder and (settings.plugins or any(rule.session for rule in settings.site)):
        sys.path.insert(0, settings.code_folder)
    worker: Worker
    if role == "parser":
        from crawler.parse.worker import Parser

        worker = Parser(bus, settings, embedded=embedded)
        os.nice(_PARSER_NICENESS)
    else:
        worker = _make_downloader(role, bus, settings, record_latency)
    tune_memory()
    return worker


def _make_downloader(
    role: Role, bus: Bus, settings: Settings, record_latency: Callable[[float], None] | None
) -> Worker:
    from crawler.download.profiles import SiteProfiles
    from crawler.download.worker import Downloader
    from crawler.download.wrapping import ProfileSource, TimedFetcher, WrappedProfiles

    def timed(sites: ProfileSource) -> ProfileSource:
        return (
            WrappedProfiles(sites, lambda fetcher: TimedFetcher(fetcher, record_latency)) if record_latency else sites
        )

    sites = SiteProfiles(settings)
    if role == "downloader":
        return Downloader(bus, settings, Queue.LEASES, timed(sites))
    from crawler.download.browser.chromium import Chromium, find_chromium

    # Before the import that needs Playwright, so that its absence is explained.
    chromium = Chromium(find_chromium(settings))
    from crawler.download.browser.fetcher import BrowserFetcher, Renderer

    browser = BrowserFetcher(chromium, sites)
    return Renderer(bus, settings, timed(WrappedProfiles(sites, lambda _: browser)), browser)


def tune_memory() -> None:
    """Call it once a worker is made. It makes almost no cycles, and frees large blocks that it soon needs again."""
    gc.freeze()
    gc.set_threshold(20_000, 10, 20)
    if platform.libc_ver()[0] == "glibc":
        import ctypes

        for parameter, value in _MALLOC_SETTINGS.items():
            ctypes.CDLL(None).mallopt(parameter, value)
