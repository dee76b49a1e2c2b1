"""The third fetcher: the site's own fetcher gets the page, and Chromium runs its scripts."""

import asyncio
import logging
from collections.abc import Callable
from typing import Any, NamedTuple

from playwright.async_api import Error
from w3lib.encoding import html_encoding

from crawler.bus.base import Bus, Queue
from crawler.cores import usable_cores
from crawler.download.browser.chromium import Chromium
from crawler.download.browser.page_requests import PageRequests, Resource, ResourceLoader, unpacked
from crawler.download.browser.tab import Moved, Tab
from crawler.download.fetcher import Failure, Request, Response, Transfer
from crawler.download.transfer import late
from crawler.download.worker import Downloader
from crawler.download.wrapping import ProfileSource
from crawler.errors import CrawlerError
from crawler.reasons import Fault
from crawler.settings import Settings
from crawler.web.compression import Corrupt, TooLarge
from crawler.web.kinds import is_html
from crawler.web.rendering import RENDERED_HEADER, UNLOADED_HEADER
from crawler.web.sitemaps import safe_to_sniff
from crawler.web.urls import host_of

_SETTLING_SHARE = 0.8
"""Of the time that is left. The rest is for reading the document out."""
_UTF8_HTML = "text/html; charset=utf-8"
# A recrawl must not take an unchanged shell for an unchanged page, so the validators go too.
_OF_THE_SHELL = frozenset(
    {"content-type", "etag", "last-modified", "content-digest", "content-md5", UNLOADED_HEADER.lower()}
)

log = logging.getLogger(__name__)


class _Bytes(NamedTuple):
    data: bytes

    def take(self) -> bytes:
        return self.data

    def peek(self) -> bytes:
        return self.data


class BrowserFetcher:
    """Anything but an HTML page, such as a redirect, an error or a file, comes back as the site sent it."""

    def __init__(self, chromium: Chromium, sites: ProfileSource) -> None:
        self.capacity = min(8, 2 * usable_cores())
        self._chromium = chromium
        self._loader = ResourceLoader(sites)
        self._renders: set[asyncio.Task[None]] = set()

    def start(
        self, request: Request, on_sent: Callable[[], None], on_done: Callable[[Response | Failure], None]
    ) -> Transfer:
        async def run() -> None:
            on_done(await self._answer(request, on_sent))

        task = asyncio.create_task(run())
        self._renders.add(task)
        task.add_done_callback(self._renders.discard)
        return task

    def close(self) -> None:
        for task in self._renders:
            if not task.cancelling():
                task.cancel()

    async def opened(self) -> None:
        """Start the browser now, so that one that cannot start is named before any work is taken."""
        await self._chromium.start()

    async def closed(self) -> None:
        await asyncio.gather(*self._renders, return_exceptions=True)
        await self._chromium.close()

    async def _answer(self, request: Request, on_sent: Callable[[], None]) -> Response | Failure:
        try:
            return await self._fetch(request, on_sent)
        except TimeoutError:
            return Failure(Fault.TIMEOUT, f"in the browser: {late(request.rules.timeout_s)}")
        except TooLarge as error:
            return Failure(Fault.TOO_LARGE, str(error))
        except Corrupt as error:
            return Failure(Fault.BAD_RESPONSE, str(error))
        except Exception as error:
            # Playwright raises a bare Exception when its driver has died.
            if not isinstance(error, Error):
                log.warning("a render failed: %s", error, exc_info=type(error) not in (Exception, CrawlerError))
            return Failure(Fault.BROWSER, str(error).partition("\n")[0][:200])

    async def _fetch(self, request: Request, on_sent: Callable[[], None]) -> Response | Failure:
        loop = asyncio.get_running_loop()
        deadline = loop.time() + request.rules.timeout_s
        answer = await self._loader.fetch(self._loader.sites.profile(host_of(request.url)).fetcher, request, on_sent)
        if isinstance(answer, Failure) or answer.status not in (200, 203) or request.truncate or request.head_only:
            return answer
        shell = unpacked(answer, request.max_bytes)
        if not is_html(shell.header("content-type"), shell.body):
            return answer
        requests = PageRequests(self._loader, request)
        rendered = await self._render(request, shell, requests, deadline - loop.time())
        if isinstance(rendered, Moved):
            cookies = [each for each in shell.headers if each[0].lower() == "set-cookie"]
            return _response(302, [("Location", rendered.url), *cookies], b"")
        if len(rendered) > request.max_bytes:
            raise TooLarge(f"its scripts made more than {request.max_bytes:,} bytes of it")
        added = [(RENDERED_HEADER, "1"), *(each.header for each in requests.unloaded())]
        kept = [each for each in shell.headers if each[0].lower() not in _OF_THE_SHELL]
        return _response(answer.status, [*kept, ("Content-Type", _UTF8_HTML), *added], rendered)

    async def _render(
        self, request: Request, shell: Resource, requests: PageRequests, time_left_s: float
    ) -> bytes | Moved:
        """The time that the browser needs to start and to open a tab is not the page's."""
        async with self._chromium.tab(dict(request.headers).get("User-Agent", "")) as (session, died):
            tab = Tab(session, request.url, _for_browser(request.url, shell), requests)
            rendering = asyncio.create_task(tab.render(time_left_s * _SETTLING_SHARE, request.max_bytes))
            either: list[asyncio.Future[Any]] = [rendering, died]
            try:
                await asyncio.wait(either, timeout=time_left_s, return_when=asyncio.FIRST_COMPLETED)
                if rendering.done():
                    return rendering.result()
                raise Error("the page crashed") if died.done() else TimeoutError
            finally:
                rendering.cancel()


class Renderer(Downloader):
    """A downloader for the render queue, which starts and ends with its browser."""

    def __init__(self, bus: Bus, settings: Settings, sites: ProfileSource, browser: BrowserFetcher) -> None:
        super().__init__(bus, settings, Queue.RENDERS, sites)
        self._browser = browser

    async def run(self, stop: "asyncio.Future[Any]") -> None:
        try:
            await self._browser.opened()
            self._pulse_at = self._loop.time()
            await super().run(stop)
        finally:
            self._browser.close()
            await self._browser.closed()


def _for_browser(url: str, shell: Resource) -> Resource:
    """Chromium would save a page of another declared type, and does not guess UTF-8 as the parser does."""
    content_type = shell.header("content-type")
    is_utf8 = html_encoding(content_type, safe_to_sniff(shell.body), url=url) == "utf-8"
    content_type = _UTF8_HTML if is_utf8 else f"text/html;{content_type.partition(';')[2]}"
    headers = [each for each in shell.headers if each[0].lower() not in ("content-type", "content-disposition")]
    return shell._replace(headers=[*headers, ("Content-Type", content_type)])


def _response(status: int, headers: list[tuple[str, str]], body: bytes) -> Response:
    lines = [f"HTTP/1.1 {status} {'Found' if status == 302 else 'OK'}", *map(": ".join, headers), "", ""]
    return Response(status, "\r\n".join(lines).encode("latin-1"), _Bytes(body))
