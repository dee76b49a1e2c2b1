"""Sitemaps and feeds, as sites really write them.

The XML parser never sees a DOCTYPE or an ampersand, so there is nothing for it to fetch or expand.
It builds no tree. lxml and w3lib are imported on use, since downloaders need only to recognise a listing.
"""

import html
import re
from collections.abc import Mapping

from crawler.messages import Listing
from crawler.web.compression import GZIP_MAGIC, Corrupt, TooLarge, peek, unpack
from crawler.web.traps import MAX_URL_CHARS
from crawler.web.urls import resolve

MAX_SITEMAP_BYTES = 50 * 2**20
MAX_LISTED_URLS = 500_000
MAX_LISTED_CHARS = 12 * 2**20
"""With the limit above, this keeps a listing within one broker message."""
SNIFF_BYTES = 4096

_ROOT_TAGS = frozenset({"urlset", "sitemapindex", "rss", "feed", "rdf"})
_URL_TAGS = frozenset({"loc", "url", "sitemap", "link", "guid", "lastmod"})
_MAX_LASTMOD_CHARS = 40
_FIRST_TAG = re.compile(
    r"(?:\s++|<\?[^>]*+>|<!--.*?-->|<!doctype[^>\[]*+(?:\[.*?\]\s*+)?>)*+<(?:[\w.-]++:)?([a-z][\w.-]*+)[\s/>]",
    re.IGNORECASE | re.DOTALL,
)
_COMMENT_OR_ROOT = re.compile(
    rf"<!--.*?(?:-->|\Z)|(<(?:[\w.-]++:)?(?:{'|'.join(sorted(_ROOT_TAGS))})[\s/>])", re.IGNORECASE | re.DOTALL
)
# After its first error libxml2 drops every "&amp;", and sloppy files are full of bare ampersands. So it is given DEL
# in their place, and we read the references in URLs ourselves.
_HIDE_AMPERSANDS = bytes.maketrans(b"&", b"\x7f")
_REFERENCE = re.compile(r"&(?:amp|lt|gt|quot|apos|#[0-9]{1,7}|#x[0-9a-fA-F]{1,6});")
_CONTROL_BYTES = bytes(byte for byte in range(32) if byte not in b"\t\n\r")
_URL_LINE = re.compile(r"(?<![^\r\n])[ \t]*+(https?://[^\r\n]++)", re.IGNORECASE)
_is_bare_url = re.compile(r"https?://\S+", re.IGNORECASE).fullmatch
_XML_BASE = "{http://www.w3.org/XML/1998/namespace}base"


def read_listing(data: bytes, url: str) -> Listing:
    """The URLs in a sitemap, a sitemap index or a feed, which may be a gzip file. Raises TooLarge or Corrupt."""
    from w3lib.encoding import html_to_unicode

    if data.startswith(GZIP_MAGIC):
        data = unpack(data, "gzip", MAX_SITEMAP_BYTES)
    if len(data) > MAX_SITEMAP_BYTES:
        raise TooLarge(f"a sitemap of more than {MAX_SITEMAP_BYTES} bytes")
    _, text = html_to_unicode(None, safe_to_sniff(data), url=url)
    found = _Found()
    try:
        root = next((match for match in _COMMENT_OR_ROOT.finditer(text) if match[1]), None)
        if root:
            # What follows the last tag is half a URL at best.
            xml = text[root.start() : text.rfind(">") + 1].encode()
            del text, root
            _read_xml(xml, url, found)
        else:
            for line in _URL_LINE.finditer(text):
                found.add(found.pages, url, line[1])
            if not found.pages and text.strip():
                raise Corrupt("not a sitemap or a feed")
    except _Full:
        found.note = f"read only in part: lists more than {MAX_LISTED_URLS} URLs or {MAX_LISTED_CHARS} characters"
    lastmods = [found.lastmods.get(page, "") for page in found.pages] if found.lastmods else []
    return Listing(list(found.pages), list(found.sitemaps), found.note, lastmods)


def is_listing(data: bytes) -> bool:
    """Whether a body opens as an XML sitemap, a feed, or a list of nothing but URLs, gzipped or not."""
    start = peek(data, "gzip", SNIFF_BYTES) if data.startswith(GZIP_MAGIC) else data[:SNIFF_BYTES]
    text = opening_text(start).lstrip()
    if text.startswith("<"):
        tag = first_tag(text)
        return tag in _ROOT_TAGS and (tag != "rdf" or "purl.org/rss/" in text)
    if text[:4].lower() != "http":
        return False
    lines = text.splitlines()
    if len(start) == SNIFF_BYTES and len(lines) > 1:
        lines.pop()
    return all(_is_bare_url(line) for line in map(str.strip, lines) if line)


