"""The kinds of file that are read, and which one a response is. Nothing else in the package decides that."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from crawler.options import CrawlOptions
from crawler.web.compression import GZIP_MAGIC, peek
from crawler.web.sitemaps import SNIFF_BYTES, first_tag, is_listing, opening_text

_NEVER = b"(?!)"


class FileKind(NamedTuple):
    """A kind of file, which `read` in `crawler/parse/readers/<name>.py` turns into a `Document`."""

    name: str
    """Also the first word of a page's routing key."""
    when: Callable[[CrawlOptions], object] | None = None
    """Whether a crawl reads it. None for those that `kind_of` knows by itself, which every crawl reads."""
    opens: bytes = _NEVER
    """A regular expression for its first bytes, which beat any declared type."""
    types: str = "(?!)"
    """A regular expression for its declared types, which count unless the bytes are HTML or a sitemap."""
    endings: str = ""
    """Its file endings, with spaces between. Links to these are then not skipped as media files."""
    apart: bool = False
    """Whether it is always read in a child process, where its time and its memory are bounded."""


KINDS = {
    kind.name: kind
    for kind in [
        FileKind("html"),
        FileKind("text"),
        FileKind("sitemap"),
        FileKind("vcard", lambda options: options.focus == "contacts", rb"(?i)(?:\xef\xbb\xbf)?\s*BEGIN:VCARD"),
        FileKind("pdf", lambda options: options.documents, rb"(?:\xef\xbb\xbf|\s)*%PDF-", endings="pdf", apart=True),
        FileKind(
            "office",
            lambda options: options.documents,
            rb"PK\x03\x04|\xd0\xcf\x11\xe0",
            endings="doc docx xls xlsx",
            apart=True,
        ),
        FileKind(
            "json",
            when=lambda options: any("json:" in rule for rule in (options.item, *options.fields.values())),
            opens=rb'(?:\xef\xbb\xbf)?\s*(?:\{\s*["}]|\[\s*[\[\]{"])',
            types=r".*[/+-](?:nd)?json",
        ),
        FileKind("data", when=lambda _: False),  # What a spider asks for, if it is of no other kind.
        FileKind("css", when=lambda options: options.assets or options.check_links, types="text/css"),
        # Last, since it takes types that a reader above may want.
        FileKind(
            "asset",
            when=lambda options: options.assets,
            types=r"(?:image|font)/.+|.+(?:java|ecma)script|application/(?:.*font.*|octet-stream)",
        ),
    ]
}

DOCUMENT_KINDS = ("pdf", "office")
DOCUMENT_PASSED_OVER = "a document, not a text page"
"""The detail of its URL."""

_HTML_TYPES = frozenset({"text/html", "application/xhtml+xml", "application/vnd.wap.xhtml+xml"})
_UNKNOWN_TYPES = frozenset({"unknown/unknown", "application/unknown", "*/*"})
_FEED_TYPES = frozenset({"application/rss+xml", "application/atom+xml"})
_TEXT_TYPES_FOR_MACHINES = frozenset(
    {"text/css", "text/javascript", "text/ecmascript", "text/json", "text/xml", "text/xsl", "text/event-stream"}
)
_DOWNLOAD_TYPES = frozenset({"application/octet-stream", "binary/octet-stream"})
_SURE_HTML_TAGS = frozenset({"html", "head", "body"})
_HTML_DOCTYPE = re.compile(r"\s*<!doctype\s+html", re.IGNORECASE)

_BINARY_SIGNATURES = (b"%PDF-", b"%!PS-", b"\x89PNG", b"GIF87a", b"GIF89a", b"\xff\xd8\xff", b"PK\x03\x04", GZIP_MAGIC)
_UTF16_STARTS = (b"\xff\xfe", b"\xfe\xff")
# The "binary data bytes" of the WHATWG MIME sniffing standard.
_BINARY_BYTES = bytes([*range(0x09), 0x0B, *range(0x0E, 0x1B), *range(0x1C, 0x20)])
_STARTS_WITH_TAG = re.compile(rb"(?:\xef\xbb\xbf)?[\s\0]*<[!?a-zA-Z]")
_ASCII_AS_UTF16 = re.compile(rb"(?:[\t\n\r -~]\0){4}|(?:\0[\t\n\r -~]){4}")
_BINARY_SNIFF_BYTES = 1024
_MAX_STRAY_BYTES_PERCENT = 2
_OPENS_AS_HTML = re.compile(rb"\s{0,200}(?:<\?xml[^>]{0,200}>\s{0,200})?<(?:!doctype\s)?html", re.IGNORECASE)


