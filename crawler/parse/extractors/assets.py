"""The files that a page needs in order to be shown: its images, style sheets and scripts."""

import re
from collections.abc import Callable, Iterable, Iterator

from crawler.messages import ExtractionConfig
from crawler.parse.document import Document
from crawler.parse.tree import Element
from crawler.web.css import urls_in
from crawler.web.urls import resolve

MAX_ASSET_CHARS = 2 * 2**20
"""All of one file's asset URLs together, which must fit in a message."""

_HOLDERS = (
    "img, picture > source, script[src], link[href], style, [style*='(' i], video[poster], input[type=image i], "
    "[background], image, use"
)
_RELATIONS = frozenset({"stylesheet", "icon", "apple-touch-icon", "mask-icon", "preload", "modulepreload"})
# Scripts that load pictures late take their URLs from the `data-` attributes.
_SOURCES = ("src", "data-src", "data-original", "data-lazy-src", "poster", "background")
_SOURCE_SETS = ("srcset", "data-srcset", "imagesrcset")
# By the HTML standard, a candidate's URL runs to the next space, and so may hold commas.
_CANDIDATE = re.compile(r"[\s,]*+(\S++)(?:(?<=,)|[^,]*+)")


def make(_: ExtractionConfig) -> Callable[[Document], str]:
    return lambda document: "\n".join(embedded_in(document))


def embedded_in(document: Document) -> dict[str, str]:
    """Each normalised http(s) URL, with the `alt` text or else the tag of the first element that needs it."""
    labels: dict[str, str] = {}
    for element in document.root.select(_HOLDERS) if document.root else ():
        for written in written_on(element):
            labels.setdefault(written, element.attr("alt") or f"<{element.tag}>")
    found: dict[str, str] = {}
    for written, url in resolved(document.base, labels, document.encoding):
        found.setdefault(url, labels[written])
    return found


def resolved(base: str, written: Iterable[str], encoding: str = "utf-8") -> Iterator[tuple[str, str]]:
    """Each that is an http(s) URL, as written and normalised."""
    room = MAX_ASSET_CHARS
    for each in written:
        if (
            each.strip()[:1] not in ("", "#")
            and not each.startswith("data:")
            and (url := resolve(base, each, encoding))
        ):
            if (room := room - len(url)) < 0:
                raise ValueError(f"its assets' URLs pass {MAX_ASSET_CHARS:,} characters")
            yield each, url


def written_on(element: Element) -> Iterator[str]:
    tag, attr = element.tag, element.attr
    yield from urls_in(element.text if tag == "style" else attr("style") or "")
    if tag == "link" and (
        _RELATIONS.isdisjoint((attr("rel") or "").lower().split()) or attr("as") in ("fetch", "document")
    ):
        return
    if tag in ("link", "image", "use"):
        yield attr("href") or attr("xlink:href") or ""
    # The `src` of a frame is a link, and that of a video is not needed to show the page.
    yield from filter(None, map(attr, _SOURCES if tag in ("img", "source", "script", "input") else _SOURCES[-2:]))
    for candidates in filter(None, map(attr, _SOURCE_SETS)):
        yield from (url.rstrip(",") for url in _CANDIDATE.findall(candidates))
