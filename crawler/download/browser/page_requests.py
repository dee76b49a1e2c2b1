"""The requests that a page makes in the browser, carried out by our own fetchers under the crawl's rules."""

import asyncio
import re
import time
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Callable, Mapping
from typing import NamedTuple

from crawler.download.fetcher import Failure, Fetcher, Request, Response, fetched
from crawler.download.profiles import SiteProfile
from crawler.download.wrapping import ProfileSource
from crawler.reasons import Fault
from crawler.web.compression import Corrupt, TooLarge, for_travel, unpack
from crawler.web.urls import host_of, normalize, origin_of

MAX_REQUESTS = 300
MAX_REPEATS = 3
"""Of one URL. The page's clock runs fast, so one that polls would otherwise send a burst."""
MAX_TOTAL_BYTES = 64 * 2**20
MAX_IN_FLIGHT = 4

_CACHE_BYTES = 32 * 2**20
_CACHE_ENTRY_BYTES = 4096
_LONGEST_CACHE_S = 600
_MAX_AGE = re.compile(r"(?<![\w-])max-age=(\d{1,10})")
_NOT_SHARED = re.compile("no-store|no-cache|private")
_NOT_FROM_THE_BROWSER = re.compile(
    "host|connection|content-length|transfer-encoding|te|upgrade|accept-encoding|user-agent|(proxy|sec-ch)-.*", re.I
)
_OF_THE_PACKED_BODY = frozenset({"content-encoding", "content-length", "transfer-encoding"})


class Resource(NamedTuple):
    """A response with its body unpacked."""

    status: int
    headers: list[tuple[str, str]]
    body: bytes = b""

    def header(self, name: str) -> str:
        return ", ".join(value for each, value in self.headers if each.lower() == name)


def unpacked(response: Response, max_bytes: int) -> Resource:
    """Raises `TooLarge` or `Corrupt`."""
    head, packed = Resource(response.status, response.headers()), response.body.peek()
    if coding := head.header("content-encoding"):
        packed = unpack(*for_travel(packed, coding, max_bytes), max_bytes)
    return Resource(head.status, [each for each in head.headers if each[0].lower() not in _OF_THE_PACKED_BODY], packed)


class ResourceLoader:
    """What all the pages of a renderer share: the fetchers, and the scripts and styles that a site lets us keep."""

    def __init__(self, sites: ProfileSource) -> None:
        self.sites = sites
        self._turns: dict[Fetcher, asyncio.Semaphore] = {}
        self._cache: OrderedDict[object, tuple[float, Resource]] = OrderedDict()
        self._cache_bytes = 0

    async def fetch(
        self, fetcher: Fetcher, request: Request, on_sent: Callable[[], None] = lambda: None
    ) -> Response | Failure:
        async with self._turns.setdefault(fetcher, asyncio.Semaphore(fetcher.capacity)):
            return await fetched(fetcher, request, on_sent)

    def recall(self, key: object) -> Resource | None:
        fresh_until, resource = self._cache.get(key, (0.0, None))
        return resource if time.monotonic() < fresh_until else None

    def keep(self, key: object, resource: Resource) -> None:
        control = resource.header("cache-control").lower()
        max_age = _MAX_AGE.search(control)
        if resource.status != 200 or not max_age or _NOT_SHARED.search(control) or resource.header("set-cookie"):
            return
        if key in self._cache:
            self._forget(key)
        self._cache[key] = time.monotonic() + min(int(max_age[1]), _LONGEST_CACHE_S), resource
        self._cache_bytes += len(resource.body) + _CACHE_ENTRY_BYTES
        while self._cache_bytes > _CACHE_BYTES:
            self._forget(next(iter(self._cache)))

    def _forget(self, key: object) -> None:
        self._cache_bytes -= len(self._cache.pop(key)[1].body) + _CACHE_ENTRY_BYTES


class PageRequests:
    """One page's requests, within its limits."""

    def __init__(self, loader: ResourceLoader, page: Request) -> None:
        self._loader = loader
        self._page = page
        self._own_profile = loader.sites.profile(host_of(page.url))
        self._asked: Counter[str] = Counter()
        self._bytes_left = MAX_TOTAL_BYTES
        self._turns: defaultdict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(MAX_IN_FLIGHT))

    async def get(self, url: str, browser_headers: Mapping[str, str], *, is_static: bool) -> Resource | None:
        """None if it is refused or fails. Redirects go to the browser, which asks again."""
        if (normal := normalize(url)) is None or self._asked[url] >= MAX_REPEATS or self._asked.total() >= MAX_REQUESTS:
            return None
        self._asked[url] += 1
        # Only the origin is respelled, since a script needs the parameters that a crawl drops.
        url = f"{origin_of(normal)}/{url.split('/', 3)[3]}"
        profile, page = self._profile_for(url), self._page
        headers = self._headers(url, profile, browser_headers)
        key = url, page.rules, page.proxy, profile.fetcher, tuple(each for each in headers if each[0] != "Referer")
        if not (is_static and (resource := self._loader.recall(key))):
            resource = await self._fetch(url, profile.fetcher, headers)
            if resource and is_static:
                self._loader.keep(key, resource)
        self._bytes_left -= len(resource.body) if resource else 0
        return resource if self._bytes_left >= 0 else None

    async def _fetch(self, url: str, fetcher: Fetcher, headers: tuple[tuple[str, str], ...]) -> Resource | None:
        page = self._page
        async with self._turns[host_of(url)]:
            if (max_bytes := min(page.max_bytes, self._bytes_left)) <= 0:
                return None
            answer = await self._loader.fetch(fetcher, Request(url, headers, max_bytes, page.rules, page.proxy))
        try:
            if isinstance(answer, Response):
                return unpacked(answer, max_bytes)
            if answer.fault is Fault.TOO_LARGE:
                self._bytes_left -= max_bytes
        except (TooLarge, Corrupt, OSError):
            self._bytes_left -= max_bytes
        return None

    def _profile_for(self, url: str) -> SiteProfile:
        """A page is lent the login of its own site, and never that of another."""
        sites = self._loader.sites
        return self._own_profile if sites.profile(host_of(url)) is self._own_profile else sites.default

    def _headers(self, url: str, profile: SiteProfile, from_browser: Mapping[str, str]) -> tuple[tuple[str, str], ...]:
        headers = {
            name.title(): text for name, text in from_browser.items() if not _NOT_FROM_THE_BROWSER.fullmatch(name)
        }
        # The crawl's cookies stay out of the browser, where any script could read them.
        if origin_of(url) == origin_of(self._page.url) and (ours := dict(self._page.headers).get("Cookie")):
            cookies = [each.strip() for each in f"{ours};{headers.get('Cookie', '')}".split(";")]
            headers["Cookie"] = "; ".join({each.partition("=")[0]: each for each in cookies if each}.values())
        if profile.keeps_own_cookies:
            headers.pop("Cookie", None)
        return tuple((headers | {name: value for name, value in profile.headers if name != "Accept"}).items())
