"""Markup to a tree, by the HTML standard's rules, and what to do with markup that strains them.

This is the only module that imports turbohtml. Others take its types from here.
"""

import re
import time
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import TYPE_CHECKING, cast

import turbohtml
from turbohtml import Document
from turbohtml import Element as Element
from turbohtml import Markdown as Markdown
from turbohtml import Namespace as Namespace
from turbohtml import Node as Node
from turbohtml import Text as Text
from turbohtml import XPath as XPath

if TYPE_CHECKING:
    from lxml.html import HtmlElement

RootNode = Document
"""What stands above the `html` element."""

_BLOCKS = """
    address article aside blockquote body caption center dd details dir div dl dt fieldset figcaption figure footer form
    h1 h2 h3 h4 h5 h6 header hgroup hr html legend li main menu nav ol optgroup option p search section summary table
    tbody tfoot thead tr ul
"""
BLOCK_TAGS = frozenset([*_BLOCKS.split(), "td", "th"])

MAX_TREE_CPU_S = 2.0
"""The standard's rules take quadratic time, or much memory, over some markup. A dense table of 10 MiB needs 0.3 s."""
SURE_CHARS = 2**18
"""Markup this short, or with no more tags than `_SURE_TAGS`, is soon parsed whatever it holds."""
_SURE_TAGS = 50_000
_TRIAL_STEP_CHARS = 2**11
MAX_NODES = 2_000_000
"""Elements and texts. A dense table of 10 MiB has 1.6 million."""
_MAX_TRIAL_BYTES = 280 * 2**20
_SHORT_CHARS = 2**15
_count_elements = turbohtml.XPath("count(descendant::*)")
_count_nodes = turbohtml.XPath("count(descendant::node())")

MAX_DEPTH = 512
"""turbohtml's limit. Past it, an element's content is put after the element, and a script would become text."""
_PILE = 8
_FLATTENINGS = 4
_FORMATTING_TAGS = ("a", "b", "big", "code", "em", "font", "i", "nobr", "s", "small", "strike", "strong", "tt", "u")
_MAX_COPIED_CHARS = 2**23
_CHARS_AROUND_ATTRIBUTE = 8
_SURE_TO_READ_CHARS, _SURE_TO_WRITE_CHARS = 2**30, 2**26
"""Were each formatting tag as long as the page, so many characters could still be read in turn, or held at once."""
_first_too_deep = turbohtml.XPath(f"descendant::*[ancestor::*[{MAX_DEPTH - 1}]][1]/ancestor::*")
_comments = turbohtml.XPath("descendant::comment()")

# What XHTML means by these, HTML's parser does not. Only `br` makes anything of a void element's end tag.
_XML_ONLY = re.compile(r"<!\[CDATA\[(.*?)(?:\]\]>|\Z)|<(?!br\b)([a-zA-Z][\w:-]*+)([^<>]*)/>", re.DOTALL)
_DEFAULT_NAMESPACE = re.compile(r'(<[^<>]*?) xmlns="[^"]*"')
_PREFIX = re.compile(r' xmlns:([\w.-]+)="([^"]*)"')


def parse(markup: str, *, scripting: bool = False) -> Element:
    root = turbohtml.parse(markup, positions=False, scripting=scripting, allow_declarative_shadow_roots=False).root
    assert root is not None
    return root


def parse_xml(markup: str) -> tuple[Element, dict[str, str]]:
    """The tree and its prefixes. Mistakes are mended, and names that have no prefix need none in a query."""
    from lxml import etree

    parser = etree.XMLParser(recover=True, resolve_entities=False, encoding="utf-8")
    try:
        mended = etree.tostring(etree.fromstring(markup.strip().encode(), parser), encoding="unicode")
        root = turbohtml.parse_xml(_DEFAULT_NAMESPACE.sub(r"\1", mended)).root
    except (etree.XMLSyntaxError, TypeError, turbohtml.HTMLParseError):
        return parse(markup), {}
    assert root is not None
    return root, dict(_PREFIX.findall(mended))


def as_lxml(root: Element) -> "HtmlElement":
    from lxml import html

    return html.document_fromstring(root.encode(), html.HTMLParser(encoding="utf-8", remove_pis=True, huge_tree=True))


