"""The addresses that a page gives: in its text, its `mailto:` links and its JSON-LD."""

import html
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import unquote

from lxml import etree

from crawler.parse.addresses import Span, address_at, find_addresses
from crawler.parse.document import Document, visible_text
from crawler.parse.letters import CONTEXT_CHARS, context
from crawler.parse.plugins import ParserBase

_MAILTO = re.compile(r"\s*mailto:/*", re.IGNORECASE)
_TEXTS_WITH_AT = etree.XPath("//text()[not(parent::script or parent::style)][contains(., '@')]")
_MAY_HOLD_ADDRESS = re.compile(r'@(?<=[^"/\s]@)|\\u0040|&#0*64;|&#[xX]0*40;|&commat;|%40')
_JSON_STRING = re.compile(r'("(?:[^"\\]++|\\.)*+"?)(\s*:)?', re.DOTALL)


class EmailParser(ParserBase):
    """Gives each address once, in lower case, with the words around it."""

    name = "emails"

    def parse(self, document: Document) -> list[tuple[str, str]]:
        found: dict[str, str] = {}
        linked = {address for href in filter(_MAILTO.match, document.hrefs) for address in _recipients(href)}
        _add(found, document.text, _spans_in_text(document, linked))
        if document.tree is not None:
            if unseen := linked - found.keys():
                found |= _link_contexts(document.tree, unseen)
            for values in _json_ld_values(document.tree):
                _add(found, values, list(find_addresses(values)))
        return list(found.items())


def _add(found: dict[str, str], text: str, spans: list[Span]) -> None:
    for span in spans:
        if (address := address_at(text, span)) not in found:
            found[address] = context(text, span.start, span.end)


def _spans_in_text(document: Document, linked: set[str]) -> list[Span]:
    """Inline elements join, as in `<b>jo</b>@example.org`, unless an address fills one and others merely touch it."""
    text = document.text
    spans = list(find_addresses(text))
    if document.tree is None or all(address_at(text, span) in linked for span in spans):
        return spans
    written: set[str] = set()
    filling: set[str] = set()
    for node in _TEXTS_WITH_AT(document.tree):
        for span in find_addresses(node):
            written.add(address := node[span.start : span.end])
            if node.is_text and address == node.strip():
                filling.add(address)
    return [span if text[span.start : span.end] in written else _unglue(text, span, filling) for span in spans]


def _unglue(text: str, span: Span, filling: set[str]) -> Span:
    for start in range(span.start, span.at):
        # A name cut after its punctuation, as in `<i>jo.</i><i>li@example.org</i>`, is still one name.
        if start == span.start or text[start - 1].isalnum():
            for end in range(span.end, span.at + 3, -1):
                if text[start:end] in filling:
                    return Span(start, span.at, end)
    return span


def _recipients(href: str) -> Iterator[str]:
    """The addresses that a `mailto:` link writes to (RFC 6068). Its subject and body are not read."""
    path, _, query = _MAILTO.sub("", href, count=1).partition("?")
    headers = (header.partition("=") for header in query.split("&"))
    lists = [path, *(value for name, _, value in headers if name.lower() in ("to", "cc", "bcc"))]
    text = unquote(" ".join(lists))
    return (address_at(text, span) for span in find_addresses(text))


def _link_contexts(tree: etree._Element, addresses: set[str]) -> dict[str, str]:
    """For addresses that only a link's target shows: the link's text and the text that touches it."""
    contexts = dict.fromkeys(sorted(addresses), "")
    for link in tree.iter("a", "area"):
        if _MAILTO.match(href := link.get("href", "")):
            for address in _recipients(href):
                if contexts.get(address) == "":
                    contexts[address] = _link_context(link)
    return contexts


def _link_context(link: etree._Element) -> str:
    previous, parent = link.getprevious(), link.getparent()
    before = (previous.tail if previous is not None else parent.text if parent is not None else "") or ""
    label = (visible_text(link) or link.get("title") or link.get("aria-label") or "")[: 2 * CONTEXT_CHARS]
    return context(f"{before}{label}{link.tail or ''}", len(before), len(before) + len(label))


def _json_ld_values(tree: etree._Element) -> Iterator[str]:
    """The string values of each JSON-LD block, one a line. Read one by one, since many blocks are not valid JSON."""
    for script in tree.iter("script"):
        if "ld+json" in script.get("type", "").lower() and _MAY_HOLD_ADDRESS.search(source := script.text or ""):
            yield "\n".join(_string_values(source))


def _string_values(source: str) -> Iterator[str]:
    key = ""
    for literal, colon in _JSON_STRING.findall(source):
        if colon:
            key = literal
        elif key not in ('"@context"', '"@type"'):
            with suppress(ValueError):
                # An escape can name half a surrogate pair, which no message could carry.
                value = html.unescape(json.loads(literal, strict=False)).encode(errors="replace").decode()
                yield " ".join(_recipients(value)) if _MAILTO.match(value) else value
