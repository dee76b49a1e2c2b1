"""A made-up web, and the plainest statement of what a crawl of it must find."""

import heapq
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from hypothesis import strategies as st

from crawler.reasons import Fault

HOSTS = ("a.test", "b.test", "c.test", "d.test")
HOMES = [f"http://{host}/" for host in HOSTS]
URLS = [home + path for home in HOMES for path in ("", "1", "2", "3", "private")]
MAX_HOPS = 20


@dataclass(frozen=True)
class Resource:
    status: int = 200
    links: tuple[str, ...] = ()
    text: str = ""
    location: str | None = None
    fault: Fault | None = None
    stumbles: tuple[int, ...] = ()
    """The statuses of its first answers."""
    takes_s: float = 0.01
    is_shell: bool = False
    follow: bool = True
    headers: str = ""

    @property
    def is_page(self):
        return self.status == 200 and not self.fault


@dataclass(frozen=True)
class Robots:
    status: int = 404
    crawl_delay_s: float = 0
    moved_to: str | None = None
    fault: Fault | None = None

    @property
    def body(self):
        delay = f"Crawl-delay: {self.crawl_delay_s}\n" if self.crawl_delay_s else ""
        return f"User-agent: *\nDisallow: /private\n{delay}".encode()


@dataclass
class Web:
    resources: dict[str, Resource]
    robots: dict[str, Robots] = field(default_factory=dict)

    def at(self, url):
        return self.resources.get(url, Resource(404))

    def robots_of(self, url):
        return self.robots.get(host_of(url), Robots())

    def fate(self, url, asked):
        """The state, status and reason of a URL that a crawl wants. `asked` holds the URLs whose answers it has."""
        resource, robots = self.at(url), self.robots_of(url)
        if robots.status >= 500:
            return "failed", None, "robots.txt unreachable"
        if robots.status == 200 and url.endswith("/private"):
            return "skipped", None, "disallowed by robots.txt"
        if resource.fault:
            return "failed", None, resource.fault.value
        if resource.status >= 400:
            return "failed", resource.status, f"http {resource.status}"
        following = url
        for _ in asked:
            if following not in asked or (following := self.at(following).location) is None:
                break
            if following == url:
                return "failed", resource.status, "redirect loop"
        return "fetched", resource.status, None

    def ranks(self, seeds, asked):
        """Dijkstra's: each URL's least (depth, redirects since the last link, where it was found)."""
        best, heap = {}, sorted(((0, 0, ""), seed) for seed in seeds)
        while heap:
            rank, url = heapq.heappop(heap)
            if url in best:
                continue
            best[url] = depth, hops, _ = rank
            if url in asked:
                resource = self.at(url)
                if resource.location and hops < MAX_HOPS:
                    heapq.heappush(heap, ((depth, hops + 1, url), resource.location))
                for target in resource.links:
                    heapq.heappush(heap, ((depth + 1, 0, url), target))
        return best


REFUSALS = {
    "connection refused": lambda url, ticket: Resource(0, fault=Fault.CONNECT),
    "connection dropped": lambda url, ticket: Resource(0, fault=Fault.DROPPED),
    "503": lambda url, ticket: Resource(503),
    "403": lambda url, ticket: Resource(403),
    "challenge header": lambda url, ticket: Resource(202, fault=Fault.BLOCKED),
}
DISGUISES = {
    "404": lambda url, ticket: Resource(404),
    "no text page": lambda url, ticket: Resource(202),
    "empty page": lambda url, ticket: Resource(),
    "challenge": lambda url, ticket: Resource(text=f"Confirm that you are a person. Ray ID: {ticket * 7919:x}f0"),
    "Chinese wall": lambda url, ticket: Resource(text=f"访问过于频繁，请稍后再试。事件编号：{ticket}。您请求的是{url}"),
    "database error": lambda url, ticket: Resource(
        text=f"SQLSTATE[HY000] [2002] at 10:{ticket % 60}:07 " + "#0 db " * 900
    ),
    "login wall": lambda url, ticket: Resource(302, location=f"/login?next={url}"),
    "maintenance": lambda url, ticket: Resource(302, location=f"/down/{ticket * 104729:012x}"),
    "parked": lambda url, ticket: Resource(302, location=url.replace(host_of(url), "parking.example")),
}
"""Like `REFUSALS`, what a site may give every URL on a bad day. Each of these could be one URL's true answer."""


def star(home, size, **more):
    leaves = {f"{home}{number}": Resource(text=f"leaf{number}", **more) for number in range(size)}
    return {home: Resource(links=tuple(leaves)), **leaves}


def host_of(url):
    return urlsplit(url).hostname


_urls = st.sampled_from(URLS)
_takes_s = st.sampled_from([0.01, 0.2, 1.0])
_pages = st.builds(
    Resource,
    links=st.lists(_urls, min_size=1, max_size=6, unique=True).map(tuple),
    text=st.sampled_from(["heron", "heron stork", "crane", "egret", "ibis"]),
    stumbles=st.sampled_from([(), (), (), (), (503,), (429,)]),
    takes_s=_takes_s,
)
_redirects = st.builds(Resource, st.just(302), location=_urls, takes_s=_takes_s)
_errors = st.sampled_from([Resource(404), Resource(500), Resource(0, fault=Fault.DROPPED)])
_resources = st.sampled_from([_pages, _pages, _pages, _pages, _redirects, _redirects, _errors]).flatmap(lambda s: s)
_robots = st.sampled_from(
    [Robots(), Robots(200), Robots(200), Robots(200, 1.5), Robots(200, 7), Robots(200, 0, "a.test"), Robots(503)]
)

webs = st.builds(
    Web,
    st.fixed_dictionaries({url: _pages if url in HOMES else _resources for url in URLS}),
    st.fixed_dictionaries(dict.fromkeys(HOSTS, _robots)),
)
