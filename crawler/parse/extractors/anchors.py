"""For a link check: a page's anchors, its links that have a fragment, and those that are no URL at all."""

import re
from collections.abc import Callable
from urllib.parse import unquote

from crawler.messages import ExtractionConfig
from crawler.parse.document import Document
from crawler.web.fragments import anchor_in, leads_somewhere

MAX_ANCHOR_CHARS = 2 * 2**20
"""A page's anchors and links with fragments together, which must fit in a message."""

_MAX_SHOWN_CHARS = 500
_SCHEME = re.compile(r"\s*([a-zA-Z][a-zA-Z0-9+.-]*):")
_ADDRESS = re.compile(r"[^@\s]@[^@\s]+\.\w")


def make(_: ExtractionConfig) -> Callable[[Document], list[tuple[str | None, str, str, int]]]:
    return _rows_of


def _rows_of(document: Document) -> list[tuple[str | None, str, str, int]]:
    if document.anchors is None or document.targets is None:
        return []
    fragment_links, bad_links = [], []
    room = MAX_ANCHOR_CHARS - sum(map(len, document.anchors))
    for href, url in document.targets.items():
        if url is None:
            if _is_a_mistake(href):
                bad_links.append(shown(href))
                room -= len(bad_links[-1])
        elif "#" in href and (anchor := anchor_in(href)):
            is_settled = url == document.url and leads_somewhere(anchor, document.anchors)
            if not is_settled:
                fragment_links.append(f"{url}#{anchor}")
                room -= len(fragment_links[-1])
        if room < 0:
            return [(None, "", "", 1)]
    names = None if document.note else "\n".join(sorted(document.anchors))
    return [
        (names, "\n".join(dict.fromkeys(fragment_links)), "\n".join(dict.fromkeys(bad_links)), int(document.has_links))
    ]


def shown(href: str) -> str:
    """A link that is no URL, on one line."""
    return " ".join(href.split())[:_MAX_SHOWN_CHARS]


def _is_a_mistake(href: str) -> bool:
    """Links such as `tel:` are not ours to judge, but one to the author's own disk works for nobody else."""
    if (found := _SCHEME.match(href)) is None:
        return True
    scheme, rest = found[1].lower(), href[found.end() :].partition("?")[0].strip()
    if scheme == "mailto":
        return bool(rest) and not _ADDRESS.search(unquote(rest[:_MAX_SHOWN_CHARS]))
    is_http_or_a_slip = set("tp") <= set(scheme) <= set("htps")
    return is_http_or_a_slip or scheme == "file" or len(scheme) == 1