def opening_text(start: bytes) -> str:
    """The ASCII in a body's first bytes, which is enough to recognise it by, in UTF-16 too."""
    return start.lstrip(b"\xef\xbb\xbf\xfe\xff").replace(b"\0", b"").decode("ascii", "replace")


def safe_to_sniff(data: bytes) -> bytes:
    """w3lib 2.6 panics, with an error that is no `Exception`, on a body that ends in "<meta"."""
    return data + b" " if data[-5:].lower() == b"<meta" else data


def first_tag(text: str) -> str:
    """The lower-case local name of the element that a text opens with, if it opens with one."""
    match = _FIRST_TAG.match(text)
    return match[1].lower() if match else ""


class _Full(Exception):
    """The listing has reached a limit."""


class _Found:
    def __init__(self) -> None:
        self.pages: dict[str, None] = {}
        self.sitemaps: dict[str, None] = {}
        self.lastmods: dict[str, str] = {}
        self.note = ""
        self._count = self._chars = 0

    def add(self, urls: dict[str, None], base: str, written: str) -> str | None:
        if not (written := written.strip()):
            return None
        url = resolve(base, written)
        self._count += 1
        self._chars += len(url or "")
        if self._count > MAX_LISTED_URLS or self._chars > MAX_LISTED_CHARS:
            raise _Full
        if url:
            urls[url] = None
        return url


class _Entries:
    """A parser target that knows an address by its parent, so wrong and missing namespaces do no harm."""

    def __init__(self, url: str, found: _Found) -> None:
        self._found = found
        self._open = [("", url)]
        """The name and base URL of each open element."""
        self._text: list[str] = []
        self._is_leaf = False
        self._page: str | None = None
        self._lastmod = ""
        self._permalink = ""
        self._item_has_link = False

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        name = tag.rpartition("}")[2].rpartition(":")[2].lower()
        parent, base = self._open[-1]
        if name == "loc" and ("sitemap-image" in tag or "sitemap-video" in tag):
            name = "media"
        if attributes:
            if _XML_BASE in attributes:
                declared = resolve(base, _unescape(attributes[_XML_BASE]))
                base = declared if declared and len(declared) <= MAX_URL_CHARS else base
            if name == "link" and parent == "entry" and attributes.get("rel", "alternate") == "alternate":
                self._found.add(self._found.pages, base, _unescape(attributes.get("href", "")))
            elif name == "guid" and attributes.get("isPermaLink") == "false":
                name = "id"
        self._open.append((name, base))
        self._text.clear()
        self._is_leaf = True

    def data(self, text: str) -> None:
        self._text.append(text)

    def end(self, tag: str) -> None:
        name, base = self._open.pop()
        parent, found = self._open[-1][0], self._found
        text = _unescape("".join(self._text)) if self._is_leaf and name in _URL_TAGS else ""
        self._is_leaf = False
        # Sloppy files leave out either `loc` or the element around it.
        place = parent if name == "loc" else name if parent in ("urlset", "sitemapindex") else ""
        if place in ("url", "urlset"):
            self._page = found.add(found.pages, base, text) or self._page
            if name == "url":
                if self._page and self._lastmod:
                    found.lastmods[self._page] = self._lastmod
                self._page, self._lastmod = None, ""
        elif parent == "url" and name == "lastmod":
            self._lastmod = text.strip()[:_MAX_LASTMOD_CHARS]
        elif place in ("sitemap", "sitemapindex"):
            found.add(found.sitemaps, base, text)
        elif parent == "item" and name == "link" and text.strip():
            found.add(found.pages, base, text)
            self._item_has_link = True
        elif parent == "item" and name == "guid" and _is_bare_url(text.strip()):
            self._permalink = text
        elif name == "item":
            found.add(found.pages, base, "" if self._item_has_link else self._permalink)
            self._permalink, self._item_has_link = "", False

    def close(self) -> None:
        pass


def _read_xml(xml: bytes, url: str, found: _Found) -> None:
    from lxml import etree

    xml = xml.translate(_HIDE_AMPERSANDS, _CONTROL_BYTES)
    parser = etree.XMLParser(  # type: ignore[call-overload]
        target=_Entries(url, found), encoding="utf-8", recover=True, huge_tree=True, no_network=True
    )
    try:
        etree.fromstring(xml, parser)
    except etree.XMLSyntaxError:
        if not (found.pages or found.sitemaps):
            raise Corrupt("not a sitemap or a feed") from None
    if faults := parser.error_log.filter_from_fatals():
        found.note = f"may be read only in part: broken XML ({faults[0].message.strip()[:100]})"


def _unescape(text: str) -> str:
    if "\x7f" not in text:
        return text
    return _REFERENCE.sub(lambda reference: html.unescape(reference[0]), text.replace("\x7f", "&"))
