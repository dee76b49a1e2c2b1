"""A page as a browser without scripts would read it: its title, its visible text and its links.

This is the hottest code in the product. A page is parsed once, and every walk of the tree runs in C: XSLT for the text,
XPath for what is hidden, a tag filter for the links. UTF-8 goes to the parser as it came; only the text is decoded.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from html import escape
from itertools import islice

from lxml import etree
from w3lib.encoding import html_encoding, html_to_unicode, to_unicode

from crawler.web.robots import PRODUCT_TOKEN
from crawler.web.sitemaps import safe_to_sniff
from crawler.web.traps import MAX_URL_CHARS
from crawler.web.urls import resolve

MAX_NESTING_WORK = 6 * 10**9
"""Tags times the depth at which they stand, which bounds libxml2's searches: about 100,000 unclosed tags."""
MAX_ATTRIBUTES = 1000
SURVEY_FROM_BYTES = 2**19
"""libxml2 takes quadratic time over a tag's attributes, so a page this large is surveyed before a tree is built."""


@dataclass(slots=True)
class Document:
    url: str
    encoding: str
    """The name of a Python codec."""
    tree: etree._Element | None = None
    """The root, with any markup that followed `</html>`. None for plain text. Shared, so never change it."""
    title: str = ""
    text: str = ""
    hrefs: list[str] = field(default_factory=list)
    """Distinct link targets as written, of any scheme."""
    base: str = ""
    """The normalised URL that `hrefs` are relative to."""
    nofollow: bool = False
    note: str = ""
    """Why the page was read only in part, if it was."""


def read_document(url: str, data: bytes, content_type: str, is_html: bool) -> Document:
    """Read the unpacked body of a normalised URL. No body makes this raise."""
    data = safe_to_sniff(data)
    if not is_html:
        encoding, text = html_to_unicode(content_type, data, url=url)
        return Document(url, encoding, text=_tidy(map(_squeeze, _LINE_END.split(text))), base=url)

    document = Document(url, html_encoding(content_type, data, url=url), base=url)
    markup = data if document.encoding == "utf-8" else to_unicode(data, document.encoding).encode()
    markup = markup.removeprefix(b"\xef\xbb\xbf").replace(b"\0", b"")
    if "xml" in content_type:
        markup = _CDATA.sub(lambda section: section[1].replace(b"&", b"&amp;").replace(b"<", b"&lt;"), markup)
    try:
        document.tree, document.note = _parse(markup)
        _read_tags(document, document.tree)
        document.text = visible_text(document.tree)
    except etree.LxmlError as error:
        document.note = f"read only in part: {error}"
    return document


def visible_text(element: etree._Element) -> str:
    """What a reader sees of an element: a line for each block, and single spaces."""
    # Testing each element's attributes in the stylesheet would double its cost. A name costs nothing to test.
    hidden = {found: found.tag for found in _hidden_in(element)}
    try:
        for found in hidden:
            found.tag = "script"
        return _unhidden_text(element)
    finally:
        for found, tag in hidden.items():
            found.tag = tag


def refresh_target(value: str) -> str | None:
    """Where a refresh, in a meta tag or a header, leads."""
    refresh = _REFRESH.match(value)
    return refresh and (refresh[1] or refresh[2] or refresh[3])


def forbids_following(directives: str) -> bool:
    """Whether the value of a robots meta tag or header rules out following links."""
    return _NOFOLLOW.search(_DIRECTIVE_WITH_VALUE.sub("", directives.lower())) is not None


def is_script_shell(document: Document) -> bool:
    """Whether the page has a script, and next to no text but for a notice that it needs scripts."""
    if document.tree is None or len(document.text) > _MAX_SHELL_TEXT_BYTES + _MAX_NOTICE_CHARS:
        return False
    if not any(_is_program(script.get("type", "").strip()) for script in document.tree.iter("script")):
        return False
    notices = (visible_text(notice) for notice in islice(document.tree.iter("noscript"), _MAX_NOTICES))
    return len(document.text.encode()) - len("".join(notices).encode()) <= _MAX_SHELL_TEXT_BYTES


_MAX_SHELL_TEXT_BYTES, _MAX_NOTICE_CHARS, _MAX_NOTICES = 100, 400, 8
_is_program = re.compile(r"|module|.{0,20}(?:java|ecma)script.*", re.IGNORECASE).fullmatch


# The tree

_CDATA = re.compile(rb"<!\[CDATA\[(.*?)(?:\]\]>|\Z)", re.DOTALL)
_BR_END_TAG = re.compile(rb"</br\s*+/?>", re.IGNORECASE)
_parser = etree.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True, collect_ids=False)

_RAW_TEXT_TAGS = frozenset({"script", "style", "xmp", "iframe", "noembed", "noframes", "plaintext"})
_FOLD_AT_DEPTH, _FOLD_TO_DEPTH = 1024, 256
_FEED_BYTES = 2**14


