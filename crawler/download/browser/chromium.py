"""Chromium's processes: found, started with no network of their own, and replaced when worn, hung or dead."""

import asyncio
import logging
import os
import shutil
import signal
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib.util import find_spec
from typing import TYPE_CHECKING

from crawler.errors import CrawlerError, UsageError
from crawler.settings import Settings

if TYPE_CHECKING:
    from playwright.async_api import Browser, BrowserContext, CDPSession, Playwright

PAGES_PER_BROWSER = 200

# The headless shell comes first: it opens no window for a page, and so takes a third of the time.
_PROGRAMS = ("chromium-headless-shell", "chrome-headless-shell", "chromium", "chromium-browser", "google-chrome")
_START_TIMEOUT_S = 60.0
_OPEN_TIMEOUT_S = 20.0
_CLOSE_TIMEOUT_S = 5.0
_FLAGS = (
    # Whatever we do not answer ourselves goes to a proxy whose name, like every name and address, does not resolve.
    "--proxy-server=http://nowhere.invalid:1",
    "--proxy-bypass-list=<-loopback>",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--disable-quic",
    # The headless shell reads the first, and the full browser the second.
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-gpu",
    "--no-first-run",
    "--js-flags=--max-old-space-size=512",
)

log = logging.getLogger(__name__)


def find_chromium(settings: Settings) -> str:
    """The browser's program. It raises if anything that rendering needs is missing."""
    if find_spec("playwright") is None:
        raise UsageError('rendering needs Playwright: pip install ".[render]"')
    names = [os.path.expanduser(settings.browser)] if settings.browser else _PROGRAMS
    if program := next(filter(None, map(shutil.which, names)), None):
        return program
    if settings.browser:
        raise UsageError(f"the browser {settings.browser!r} is not a program that can be run")
    raise UsageError("rendering needs Chromium: install it, or name its program in `browser` or CRAWLER_BROWSER")


class _Instance:
    """One browser and the Playwright driver that started it, which grows with use too."""

    browser: "Browser"

    def __init__(self) -> None:
        self.pages_opened = 0
        self.pages_open = 0
        self.is_sound = True
        self._driver: Playwright | None = None
        self._process_group: int | None = None

    @property
    def is_fit(self) -> bool:
        return self.is_sound and self.pages_opened < PAGES_PER_BROWSER and self.browser.is_connected()

    async def start(self, program: str) -> None:
        from playwright.async_api import async_playwright

        self._driver = await async_playwright().start()
        self.browser = await self._driver.chromium.launch(
            executable_path=program,
            args=_FLAGS,
            # Chromium has no sandbox for root.
            chromium_sandbox=os.geteuid() != 0,
            handle_sigint=False,
            handle_sigterm=False,
            env={name: value for name, value in os.environ.items() if not name.startswith("CRAWLER_")},
        )
        processes = await (await self.browser.new_browser_cdp_session()).send("SystemInfo.getProcessInfo")
        pid = next(process["id"] for process in processes["processInfo"] if process["type"] == "browser")
        # Playwright gives the browser a group of its own.
        if (group := os.getpgid(pid)) != os.getpgrp():
            self._process_group = group

    async def end(self) -> None:
        """A browser that is killed leaves a temporary folder behind, so a sound one is asked first."""
        if self._process_group:
            with suppress(Exception):
                await asyncio.wait_for(self.browser.close(), _CLOSE_TIMEOUT_S if self.is_sound else 0)
            if self.browser.is_connected():
                with suppress(ProcessLookupError):
                    os.killpg(self._process_group, signal.SIGKILL)
        if self._driver:
            with suppress(Exception):
                await asyncio.wait_for(self._driver.stop(), _CLOSE_TIMEOUT_S)


class Chromium:
    """Gives out tabs, in a browser that it starts and replaces as needed."""

    def __init__(self, program: str) -> None:
        self._program = program
        self._current: _Instance | None = None
        self._starting = asyncio.Lock()
        self._endings: set[asyncio.Task[None]] = set()

    async def start(self) -> None:
        await self._fit_instance()

    async def close(self) -> None:
        self._retire()
        await asyncio.gather(*self._endings)

    @asynccontextmanager
    async def tab(self, user_agent: str) -> AsyncIterator[tuple["CDPSession", "asyncio.Future[None]"]]:
        """An empty page that shares no cookie or storage with any other, and a future that is done if it dies."""
        instance = await self._fit_instance()
        instance.pages_opened += 1
        instance.pages_open += 1
        context: BrowserContext | None = None
        died: asyncio.Future[None] = asyncio.get_running_loop().create_future()

        def on_death(_: object) -> None:
            if not died.done():
                died.set_result(None)

        try:
            async with asyncio.timeout(_OPEN_TIMEOUT_S):
                context = await instance.browser.new_context(
                    user_agent=user_agent, service_workers="block", accept_downloads=False
                )
                page = await context.new_page()
                page.on("crash", on_death)
                page.on("close", on_death)
                session = await context.new_cdp_session(page)
            yield session, died
        finally:
            is_closed = False
            try:
                if context:
                    with suppress(Exception):
                        await asyncio.wait_for(context.close(), _CLOSE_TIMEOUT_S)
                        is_closed = True
            finally:
                instance.is_sound &= is_closed
                instance.pages_open -= 1
                if instance is not self._current:
                    self._end_if_unused(instance)

    async def _fit_instance(self) -> _Instance:
        async with self._starting:
            if self._current and self._current.is_fit:
                return self._current
            if self._current and self._current.pages_opened < PAGES_PER_BROWSER:
                log.warning("the browser hung or died; starting another")
            self._retire()
            instance = _Instance()
            try:
                await asyncio.wait_for(instance.start(self._program), _START_TIMEOUT_S)
                self._current = instance
            except Exception as error:
                raise CrawlerError(f"{self._program} could not be started: {_cause(error)}") from None
            finally:
                if instance is not self._current:
                    self._end_if_unused(instance)
            return instance

    def _retire(self) -> None:
        if instance := self._current:
            self._current = None
            self._end_if_unused(instance)

    def _end_if_unused(self, instance: _Instance) -> None:
        if not instance.pages_open:
            ending = asyncio.create_task(instance.end())
            self._endings.add(ending)
            ending.add_done_callback(self._endings.discard)


def _cause(error: Exception) -> str:
    """Playwright's message holds the whole command line and log."""
    lines = str(error).splitlines() or [f"no answer within {_START_TIMEOUT_S:g} s"]
    if any("sandbox" in line.lower() and "<launching>" not in line for line in lines):
        return "it found no sandbox. Install Debian's chromium-sandbox, or allow user namespaces"
    return next((line.partition("[err]")[2].strip() for line in reversed(lines) if "[err]" in line), lines[0])
