"""The addresses that a page gives: in its text, its `mailto:` links and its JSON-LD."""

import html
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from itertools import islice
from typing import cast
from urllib.parse import unquote

from crawler.messages import MAX_ADDRESS_CHARS, ExtractionConfig
from crawler.parse.document import Document
from crawler.parse.text.addresses import MAX_LOCAL_CHARS, Span, address_at, find_addresses
from crawler.parse.text.letters import CONTEXT_CHARS, context
from crawler.parse.text.visible import visible_text
from crawler.parse.tree import Element, Text, XPath, drop_comments
from crawler.web.widths import narrow_addresses

_DECOYS = (
    ':is(span, i, b, em, s, del, small, font):is(del, [hidden], [class*="hid" i], [class*="spam" i], .d-none, '
    '[style*="display" i][style*="none" i], [style*="visibility" i][style*="hidden" i])'
)
MAX_AT_SIGNS = 200_000
_FEW_ADDRESSES = 8
_HOLDER_LEVELS = 3
_MAX_HOLDER_ELEMENTS = 20

_MAILTO = re.compile(r"\s*mailto:/*", re.IGNORECASE)
_HOLDERS_OF_AT = XPath(
    "descendant::text()[contains(., '@') or contains(., '＠')]/parent::*[not(self::script or self::style)]"
)
_AT_AND_LABEL = re.compile(r"@(?<=\w@)[\w-]{1,63}\.")
_TOUCHING = re.compile(r"[\w.+&'’-]*")
_AT_AFTER_NAME = re.compile(r'@(?<=[^"/\s]@)')
_ESCAPED_ATS = ("\\u0040", "&#64;", "&#064;", "&#x40;", "%40")
_URL = re.compile(r"https?://\S*")
_JSON_STRING = re.compile(r'("(?:[^"\\]++|\\.)*+"?)(\s*:)?', re.DOTALL)


def make(config: ExtractionConfig) -> Callable[[Document], list[tuple[str, str]]]:
    return EmailParser().parse


class EmailParser:
    """Gives each address once, in lower case, with the words around it."""

    def parse(self, document: Document) -> list[tuple[str, str]]:
        found: dict[str, str] = {}
        with_at = [href for href in document.hrefs if "@" in href or "%" in href or not href.isascii()]
        linked = {address for href in filter(_MAILTO.match, with_at) for address in _recipients(href)}
        text = narrow_addresses(document.text)
        if len(text) > MAX_AT_SIGNS and (last := next(islice(re.finditer("@", text), MAX_AT_SIGNS, None), None)):
            text = text[: last.start()]
            document.note = f"read only in part: it has over {MAX_AT_SIGNS} addresses"
        _add(found, text, _spans_in_text(document, text, linked))
        if (unseen := linked - found.keys()) and document.shown is not None:
            found |= {address: around for address, around in _link_contexts(document.shown, unseen).items() if around}
        if (unseen := linked - found.keys()) and document.root is not None:
            found |= _link_contexts(document.root, unseen)
        for values in _json_ld_values(document.json_ld):
            _add(found, values, list(find_addresses(values)))
        return list(found.items())


def _add(found: dict[str, str], text: str, spans: list[Span]) -> None:
    for span in spans:
        if (address := address_at(text, span)) not in found:
            found[address] = context(text, span.start, span.end)


def _spans_in_text(document: Document, text: str, linked: set[str]) -> list[Span]:
    """Inline elements join, as in `<b>jo</b>@example.org`, unless an address fills one and others merely touch it."""
    if "@" not in text:
        return []
    spans = {span.at: span for span in find_addresses(text)}
    certain = {at for at, span in spans.items() if address_at(text, span) in linked}
    doubtful = [found for found in _AT_AND_LABEL.finditer(text) if found.start() not in certain]
    if len(doubtful) <= _FEW_ADDRESSES:
        doubtful = [found for found in doubtful if not _is_unbroken(text, found.start(), document.markup or "")]
    if not doubtful or len(text) < len(document.text) or (root := document.shown or document.root) is None:
        return list(spans.values())
    written, filling = _addresses_in_nodes(drop_comments(root.remove("script, style")) if document.shown else root)
    disguised = None
    for found in doubtful:
        joined = spans.get(found.start())
        if joined and text[joined.start : joined.end] in written:
            continue
        if joined:
            disguised = disguised_addresses(document.root or root) if disguised is None else disguised
            if address_at(text, joined) in disguised:
                del spans[joined.at]
                continue
        alone = _filling_span(text, found, filling)
        # Text glued to the end can hide an address altogether.
        if alone and (joined or text[alone.end : alone.end + 1].isalnum()):
            spans[alone.at] = alone
    return sorted(spans.values())