def _parse(markup: bytes) -> tuple[etree._Element, str]:
    markup, note = _fold(markup) if len(markup) >= SURVEY_FROM_BYTES and _is_unwieldy(markup) else (markup, "")
    root = etree.fromstring(markup, _parser)
    # Browsers read </br> as <br>. Asking the parser's log is far cheaper than searching every page.
    if any(error.message.rstrip().endswith("end tag : br") for error in _parser.error_log):
        markup = _BR_END_TAG.sub(b"<br>", markup)
        root = etree.fromstring(markup, _parser)
    if _stopped_early():
        markup, note = _fold(markup)
        root = etree.fromstring(markup, _parser)
        if _stopped_early():
            note = "read only in part: the markup could not be parsed to its end"
    if root is None:
        return _parser.makeelement("html"), note
    # libxml2 starts a new root for markup after </html>, which browsers put in the body.
    for late in list(root.itersiblings("*")):
        late.tag = "div"
        root.append(late)
    return root, note


def _stopped_early() -> bool:
    last = _parser.error_log.last_error
    return last is not None and last.level == etree.ErrorLevels.FATAL


class _Unwieldy(Exception):
    """The markup has to be folded."""


class _Survey:
    """A parser target that stops at the first element that stands too deep or has too many attributes."""

    def __init__(self) -> None:
        self._depth = 0

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._depth += 1
        if self._depth > _FOLD_AT_DEPTH or len(attributes) > MAX_ATTRIBUTES:
            raise _Unwieldy

    def end(self, tag: str) -> None:
        self._depth -= 1

    def close(self) -> None:
        pass


def _is_unwieldy(markup: bytes) -> bool:
    try:
        etree.fromstring(markup, _event_parser(_Survey()))
    except (_Unwieldy, UnicodeError):
        return True
    return False


def _event_parser(target: object) -> etree.HTMLParser:
    return etree.HTMLParser(target=target, encoding="utf-8", huge_tree=True)  # type: ignore[call-overload,no-any-return]


class _Folder:
    """A parser target that writes markup out again, closing elements early where they nest too deeply.

    libxml2 gives up on a tree at 2,048 levels, but sends events at any depth.
    """

    def __init__(self) -> None:
        self.output: list[str] = []
        self.depth = 0
        self.note = ""
        self._open: list[tuple[str, int]] = []
        """The tag and true depth of each element that is open in the output."""

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if len(self._open) >= _FOLD_AT_DEPTH:
            self.output += (f"</{name}>" for name, _ in reversed(self._open[_FOLD_TO_DEPTH:]))
            del self._open[_FOLD_TO_DEPTH:]
        self.depth += 1
        self._open.append((tag, self.depth))
        if len(attributes) > MAX_ATTRIBUTES:
            self.note = f"read only in part: a tag has more than {MAX_ATTRIBUTES} attributes"
        written = "".join(f' {name}="{escape(value)}"' for name, value in islice(attributes.items(), MAX_ATTRIBUTES))
        self.output.append(f"<{tag}{written}>")

    def data(self, text: str) -> None:
        is_raw = self._open and self._open[-1][0] in _RAW_TEXT_TAGS
        self.output.append(text if is_raw else escape(text, quote=False))

    def end(self, tag: str) -> None:
        if self._open and self._open[-1][1] == self.depth:
            self._open.pop()
            if tag != "br":
                self.output.append(f"</{tag}>")
        elif tag in _BLOCK_TAGS:
            self.output.append("<br>")
        self.depth -= 1

    def close(self) -> None:
        pass


def _fold(markup: bytes) -> tuple[bytes, str]:
    folder, work = _Folder(), 0
    parser = _event_parser(folder)
    markup = markup.decode(errors="replace").encode()
    for start in range(0, len(markup), _FEED_BYTES):
        part = markup[start : start + _FEED_BYTES]
        work += folder.depth * part.count(b"<")
        if work > MAX_NESTING_WORK:
            folder.note = "read only in part: the markup is nested too deeply"
            break
        parser.feed(part)
    parser.close()
    return "".join(folder.output).encode(), folder.note


# Title, links and meta tags

_LINK_TAGS = ("a", "area", "frame", "iframe", "meta", "base", "title", "template")
_NOFOLLOW = re.compile(r"(?<![\w-])(?:nofollow|none)(?![\w-])")
_DIRECTIVE_WITH_VALUE = re.compile(r"max-image-preview\s*+:\s*+\w+")
# The HTML standard's "shared declarative refresh steps".
_REFRESH = re.compile(r"\s*+[\d.]++(?=[\s;,])\s*+[;,]?+\s*+(?:url\s*+=\s*+)?+(?:'([^']*)|\"([^\"]*)|(.+))", re.I | re.S)