def kinds_switched_on(options: CrawlOptions) -> tuple[str, ...]:
    return tuple(kind.name for kind in KINDS.values() if kind.when and kind.when(options))


def endings_read(options: CrawlOptions) -> frozenset[str]:
    return frozenset(ending for name in kinds_switched_on(options) for ending in KINDS[name].endings.split())


def kind_of(content_type: str, body: bytes, encoding: str, switched_on: Sequence[str] = ()) -> str:
    """The kind of a 2xx response, whose body is still in its content coding: one of `KINDS`, or `other`."""
    declared = content_type.partition(";")[0].partition(",")[0].strip().lower()
    if declared in _HTML_TYPES and not (switched_on and any(KINDS[name].opens != _NEVER for name in switched_on)):
        return "html"  # Not unpacked here. See `confirmed_kind`.
    start = peek(body, encoding, SNIFF_BYTES)
    found = "html" if declared in _HTML_TYPES else _sniffed_kind(declared, start)
    for kind in map(KINDS.__getitem__, switched_on):
        if re.match(kind.opens, start) or (found in ("text", "other") and re.fullmatch(kind.types, declared)):
            return kind.name
    return found


def confirmed_kind(kind: str, data: bytes) -> str:
    """A second look at what was taken for a page or a text, now that its body is unpacked."""
    if kind not in ("html", "text") or _OPENS_AS_HTML.match(data):
        return kind
    return "sitemap" if is_listing(data) else "other" if looks_binary(data) else kind


def is_document(data: bytes) -> bool:
    """Whether unpacked bytes are of a kind that `--documents` reads, as far as can be told without opening them."""
    if data.startswith(b"PK"):
        return b"word/document" in data or b"xl/workbook" in data
    return any(re.match(KINDS[name].opens, data) for name in DOCUMENT_KINDS)


def is_html(content_type: str, data: bytes) -> bool:
    return confirmed_kind(kind_of(content_type, data, ""), data) == "html"


def _sniffed_kind(declared: str, start: bytes) -> str:
    if start.startswith(GZIP_MAGIC):
        return "sitemap" if is_listing(start) else "other"
    if looks_binary(start):
        return "other"

    is_unknown = "/" not in declared or declared in _UNKNOWN_TYPES
    text = opening_text(start)
    tag = first_tag(text)
    if declared in _FEED_TYPES or (tag and is_listing(start)):
        return "sitemap"
    if tag in _SURE_HTML_TAGS or _HTML_DOCTYPE.match(text):
        return "html"
    if (tag or text.lstrip().startswith("<!--")) and (is_unknown or declared in _DOWNLOAD_TYPES):
        return "other" if tag == "svg" or text.lstrip().startswith("<?xml") else "html"
    if is_unknown or (declared.startswith("text/") and declared not in _TEXT_TYPES_FOR_MACHINES):
        return "text"
    return "sitemap" if is_listing(start) else "other"


def looks_binary(data: bytes) -> bool:
    """Whether unpacked bytes are no text at all. A stray control character does not condemn a page."""
    start = data[:_BINARY_SNIFF_BYTES]
    if start.startswith(_BINARY_SIGNATURES):
        return True
    if _STARTS_WITH_TAG.match(start) or start.startswith(_UTF16_STARTS) or _ASCII_AS_UTF16.match(start):
        return False
    stray_bytes = len(start) - len(start.translate(None, _BINARY_BYTES))
    return stray_bytes > max(1, len(start) * _MAX_STRAY_BYTES_PERCENT // 100)
