"""What a reader sees of a page: a line for each block, and single spaces.

turbohtml writes the text in C, but would also draw lists and tables. So the tree is first reduced to `div`, `br` and
inline elements, which leaves it only lines to break and white space to squeeze.
"""

import re
from collections.abc import Iterable
from copy import deepcopy

from crawler.parse.tree import BLOCK_TAGS, Element, Namespace, Text

_PREFORMATTED = frozenset({"pre", "textarea", "listing", "xmp", "plaintext"})
_CELLS = ("td", "th")
_BOXES = frozenset({"button", "select", "svg", "text"})
_UNSEEN = frozenset(
    {"title", "desc", "metadata", "template", "iframe", "audio", "video", "annotation", "annotation-xml", "dialog"}
)
"""Besides those that turbohtml leaves out itself, such as `script` and `head`."""
_OTHER_BLOCKS = tuple(BLOCK_TAGS - {"div", *_CELLS})
_SPECIAL_TAGS = tuple(_PREFORMATTED | _BOXES | _UNSEEN)

_MAYBE_HIDDEN = '[hidden], [style*="none" i], [style*="hidden" i]'
_hides = re.compile(r"(?<![\w-])(?:display\s*:\s*none|visibility\s*:\s*hidden)", re.IGNORECASE).search
# A page that hides its whole body does so until a script has run.
_NEVER_HIDDEN = frozenset({"html", "body"})

_BREAK = "\x7f"
"""Stands for a line end that must outlast the squeezing. It has no place in text."""
_LINE_END = re.compile(f"[\n\r{_BREAK}]")
_UNSHOWN_CHARS = re.compile(f"[\x00-\x08\x0e-\x1b{_BREAK}\N{SOFT HYPHEN}]")


def visible_text(element: Element) -> str:
    """Also of one that is itself hidden, since it was asked for."""
    copy = deepcopy(element)
    for name in ("hidden", "style"):
        copy.attrs.pop(name, None)
    return spend_on_text(Element("div", children=[copy]))


def spend_on_text(root: Element) -> str:
    """As `visible_text` for a block, without making a copy: the tree is spoilt."""
    for element in root.select(_MAYBE_HIDDEN):
        if _is_hidden(element):
            element.extract()
    for element in list(root.iter_elements(_SPECIAL_TAGS)):
        _reduce_special(element)
    for element in list(root.iter_elements(_OTHER_BLOCKS, True)):
        element.tag = "div"
    for element in list(root.iter_elements(_CELLS)):
        element.insert_before(Text(" "))
    # turbohtml ends a block's line only where its parent is a block too.
    for element in root.select(":not(div) > div"):
        element.insert_after(Text(_BREAK))
    lines = filter(None, map(str.strip, root.to_text().replace(_BREAK, "\n").split("\n")))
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


def _is_hidden(element: Element) -> bool:
    is_marked = element.attr("hidden", "until-found") != "until-found"
    return element.tag not in _NEVER_HIDDEN and (is_marked or _hides(element.attr("style") or "") is not None)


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