def xhtml_as_html(markup: str) -> str:
    def rewrite(found: re.Match[str]) -> str:
        section, tag, attributes = found.groups()
        return f"<{tag}{attributes}></{tag}>" if tag else turbohtml.escape(section, quote=False)

    return _XML_ONLY.sub(rewrite, markup)


def is_unwieldy(markup: str) -> bool:
    """Tries the markup on a slower parser, which can be stopped."""
    if len(markup) <= SURE_CHARS or markup.count("<") <= _SURE_TAGS:
        return False
    import psutil

    give_up_at, memory = time.process_time() + MAX_TREE_CPU_S, psutil.Process().memory_info
    most_bytes = memory().rss + _MAX_TRIAL_BYTES
    with turbohtml.IncrementalParser(positions=False) as parser:
        for step, start in enumerate(range(0, len(markup), _TRIAL_STEP_CHARS)):
            parser.feed(markup[start : start + _TRIAL_STEP_CHARS])
            if time.process_time() > give_up_at or (step % 16 == 0 and memory().rss > most_bytes):
                return True
        return cast(float, _count_nodes(parser.close())) > MAX_NODES


def parse_without_comments(markup: str) -> Element:
    """A tree for others, who may write all of it out."""
    root = parse(markup)
    if _copies_outweigh(root, markup, _SURE_TO_WRITE_CHARS):
        root = parse(_emptied(markup, _FORMATTING_TAGS))
    return drop_comments(root)


def drop_comments(root: Element) -> Element:
    """Frameworks put comments between the parts of a price or an address."""
    for comment in cast(list[Node], _comments(root)):
        comment.extract()
    root.normalize()
    return root


def parse_flattened(markup: str) -> tuple[str, Element]:
    """The markup and its tree. Tags that pile up, as when one is never closed, are made empty."""
    root = parse(markup)
    for _ in range(_FLATTENINGS):
        if not (piled := _piled_tags(root, markup)):
            break
        del root
        root = parse(markup := _emptied(markup, piled))
    return markup, root


def _emptied(markup: str, tags: Sequence[str]) -> str:
    for tag in tags:
        empty = "area" if tag == "a" else "br" if tag in BLOCK_TAGS else "wbr"
        markup = re.sub(rf"</?{re.escape(tag)}(?=[\s/>])", f"<{empty}", markup, flags=re.IGNORECASE)
    return markup


def _copies_outweigh(root: Element, markup: str, sure_chars: int) -> bool:
    """Each later block gets a copy of an unclosed formatting tag. All share its attributes until those are read."""
    if not any(islice(root.iter_elements(_FORMATTING_TAGS), sure_chars // (len(markup) + 1), None)):
        return False
    room = 2 * len(markup) + _MAX_COPIED_CHARS
    for element in root.iter_elements(_FORMATTING_TAGS):
        for name in element.attrs:
            room -= len(name) + len(element.attr(name) or "") + _CHARS_AROUND_ATTRIBUTE
        if room < 0:
            return True
    return False


def _piled_tags(root: Element, markup: str) -> Sequence[str]:
    if len(markup) <= _SHORT_CHARS and cast(float, _count_elements(root)) < MAX_DEPTH - 1:
        return []
    # A branch that is too deep has this many elements in a row in its lower half, so a sample cannot miss it.
    half = MAX_DEPTH // 2
    samples = list(islice(root.iter_elements(), half - 1, None, half))
    may_be_heavy = (len(samples) + 1) * half * len(markup) > _SURE_TO_READ_CHARS
    if may_be_heavy and _copies_outweigh(root, markup, _SURE_TO_READ_CHARS):
        return _FORMATTING_TAGS
    if not any(len(list(sample.ancestors)) >= half for sample in samples):
        return []
    tags = Counter(element.tag for element in cast(list[Element], _first_too_deep(root)))
    return [tag for tag, count in tags.items() if count >= _PILE]


def detect_language(text: str) -> tuple[str | None, float]:
    """Its ISO 639-3 code, and how sure that is from 0 to 1."""
    from turbohtml import detect

    match = detect.detect_language(text)
    return match.language, match.confidence
