"""What a reader sees of a page: a line for each block, and single spaces.

turbohtml writes the text in C, but would also draw lists and tables. So the tree is first reduced to `div`, `br` and
inline elements, which leaves it only lines to break and white space to squeeze.
"""

import re
from collections.abc import Iterable
from copy import deepcopy
from itertools import pairwise

from crawler.parse.text.edges import LABELS, beside_addresses, between_links
from crawler.parse.text.hidden import HiddenParts, is_hidden
from crawler.parse.tree import BLOCK_TAGS, Element, Namespace, Text

_PREFORMATTED = frozenset({"pre", "textarea", "listing", "xmp", "plaintext"})
_CELLS = ("td", "th")
_BOXES = frozenset({"button", "select", "svg", "text"})
_UNSEEN = frozenset(
    {"title", "desc", "metadata", "template", "iframe", "audio", "video", "annotation", "annotation-xml", "dialog"}
    | {"rt", "rp", "rtc"}
)
"""Besides those that turbohtml leaves out itself, such as `script` and `head`."""
_OTHER_BLOCKS = tuple(BLOCK_TAGS - {"div", *_CELLS})
_SPECIAL_TAGS = tuple(_PREFORMATTED | _BOXES | _UNSEEN)

_NOT_PLAIN = frozenset({*_SPECIAL_TAGS, "script", "style", "head", "noscript"})
_PLAIN_INLINE = frozenset({"span", "b", "i", "em", "strong", "small", "font", "u", "code", "abbr", "time", "img"})

_BREAK = "\x7f"
"""Stands for a line end that must outlast the squeezing. It has no place in text."""
_JOINER = "\N{SOFT HYPHEN}"
"""Keeps two links from touching, and is dropped with the other characters that are not shown."""
_LINE_END = re.compile(f"[\n\r{_BREAK}]")
_UNSHOWN_CHARS = re.compile(f"[\x00-\x08\x0e-\x1b{_BREAK}\N{SOFT HYPHEN}]")


def visible_text(element: Element) -> str:
    """Also of one that is itself hidden, since it was asked for."""
    # Most links and fields need a tenth of the work.
    if element.tag not in _NOT_PLAIN and all(map(_only_holds_text, element.iter_elements())):
        return squeeze(element.text)
    if not any(element.stripped_strings):
        return ""
    copy = deepcopy(element)
    for name in ("hidden", "style"):
        copy.attrs.pop(name, None)
    return spend_on_text(Element("div", children=[copy]))


def spend_on_text(root: Element) -> str:
    """As `visible_text` for a block, without making a copy: the tree is spoilt."""
    hidden = HiddenParts(root)
    for element in list(root.iter_elements(_SPECIAL_TAGS)):
        _reduce_special(element)
    for element in list(root.iter_elements(_OTHER_BLOCKS, True)):
        element.tag = "div"
    for element in list(root.iter_elements(_CELLS)):
        element.insert_before(Text(" "))
    # turbohtml ends a block's line only where its parent is a block too.
    for element in root.select(":not(div) > div"):
        element.insert_after(Text(_BREAK))
    hidden.take_out_doubtful()
    text = _with_gaps(root)
    if hidden.put_back_articles(text, Element.to_text):
        text = _with_gaps(root)
    lines = filter(None, map(str.strip, text.replace(_BREAK, "\n").split("\n")))
    # Plain white space is squeezed already. Every other kind is unprintable, as are control characters.
    return _join([line if line.isprintable() else squeeze(line) for line in lines])


def plain_text(text: str) -> str:
    """The same for a text that has no markup."""
    return _join(map(squeeze, _LINE_END.split(text)))


def squeeze(line: str) -> str:
    line = " ".join(line.split())
    return line if line.isprintable() else " ".join(_UNSHOWN_CHARS.sub("", line).split())


def _join(lines: Iterable[str]) -> str:
    return "\n".join(filter(None, lines))


def _only_holds_text(element: Element) -> bool:
    return element.tag in _PLAIN_INLINE and not is_hidden(element)


def _with_gaps(root: Element) -> str:
    """The text of a reduced tree, with a space where a style sheet would have put one."""
    text, edges = root.to_annotated_text(LABELS)
    if len(edges) < 2 and "@" not in text:
        return text
    gaps = between_links(text, edges)
    if gaps and (halves := _first_halves(root)):
        for half in halves:
            half.append(Text(_JOINER))
        text, edges = root.to_annotated_text(LABELS)
        gaps = between_links(text, edges)
    if gaps := sorted({*gaps, *beside_addresses(text, edges)}):
        return " ".join([text[start:end] for start, end in pairwise([0, *gaps, len(text)])])
    return text


def _first_halves(root: Element) -> list[Element]:
    """Of links that an editor has cut in two, as in the middle of a word."""
    return [
        first
        for second in root.select("a + a")
        if type(first := second.previous_sibling) is Element
        and len(href := first.attr("href") or "") > 1
        and href == second.attr("href")
    ]


def _reduce_special(element: Element) -> None:
    tag = element.tag
    if tag in _BOXES:
        element.insert_before(Text(" "))
        element.append(Text(" "))
    elif tag in _PREFORMATTED:
        for node in element.descendants:
            if type(node) is Text and "\n" in (data := node.data):
                node.data = data.replace("\n", _BREAK)
        element.tag = "div"
    elif tag == "dialog" and element.attr("open") is not None:
        element.tag = "div"
    elif tag == "template" and element.attr("shadowrootmode") is not None and element.namespace is Namespace.HTML:
        element.replace_with(*element[0])
    else:
        element.extract()