def _is_unbroken(text: str, at: int, markup: str) -> bool:
    """Whether the markup has all that touches an `@` in one piece. It costs less than a walk of the tree."""
    before = _TOUCHING.match(text[max(at - MAX_ADDRESS_CHARS, 0) : at][::-1])
    after = _TOUCHING.match(text, at + 1, at + MAX_ADDRESS_CHARS)
    return bool(before and after and text[at - before.end() : after.end()] in markup)


def disguised_addresses(root: Element) -> set[str]:
    """Those with a decoy inside, which a reader is not shown. Each is spelt both with its letters and without."""
    found: set[str] = set()
    for decoy in root.select(_DECOYS):
        before, after = (getattr(node, "data", "") for node in (decoy.previous_sibling, decoy.next_sibling))
        before, after = before[-MAX_ADDRESS_CHARS:], after[:MAX_ADDRESS_CHARS]
        if "@" in before + after and (decoy_text := decoy.text[:MAX_ADDRESS_CHARS]):
            for letters in (decoy_text, ""):
                spans = find_addresses(text := before + letters + after)
                around = (span for span in spans if span.start < len(before) < span.end - len(letters))
                found.update(address_at(text, span) for span in around)
    return found


def _addresses_in_nodes(root: Element) -> tuple[set[str], dict[str, str]]:
    """Those that no tag interrupts; and those that fill an element, by their text up to the domain's first dot."""
    written, filling = set(), {}
    for holder in cast(list[Element], _HOLDERS_OF_AT(root)):
        for position, node in enumerate(holder):
            for span in find_addresses(text := narrow_addresses(node.data) if type(node) is Text else ""):
                written.add(address := text[span.start : span.end])
                if position == 0 and len(text) < 2 * MAX_ADDRESS_CHARS and address == text.strip():
                    filling[text[span.start : text.index(".", span.at) + 1]] = address
    return written, filling


def _filling_span(text: str, at_and_label: re.Match[str], filling: dict[str, str]) -> Span | None:
    at, label_end = at_and_label.span()
    for start in range(max(at - MAX_LOCAL_CHARS, 0), at):
        if (address := filling.get(text[start:label_end])) and text.startswith(address, start):
            # A name cut after its punctuation, as in `<i>jo.</i><i>li@example.org</i>`, is still one name.
            is_cut = start > 1 and text[start - 1] in "._-+" and text[start - 2].isalnum()
            return None if is_cut else Span(start, at, start + len(address))
    return None


def _recipients(href: str) -> Iterator[str]:
    """The addresses that a `mailto:` link writes to (RFC 6068). Its subject and body are not read."""
    path, _, query = _MAILTO.sub("", href, count=1).partition("?")
    headers = (header.partition("=") for header in query.split("&"))
    lists = [path, *(value for name, _, value in headers if name.lower() in ("to", "cc", "bcc"))]
    text = narrow_addresses(unquote(" ".join(lists)))
    return (address_at(text, span) for span in find_addresses(text))


def _link_contexts(root: Element, addresses: set[str]) -> dict[str, str]:
    """For addresses that only a link's target shows: the link's text and the words around it."""
    contexts = dict.fromkeys(sorted(addresses), "")
    text_of = cache(visible_text)
    for link in root.iter_elements(("a", "area")):
        if _MAILTO.match(href := link.attr("href") or ""):
            for address in _recipients(href):
                if contexts.get(address) == "":
                    contexts[address] = _link_context(link, text_of)
    return contexts


def _link_context(link: Element, text_of: Callable[[Element], str]) -> str:
    """Looks in the nearest small element that says more than the link, such as a person's card or table row."""
    label = text_of(link)
    for holder in islice(link.ancestors, _HOLDER_LEVELS):
        if type(holder) is not Element or any(islice(holder.iter_elements(), _MAX_HOLDER_ELEMENTS - 1, None)):
            break
        text = text_of(holder)
        if label and text.count(label) != 1:
            break  # The words around another link of the same label would name the wrong person.
        if len(text) > len(label) + 3:
            start = text.index(label)
            return context(text, start, start + min(len(label), CONTEXT_CHARS))
    return context(label or link.attr("title") or link.attr("aria-label") or "", 0, 0)


def _json_ld_values(blocks: list[str]) -> Iterator[str]:
    """The string values of each JSON-LD block, one a line. Read one by one, since many blocks are not valid JSON."""
    for source in blocks:
        if _AT_AFTER_NAME.search(source) or any(escape in source for escape in _ESCAPED_ATS):
            yield "\n".join(value for value in _string_values(source) if not _URL.fullmatch(value))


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
