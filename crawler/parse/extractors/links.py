"""Where a page's links lead, and whether its headers let us follow them."""

import re
from functools import lru_cache

from crawler.parse.document import Document
from crawler.parse.readers.html import forbids_following, leads_to_page, read_refresh
from crawler.web.robots import PRODUCT_TOKEN
from crawler.web.urls import NO_BASE, PLAIN_PATH, origin_of, redirect_target, resolve

MAX_LINK_CHARS = 8 * 2**20
"""All of a page's links together. Short links under a long base would otherwise grow without bound."""

_CACHED_LINKS = 2**15
_MAX_CACHED_CHARS = 400
_is_plain = re.compile(f"/?{PLAIN_PATH}").fullmatch

_ROBOTS_HEADER = re.compile(r"\nx-robots-tag[ \t]*:([^\r\n]*)")
_REFRESH_HEADER = re.compile(r"\nrefresh[ \t]*:([^\r\n]*)", re.I)
_LINK_HEADER = re.compile(r"\nlink[ \t]*:([^\r\n]*)", re.I)
_LINK_VALUE = re.compile(r'<([^<>]*)>((?:[^",<]|"[^"]*")*+)')
_LINK_PARAMETER = re.compile(r';\s*+([\w*-]++)\s*+=\s*+(?:"([^"]*)"|([^\s;]*))')
_has_link_headers = re.compile(r"\n(?:x-robots-tag|refresh|link)[ \t]*:").search
_DIRECTIVES_WITH_VALUES = frozenset({"max-snippet", "max-image-preview", "max-video-preview", "unavailable_after"})
_is_agent = re.compile(r"[a-z*][\w-]*").fullmatch


def links_of(document: Document) -> list[str]:
    """The distinct normalised http(s) links, in page order. Past MAX_LINK_CHARS the document's note says so."""
    if not document.hrefs:
        return []
    base, encoding, by_href = document.base, document.encoding, document.targets
    root = origin_of(base) + "/"
    folder = base[: base.partition("?")[0].rindex("/") + 1]
    links: dict[str, None] = {}
    room = MAX_LINK_CHARS
    for written in document.hrefs:
        if "#" in (href := written):
            href = href[: href.index("#")]
            if href[-1:] <= " ":
                href += "#"  # It keeps a space before it from being trimmed.
        # Resolving against no more of the base than the link depends on lets a site's pages share cache entries.
        first = href[:1]
        if first == "/":
            context = root
        elif href.startswith(("https://", "http://")):
            context = NO_BASE
        elif first > " " and first not in "?#" and ":" not in href:
            context = folder
        else:
            context = base
        is_short = len(href) + len(context) <= _MAX_CACHED_CHARS
        link = (_cached_resolve if is_short else resolve)(context, href, encoding)
        if by_href is not None:
            by_href[written] = link
        if link and link not in links:
            room -= len(link)
            if room < 0:
                document.note = f"read only in part: its links pass {MAX_LINK_CHARS} characters"
                break
            links[link] = None
    return list(links)


def resolve_link(document: Document, href: str) -> str | None:
    """As `resolve`, by way of the cache that `links_of` fills."""
    if href[0] == "/" and "#" not in href and len(href) + len(document.base) <= _MAX_CACHED_CHARS:
        return _cached_resolve(origin_of(document.base) + "/", href, document.encoding)
    return resolve(document.base, href, document.encoding)


@lru_cache(_CACHED_LINKS)
def _cached_resolve(context: str, href: str, encoding: str) -> str | None:
    """`context` is the root for a link that starts with a slash, and else the folder, if the link is a plain path."""
    return context + href.removeprefix("/") if href and _is_plain(href) else resolve(context, href, encoding)


def add_header_links(document: Document, head: str) -> None:
    """What the `X-Robots-Tag`, `Refresh` and `Link` headers say. Their URLs are relative to the page's own."""
    if not _has_link_headers(head.lower()):
        return

    def add(written: str | None) -> str | None:
        if target := written and redirect_target(document.url, written.encode("latin-1", "replace")):
            document.hrefs.append(target)
        return target

    document.nofollow |= header_forbids_following(head)
    if header := _REFRESH_HEADER.search(head):
        written, is_soon = read_refresh(header[1])
        if (target := add(written)) and is_soon:
            document.moves_to = target
    for written, rest in _LINK_VALUE.findall(",".join(_LINK_HEADER.findall(head))):
        given = {name.lower(): quoted or bare for name, quoted, bare in _LINK_PARAMETER.findall(rest)}
        if leads_to_page(given.get("rel", ""), given.get("hreflang")):
            add(written)


def move_of(document: Document) -> str | None:
    """The other page that this one sends its reader to."""
    target = document.moves_to and resolve(document.base, document.moves_to, document.encoding)
    return target if target and target != document.url else None


def header_forbids_following(head: str) -> bool:
    """Whether an X-Robots-Tag header says `nofollow` to every crawler or to this one."""
    for value in _ROBOTS_HEADER.findall(head.lower()):
        is_for_us = True
        for directive in value.split(","):
            name, colon, rest = (part.strip() for part in directive.partition(":"))
            if colon and name not in _DIRECTIVES_WITH_VALUES and _is_agent(name):
                is_for_us, directive = name in (PRODUCT_TOKEN, "*", "robots"), rest
            if is_for_us and forbids_following(directive):
                return True
    return False
