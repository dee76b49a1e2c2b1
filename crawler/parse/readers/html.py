"""A page as a browser without scripts would read it: its title, its visible text and its links.

This is the hottest code in the product. Most pages need one parse, and no walk in Python of every node.
"""

import re
from collections.abc import Callable
from typing import cast
from urllib.parse import unquote

from w3lib.encoding import html_to_unicode

from crawler.parse.document import Document
from crawler.parse.readers.navigation import departure, is_program, may_navigate, menu_targets, script_targets
from crawler.parse.text.visible import spend_on_text, squeeze
from crawler.parse.tree import (
    SURE_CHARS,
    Element,
    Namespace,
    is_unwieldy,
    parse,
    parse_flattened,
    xhtml_as_html,
)
from crawler.web.robots import PRODUCT_TOKEN
from crawler.web.sitemaps import safe_to_sniff
from crawler.web.traps import MAX_URL_CHARS
from crawler.web.urls import resolve

MAX_MOVE_DELAY_S = 30
MAX_SPLASH_CHARS = 500
"""A page with more text is worth reading itself, so a script on it that leaves is only a link."""


_MAX_KEPT_TREE_CHARS = 2**20


def read(
    url: str, data: bytes, content_type: str, text_of: Callable[[Document, Element], str] | None = None
) -> Document:
    """No body makes this raise. `text_of` takes the place of finding the visible text, and may spend the tree."""
    document, root = _parsed(url, data, content_type)
    scripts = _read_tags(document, root)
    body = root.find("body")
    if on_load := body and body.attr("onload"):
        document.hrefs += script_targets(on_load)
    document.text = text_of(document, root) if text_of else spend_on_text(root)
    if document.heading not in document.text:
        document.heading = ""
    if (scripts or on_load) and len(document.text) <= MAX_SPLASH_CHARS and not document.moves_to:
        departures = (departure(script, on_load or "") for script in scripts or [""])
        document.moves_to = next(filter(None, departures), None)
    document.shown = root if len(document.markup or "") <= _MAX_KEPT_TREE_CHARS else None
    return document


def read_tree(url: str, data: bytes, content_type: str) -> tuple[Document, Element]:
    """For a caller that reads the tree itself, and may spend it. Of text and links, the document has none."""
    document, root = _parsed(url, data, content_type)
    _read_tags(document, root, _ABOUT_THE_PAGE)
    return document, root


def _parsed(url: str, data: bytes, content_type: str) -> tuple[Document, Element]:
    encoding, source = html_to_unicode(content_type, safe_to_sniff(data), url=url)
    document = Document(url, encoding, base=url)
    if "xml" in content_type:
        source = xhtml_as_html(source)
    if is_unwieldy(source):
        source, document.note = source[:SURE_CHARS], "read only in part: too many tags, or nested too deeply"
    document.markup, root = parse_flattened(source)
    if document.markup != source:
        document.note = document.note or "nested too deeply: the tags that pile up were read as empty ones"
    return document, root


def read_refresh(value: str) -> tuple[str | None, bool]:
    """Where a refresh, in a meta tag or a header, leads; and whether it comes soon enough to be a move."""
    if not (refresh := _REFRESH.match(value)):
        return None, False
    return refresh[2] or refresh[3] or refresh[4], int(refresh[1][:9] or 0) <= MAX_MOVE_DELAY_S


def leads_to_page(rel: str, hreflang: str | None) -> bool:
    """Whether a `link` tag or header names the next page, or this one in another language."""
    rel = rel.lower()
    return ("next" in rel and "next" in rel.split()) or (bool(hreflang) and "alternate" in rel.split())


def forbids_following(directives: str) -> bool:
    """Whether the value of a robots meta tag or header rules out following links."""
    return _NOFOLLOW.search(_DIRECTIVE_WITH_VALUE.sub("", directives.lower())) is not None


