"""What sets a rendered page apart: the headers that the renderer adds to it, and routes in a URL's fragment.

The headers are stored with the page, so a reparse finds what the first parse did.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from crawler.web.urls import absolute, normalize

RENDERED_HEADER = "X-Crawler-Rendered"
UNLOADED_HEADER = "X-Crawler-Unloaded"

_MAX_ROUTE_CHARS = 8 * 2**20
"""All of a page's together. Short links under a long base would otherwise grow without bound."""
_ROUTE = re.compile(r"#(?:!/?|/)[^/].*")
_UNLOADED = re.compile(rf"\n{UNLOADED_HEADER}: (own|other) (transient|final) (\S+) ([^\r]*)")


class Unloaded(NamedTuple):
    """A script or data that a page asked for and did not get."""

    url: str
    """Without its query, which may hold a key."""
    cause: str
    is_own: bool
    """It is on the page's registrable domain."""
    transient: bool

    @property
    def header(self) -> tuple[str, str]:
        kind = f"{'own' if self.is_own else 'other'} {'transient' if self.transient else 'final'}"
        return UNLOADED_HEADER, f"{kind} {self.url} {self.cause}"

    def __str__(self) -> str:
        return f"{self.url} ({self.cause})"


def was_rendered(head: str) -> bool:
    return f"\n{RENDERED_HEADER}:" in head


def unloaded_in(head: str) -> list[Unloaded]:
    found = _UNLOADED.findall(head)
    return [Unloaded(url, cause, whose == "own", kind == "transient") for whose, kind, url, cause in found]


def route_of(url: str) -> str:
    """`#/about` or `#!about`, by which an app tells its pages apart. Any other fragment is a place in one page."""
    return found[0] if "#" in url and (found := _ROUTE.fullmatch(url, url.index("#"))) else ""


def without_route(url: str) -> str:
    return url.removesuffix(route_of(url))


def route_links(base: str, hrefs: Iterable[str]) -> list[str]:
    """Each is a normalised URL with its route."""
    whole = (absolute(base, href) or "" for href in hrefs if "#" in href)
    links = (page + route for url in whole if (route := route_of(url)) and (page := normalize(url)))
    found: dict[str, None] = {}
    room = _MAX_ROUTE_CHARS
    for link in links:
        if link not in found and (room := room - len(link)) < 0:
            break
        found[link] = None
    return list(found)
