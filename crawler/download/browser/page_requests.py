"""The requests that a page makes in the browser, carried out by our own fetchers under the crawl's rules."""

import asyncio
import re
import time
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Callable, Mapping
from typing import NamedTuple

from crawler.download.browser.robots import RendererRobots
from crawler.download.fetcher import Failure, Fetcher, Pacing, Request, Response, fetched
from crawler.download.pacer import Pacer
from crawler.download.profiles import SiteProfile
from crawler.download.wrapping import ProfileSource
from crawler.messages import TRANSIENT_STATUSES
from crawler.reasons import Fault, Reason
from crawler.web.compression import Corrupt, TooLarge, for_travel, unpack
from crawler.web.hosts import registrable_domain
from crawler.web.rendering import Unloaded
from crawler.web.robots import MAX_ROBOTS_BYTES, Robots
from crawler.web.urls import host_of, normalize, origin_of

MAX_REQUESTS = 300
MAX_REPEATS = 3
"""Of one URL with one body. The page's clock runs fast, so one that polls would otherwise send a burst."""
MAX_TOTAL_BYTES = 64 * 2**20
MAX_IN_FLIGHT = 4
STATIC_TYPES = frozenset({"Script", "Stylesheet"})

_MAX_NAMED_FAILURES = 10
_MAX_NAMED_URL_CHARS = 200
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
        self.pacer = Pacer()
        self.robots = RendererRobots()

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


class BrowserRequest(NamedTuple):
    """A request as the browser makes it."""

    url: str
    headers: Mapping[str, str]
    kind: str
    """The DevTools protocol's `ResourceType`."""
    method: str = "GET"
    body: bytes = b""


class _Problem(NamedTuple):
    cause: str
    transient: bool = False


class PageRequests:
    """One page's requests, within its limits, its address's pace and robots.txt."""

    def __init__(self, loader: ResourceLoader, page: Request) -> None:
        self._loader = loader
        self._page = page
        self._pacing = page.pacing or Pacing(obeys_robots=False)
        self._pace_key = object()
        self._own_profile = loader.sites.profile(host_of(page.url))
        self._asked: Counter[tuple[str, str, int]] = Counter()
        self._bytes_left = MAX_TOTAL_BYTES
        self._turns: defaultdict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(MAX_IN_FLIGHT))
        self._robots: dict[str, asyncio.Future[Robots | Failure]] = {}
        self._problems: dict[tuple[str, str, int], _Problem | None] = {}
        """For each script and piece of data. None once it has loaded."""

    def unloaded(self) -> list[Unloaded]:
        """Those of the page's own site come first."""
        site, found = registrable_domain(host_of(self._page.url)), set()
        for (url, _, _), problem in self._problems.items():
            if problem:
                shown = re.split("[?; ]", url)[0][:_MAX_NAMED_URL_CHARS]
                found.add(Unloaded(shown, problem.cause, registrable_domain(host_of(url)) == site, problem.transient))
        return sorted(found, key=lambda each: (not each.is_own, each))[:_MAX_NAMED_FAILURES]

    async def get(self, wanted: BrowserRequest) -> Resource | None:
        """None if it is refused or fails. Redirects go to the browser, which asks again."""
        if (normal := normalize(wanted.url)) is None:
            return None
        # Only the origin is respelled, since a script needs the parameters that a crawl drops.
        url = f"{origin_of(normal)}/{wanted.url.split('/', 3)[3]}"
        key = url, wanted.method, hash(wanted.body)
        if self._asked[key] >= MAX_REPEATS:
            return None
        is_past_limit = self._asked.total() >= MAX_REQUESTS
        if wanted.kind in ("Script", "XHR", "Fetch") and len(self._problems) < 2 * MAX_REQUESTS:
            # One that is still open when the page is read has timed out.
            so_far = _Problem(f"more than {MAX_REQUESTS} requests") if is_past_limit else _Problem(Fault.TIMEOUT, True)
            self._problems.setdefault(key, so_far)
        if is_past_limit:
            return None
        self._asked[key] += 1
        answer = await self._load(wanted._replace(url=url))
        if self._problems.get(key):
            self._problems[key] = _problem_of(answer)
        return answer if isinstance(answer, Resource) else None

    async def _load(self, wanted: BrowserRequest) -> Resource | _Problem:
        url, page, is_static = wanted.url, self._page, wanted.kind in STATIC_TYPES
        profile = self._profile_for(url)
        if self._pacing.obeys_robots:
            if isinstance(robots := await self._robots_of(origin_of(url), profile), Failure):
                return _Problem(Reason.ROBOTS_UNREACHABLE.of(robots.fault), robots.fault.transient)
            if not robots.allows(url):
                return _Problem(Reason.DISALLOWED)
        headers = self._headers(url, profile, wanted.headers)
        key = url, page.rules, page.proxy, profile.fetcher, tuple(each for each in headers if each[0] != "Referer")
        if not (is_static and (resource := self._loader.recall(key))):
            request = Request(
                url, headers, page.max_bytes, page.rules, page.proxy, method=wanted.method, body=wanted.body
            )
            answer = await self._fetch(profile.fetcher, request)
            if isinstance(answer, Failure):
                self._bytes_left -= request.max_bytes if answer.fault is Fault.TOO_LARGE else 0
                return _Problem(answer.fault, answer.fault.transient or answer.fault is Fault.PROXY)
            try:
                resource = unpacked(answer, request.max_bytes)
            except (TooLarge, Corrupt, OSError) as error:
                self._bytes_left -= request.max_bytes
                return _Problem(Fault.TOO_LARGE if isinstance(error, TooLarge) else Reason.BAD_PACKING)
            if is_static:
                self._loader.keep(key, resource)
        self._bytes_left -= len(resource.body)
        return resource if self._bytes_left >= 0 else _Problem(Fault.TOO_LARGE)

    async def _robots_of(self, origin: str, profile: SiteProfile) -> Robots | Failure:
        """A page asks once for each origin, even if that fails."""
        page = self._page

        async def fetch(url: str) -> Response | Failure:
            each = self._profile_for(url)
            request = Request(url, each.headers, MAX_ROBOTS_BYTES, page.rules, page.proxy, truncate=True)
            return await self._fetch(each.fetcher, request)

        if origin not in self._robots:
            key = origin, page.rules, page.proxy, profile
            self._robots[origin] = asyncio.ensure_future(self._loader.robots.of(key, origin, fetch))
        return await asyncio.shield(self._robots[origin])

    async def _fetch(self, fetcher: Fetcher, request: Request) -> Response | Failure:
        """The pace holds for the page, whose hosts may be one server, and for each host across the pages."""
        host = host_of(request.url)
        async with self._turns[host]:
            await asyncio.sleep(self._loader.pacer.book(self._pacing.address_gap_s, self._pace_key, host))
            if not request.truncate:  # Rules that were cut short would be kept as if they were whole.
                request.max_bytes = max(0, min(request.max_bytes, self._bytes_left))
            if not request.max_bytes:
                return Failure(Fault.TOO_LARGE)
            self._pacing.further_requests += 1
            answer = await self._loader.fetch(fetcher, request)
        return await self._fetch(fetcher, request) if isinstance(answer, Failure) and answer.ask_again else answer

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


def _problem_of(answer: Resource | _Problem) -> _Problem | None:
    if isinstance(answer, _Problem):
        return answer
    status = answer.status
    return _Problem(Reason.HTTP.of(status), status in TRANSIENT_STATUSES) if status >= 400 else None