def is_script_shell(document: Document) -> bool:
    """Whether the page has a script, and next to no text but for a notice that it needs scripts."""
    if len(document.text) > _MAX_SHELL_TEXT_BYTES + _MAX_NOTICE_CHARS:
        return False
    if document.markup is None or not _SCRIPT_TAG.search(document.markup):
        return False
    # Without scripts, a notice in the head would be moved out of its `noscript`.
    root = parse(document.markup, scripting=True)
    if not any(is_program((script.attr("type") or "").strip()) for script in root.iter_elements("script")):
        return False
    return len(spend_on_text(root.remove("noscript")).encode()) <= _MAX_SHELL_TEXT_BYTES


_MAX_SHELL_TEXT_BYTES, _MAX_NOTICE_CHARS = 100, 400
_SCRIPT_TAG = re.compile("<script", re.IGNORECASE)


# Title, links and meta tags

_READ_TAGS = ("a", "area", "frame", "iframe", "meta", "base", "title", "template", "script", "link", "select", "h1")
_ABOUT_THE_PAGE = ("base", "title", "template", "script")
_MAX_HEADING_CHARS = 400
_CLICKABLE = '[onclick], a[href^="javascript:" i]'
_NOFOLLOW = re.compile(r"(?<![\w-])(?:nofollow|none)(?![\w-])")
_DIRECTIVE_WITH_VALUE = re.compile(r"max-image-preview\s*+:\s*+\w+")
# The HTML standard's "shared declarative refresh steps".
_REFRESH = re.compile(
    r"\s*+(?=[\d.])(\d*+)[\d.]*+(?=[\s;,])\s*+[;,]?+\s*+(?:url\s*+=\s*+)?+(?:'([^']*)|\"([^\"]*)|(.+))", re.I | re.S
)


def _read_tags(document: Document, root: Element, tags: tuple[str, ...] = _READ_TAGS) -> list[str]:
    """Returns the scripts that lead somewhere."""
    hrefs: dict[str | None, None] = {}
    scripts, title, base, wants_links = [], None, None, "a" in tags
    inert: set[Element] = set()
    for element in root.iter_elements(tags):
        if inert and element in inert:
            continue
        tag = element.tag
        if tag == "a" or tag == "area":
            hrefs[element.attr("href")] = None
        elif tag == "script":
            if (kind := element.attr("type")) and not is_program(kind):
                if "ld+json" in kind.lower():
                    document.json_ld.append(element.text)
            elif wants_links and may_navigate(script := element.text) and (found := script_targets(script)):
                scripts.append(script)
                hrefs.update(dict.fromkeys(found))
        elif tag == "meta":
            if (name := element.attr("name")) and name.strip().lower() in ("robots", PRODUCT_TOKEN):
                document.nofollow |= forbids_following(element.attr("content") or "")
            elif (name := element.attr("http-equiv")) and name.strip().lower() == "refresh":
                target, is_soon = read_refresh(element.attr("content") or "")
                hrefs[target] = None
                if is_soon and not element.closest("noscript"):
                    document.moves_to = document.moves_to or target
        elif tag == "link":
            if leads_to_page(element.attr("rel") or "", element.attr("hreflang")):
                hrefs[element.attr("href") or None] = None
        elif tag == "title":
            if title is None and element.namespace is Namespace.HTML:
                title = element.text
        elif tag == "base":
            base = element.attr("href") if base is None else base
        elif tag == "template":
            if element.attr("shadowrootmode") is None:
                inert.update(element.iter_elements())
        elif tag == "h1":
            document.heading = document.heading or squeeze(element.text[:_MAX_HEADING_CHARS])
        elif tag == "select":
            hrefs.update(dict.fromkeys(menu_targets(element)))
        else:
            hrefs[element.attr("src") or None] = None
    hrefs.pop(None, None)
    for element in root.select(_CLICKABLE) if wants_links else ():
        link = element.attr("href") or ""
        for script in (element.attr("onclick") or "", unquote(link) if link[:11].lower() == "javascript:" else ""):
            if (targets := script_targets(script)) and element not in inert:
                hrefs.update(dict.fromkeys(targets))
    document.hrefs = cast(list[str], list(hrefs))
    if title:
        document.title = squeeze(title)
    if base and (declared := resolve(document.url, base, document.encoding)) and len(declared) <= MAX_URL_CHARS:
        document.base = declared
    return scripts
