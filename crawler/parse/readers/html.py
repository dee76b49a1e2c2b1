"""A page as a browser without scripts would read it: its title, its visible text and its links.

This is the hottest code in the product. Most pages need one parse, and no walk in Python of every node.
"""

import re

from w3lib.encoding import html_to_unicode

from crawler.parse.document import Document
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


def read(url: str, data: bytes, content_type: str) -> Document:
    """No body makes this raise."""
    encoding, source = html_to_unicode(content_type, safe_to_sniff(data), url=url)
    document = Document(url, encoding, base=url)
    if "xml" in content_type:
        source = xhtml_as_html(source)
    if is_unwieldy(source):
        source, document.note = source[:SURE_CHARS], "read only in part: too many tags, or nested too deeply"
    document.markup, root = parse_flattened(source)
    if document.markup != source:
        document.note = document.note or "nested too deeply: the tags that pile up were read as empty ones"
    _read_tags(document, root)
    document.text = spend_on_text(root)
    return document


def refresh_target(value: str) -> str | None:
    """Where a refresh, in a meta tag or a header, leads."""
    refresh = _REFRESH.match(value)
    return refresh and (refresh[1] or refresh[2] or refresh[3])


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
    if not any(_is_program((script.attr("type") or "").strip()) for script in root.iter_elements("script")):
        return False
    return len(spend_on_text(root.remove("noscript")).encode()) <= _MAX_SHELL_TEXT_BYTES


_MAX_SHELL_TEXT_BYTES, _MAX_NOTICE_CHARS = 100, 400
_SCRIPT_TAG = re.compile("<script", re.IGNORECASE)
_is_program = re.compile(r"|module|.{0,20}(?:java|ecma)script.*", re.IGNORECASE).fullmatch


# Title, links and meta tags

_READ_TAGS = ("a", "area", "frame", "iframe", "meta", "base", "title", "template", "script")
_NOFOLLOW = re.compile(r"(?<![\w-])(?:nofollow|none)(?![\w-])")
_DIRECTIVE_WITH_VALUE = re.compile(r"max-image-preview\s*+:\s*+\w+")
# The HTML standard's "shared declarative refresh steps".
_REFRESH = re.compile(r"\s*+[\d.]++(?=[\s;,])\s*+[;,]?+\s*+(?:url\s*+=\s*+)?+(?:'([^']*)|\"([^\"]*)|(.+))", re.I | re.S)


def _read_tags(document: Document, root: Element) -> None:
    hrefs: list[str | None] = []
    title = base = None
    inert: set[Element] = set()
    for element in root.iter_elements(_READ_TAGS):
        if inert and element in inert:
            continue
        tag = element.tag
        if tag == "a" or tag == "area":
            hrefs.append(element.attr("href"))
        elif tag == "script":
            if "ld+json" in (element.attr("type") or "").lower():
                document.json_ld.append(element.text)
        elif tag == "meta":
            if (name := element.attr("name")) and name.strip().lower() in ("robots", PRODUCT_TOKEN):
                document.nofollow |= forbids_following(element.attr("content") or "")
            elif (name := element.attr("http-equiv")) and name.strip().lower() == "refresh":
                hrefs.append(refresh_target(element.attr("content") or ""))
        elif tag == "title":
            if title is None and element.namespace is Namespace.HTML:
                title = element.text
        elif tag == "base":
            base = element.attr("href") if base is None else base
        elif tag == "template":
            if element.attr("shadowrootmode") is None:
                inert.update(element.iter_elements(_READ_TAGS))
        else:
            hrefs.append(element.attr("src") or None)
    document.hrefs = [href for href in dict.fromkeys(hrefs) if href is not None]
    if title:
        document.title = squeeze(title)
    if base and (declared := resolve(document.url, base, document.encoding)) and len(declared) <= MAX_URL_CHARS:
        document.base = declared
