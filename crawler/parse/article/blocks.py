"""A page cut into blocks, which are runs of text, and boxes, which are the elements that hold them."""

import re
from itertools import accumulate

from crawler.parse.article.hints import hints_of
from crawler.parse.text.hidden import HiddenParts
from crawler.parse.text.visible import squeeze
from crawler.parse.tree import BLOCK_TAGS, Element, Node, Text

HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6"})
LINE_END = "\x7f"
"""Put inside each `br`, so that a block's text comes from one call."""

_BOX_TAGS = tuple(BLOCK_TAGS - {"td", "th"} | {"pre"})
_BOX_TAG_SET = frozenset(_BOX_TAGS)
_NEVER_TEXT = (
    "style, noscript, template, svg, iframe, object, audio, video, canvas, select, button, input, "
    "textarea, title, annotation, annotation-xml, rp, dialog:not([open])"
)
_SECTION = re.compile(r"(?:ref)?sect(?:ion|\d)|chapter").fullmatch
_MAX_CELL_CHARS = 400


class Box:
    """An element with the blocks from `start` up to `end` inside it."""

    __slots__ = ("depth", "element", "end", "hints", "kind", "parent", "start", "tag")

    def __init__(self, element: Element, parent: "Box | None", start: int) -> None:
        attr = element.attr
        self.element, self.start, self.end = element, start, start
        self.parent: Box = parent or self
        self.depth: int = parent.depth + 1 if parent else 0
        self.tag = tag = element.tag
        self.kind = kind = f"{tag} {attr('class') or ''}"
        self.hints = hints_of(f"{kind} {role}" if (role := attr("role") or attr("itemprop")) else kind)
        if (name := attr("id")) and (hints := hints_of(name)) and not _is_named_after_its_heading(element, name):
            self.hints |= hints


class Block:
    """A paragraph, heading, list item, table row or other run of text between block-level tags."""

    __slots__ = ("box", "linked", "nodes", "size", "text")

    def __init__(self, box: Box, nodes: list[Node], text: str, linked: float) -> None:
        self.box, self.nodes, self.text = box, nodes, text
        self.size = size_of(text)
        self.linked = linked
        """The share of the text that is in links."""


class Layout:
    """A page's blocks and boxes in page order. The tree loses what no reader sees, and so must be the caller's own."""

    def __init__(self, root: Element) -> None:
        self.blocks: list[Block] = []
        self.boxes: list[Box] = []
        _remove_unseen(root)
        self._holders = {root}
        boxed = list(root.iter_elements(_BOX_TAGS))
        for element in list(root.iter_elements(("br", "td", "th"))):
            # A row is one block, unless a cell is so full that the table must be the page's layout.
            if element.tag == "td" and len(element.text) > _MAX_CELL_CHARS:
                self._holders.add(element)
                boxed.append(element)
            element.append(Text(LINE_END if element.tag == "br" else " "))
        for element in boxed:
            while isinstance(parent := element.parent, Element) and parent not in self._holders:
                self._holders.add(element := parent)
        self._walk(root, None, False)
        self.sizes = running_totals([block.size for block in self.blocks])

    def _walk(self, element: Element, parent: Box | None, in_link: bool) -> None:
        box = Box(element, parent, len(self.blocks))
        self.boxes.append(box)
        in_link = in_link or (box.tag == "a" and element.attr("href") is not None)
        run: list[Node] = []
        has_text, holders = False, self._holders
        for child in element:
            if type(child) is Text:
                run.append(child)
                has_text = has_text or not child.data.isspace()
            elif type(child) is Element:
                holds_boxes = child in holders and child.tag != "pre"
                if not holds_boxes and child.tag not in _BOX_TAG_SET:
                    run.append(child)
                    has_text = True
                    continue
                if has_text:
                    self._add(box, run, "".join([node.text for node in run]), in_link)
                run, has_text = [], False
                if holds_boxes:
                    self._walk(child, box, in_link)
                elif (text := child.text) and not text.isspace():
                    self.boxes.append(leaf := Box(child, box, len(self.blocks)))
                    self._add(leaf, [child], text, in_link)
                    leaf.end = len(self.blocks)
        if has_text:
            self._add(box, run, "".join([node.text for node in run]), in_link)
        box.end = len(self.blocks)

    def _add(self, box: Box, nodes: list[Node], written: str, in_link: bool) -> None:
        if box.tag == "pre":
            text = "\n".join(map(str.rstrip, written.replace(LINE_END, "\n").split("\n"))).strip("\n")
        elif LINE_END in written:
            text = "\n".join(filter(None, map(squeeze, written.split(LINE_END))))
        else:
            text = squeeze(written)
        if not text:
            return
        linked = len(text) if in_link else 0
        for node in nodes:
            if type(node) is Element:
                for link in node.iter_elements("a", True):
                    if link.attr("href") is not None:
                        linked += len(link.text.strip())
        self.blocks.append(Block(box, nodes, text, min(1.0, linked / len(text))))


def _is_named_after_its_heading(element: Element, name: str) -> bool:
    """A manual's section on comments has the id `comments`, and is no less text for that."""
    if element.tag in HEADINGS or _SECTION(element.attr("class") or ""):
        return True
    heading = element.select_one(":scope > :is(h1, h2, h3, h4, h5, h6)") if element.tag == "section" else None
    return heading is not None and any(link.attr("href") == f"#{name}" for link in heading.iter_elements("a"))


def size_of(text: str) -> float:
    """Its length, with a Chinese character counted as the two letters that it is worth at least."""
    return len(text) if text.isascii() else (len(text) + len(text.encode(errors="replace"))) / 2


def running_totals(values: list[float]) -> list[float]:
    """So that the sum over a box is `totals[box.end] - totals[box.start]`."""
    return list(accumulate(values, initial=0.0))


def _remove_unseen(root: Element) -> None:
    for template in root.select("template[shadowrootmode]"):
        template.replace_with(*template[0])
    for button in root.select(":is(h1, h2, h3, h4, h5, h6, dt) > button"):
        button.tag = "span"  # The heading of an accordion.
    hidden = HiddenParts(root)  # First, since it looks at the buttons.
    root.remove(_NEVER_TEXT)
    for script in list(root.iter_elements("script")):
        script.clear()  # That there is one decides whether a hidden article counts.
    if hidden.take_out_doubtful():
        hidden.put_back_articles(squeeze(root.text), lambda element: squeeze(element.text))