def _read_tags(document: Document, root: etree._Element) -> None:
    hrefs: list[str | None] = []
    title = base = None
    inert: set[etree._Element] = set()
    for element in root.iter(*_LINK_TAGS):
        if inert and element in inert:
            continue
        tag = element.tag
        if tag == "a" or tag == "area":
            hrefs.append(element.get("href"))
        elif tag == "meta":
            if (name := element.get("name")) and name.strip().lower() in ("robots", PRODUCT_TOKEN):
                document.nofollow |= forbids_following(element.get("content", ""))
            elif (name := element.get("http-equiv")) and name.strip().lower() == "refresh":
                hrefs.append(refresh_target(element.get("content", "")))
        elif tag == "title":
            if title is None and next(element.iterancestors("svg"), None) is None:
                title = element.text or ""
        elif tag == "base":
            base = element.get("href") if base is None else base
        elif tag == "template":
            if element.get("shadowrootmode") is None:
                inert.update(element.iter(*_LINK_TAGS))
        else:
            hrefs.append(element.get("src") or None)
    document.hrefs = [href for href in dict.fromkeys(hrefs) if href is not None]
    if title:
        document.title = _squeeze(title)
    if base and (declared := resolve(document.url, base, document.encoding)) and len(declared) <= MAX_URL_CHARS:
        document.base = declared


# Visible text

_BLOCKS = """
    address article aside blockquote br caption center dd details dialog dir div dl dt fieldset figcaption figure
    footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li main menu nav ol optgroup option p search section
    summary table tr ul
"""
_BLOCK_TAGS = frozenset(_BLOCKS.split())
_BOXES = "td|th|button|select|svg|text"
_PREFORMATTED = "pre|textarea|listing|xmp|plaintext"
# `head` is not among these: libxml2 leaves body elements that it does not know, such as `main`, inside it.
_UNSEEN = (
    "script|style|title|desc|metadata|template[not(@shadowrootmode)]|iframe|noframes|noembed|datalist|rp|audio|video"
    "|annotation|annotation-xml|dialog[not(@open)]"
)
# A page that hides its whole body does so until a script has run. libxml2 lets the void elements swallow what follows.
_NEVER_HIDDEN = frozenset({"html", "body", "embed", "source", "track", "wbr"})
_hidden_attributes = etree.XPath("descendant::*/@hidden")
_style_attributes = etree.XPath("descendant::*/@style")
_hides = re.compile(r"(?<![\w-])(?:display\s*:\s*none|visibility\s*:\s*hidden)").search
_is_plain_name = re.compile(r"[\w:.-]+", re.ASCII).fullmatch  # lxml refuses to give back any other

# The stylesheet marks line ends with a character that has no place in text.
_BREAK = "\x7f"

_write_text = etree.XSLT(
    etree.XML(f"""
<stylesheet version="1.0" xmlns="http://www.w3.org/1999/XSL/Transform">
  <output method="text" encoding="utf-8"/>
  <template match="/">
    <variable name="all"><apply-templates/></variable>
    <value-of select="normalize-space($all)"/>
  </template>
  <template match="{_UNSEEN}"/>
  <template match="{"|".join(sorted(_BLOCK_TAGS))}">{_BREAK}<apply-templates/>{_BREAK}</template>
  <template match="{_BOXES}"><text> </text><apply-templates/><text> </text></template>
  <template match="{_PREFORMATTED}">
    <variable name="kept">{_BREAK}<apply-templates/>{_BREAK}</variable>
    <value-of select="translate($kept, '&#10;&#13;', '{_BREAK * 2}')"/>
  </template>
</stylesheet>"""),
    access_control=etree.XSLTAccessControl.DENY_ALL,
)

_LINE_END = re.compile(f"[\n\r{_BREAK}]")
_UNSHOWN_CHARS = re.compile(f"[\x00-\x08\x0b\x0e-\x1f{_BREAK}\N{SOFT HYPHEN}]")


def _hidden_in(element: etree._Element) -> list[etree._Element]:
    attributes = [value for value in _hidden_attributes(element) if value != "until-found"]
    attributes += [
        value
        for value in _style_attributes(element)
        if ("none" in (style := value.lower()) or "hidden" in style) and _hides(style)
    ]
    owners = (attribute.getparent() for attribute in attributes)
    return [owner for owner in owners if owner.tag not in _NEVER_HIDDEN and _is_plain_name(owner.tag)]


def _unhidden_text(element: etree._Element) -> str:
    marked = bytes(_write_text(element)).decode(errors="replace")  # type: ignore[call-overload]
    # The stylesheet has squeezed plain white space. Every other kind is unprintable, as are control characters.
    lines = map(str.strip, marked.split(_BREAK))
    return _tidy([line if line.isprintable() else _squeeze(line) for line in lines if line])


def _squeeze(line: str) -> str:
    return " ".join(_UNSHOWN_CHARS.sub("", line).split())


def _tidy(lines: Iterable[str]) -> str:
    return "\n".join(filter(None, lines))
