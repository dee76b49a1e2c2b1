"""The kept blocks of a page as GitHub-flavoured Markdown. The tree is tidied in place, and turbohtml writes it."""

import re
from collections.abc import Callable

from crawler.parse.article.blocks import HEADINGS, LINE_END, Box, Layout
from crawler.parse.article.hints import FURNITURE, hints_of
from crawler.parse.article.selection import box_around
from crawler.parse.tree import Element, Markdown, Text

Resolver = Callable[[str], str | None]

_STYLE = Markdown(tables=Markdown.Tables(cell_blocks="text"))
_LANGUAGE = re.compile(r"(?:^|\s)(?:lang(?:uage)?-|highlight-(?:source-)?|brush: ?|sourceCode )([\w+#-]{1,30})")
_NO_LANGUAGE = frozenset({"default", "none", "plain", "plaintext", "text"})
_PERMALINKS = frozenset({"", "#", "¶", "§", "🔗", "\u200b"})
_TABLE_PARTS = ("caption", "thead", "tbody", "tfoot", "tr", "td", "th")
_UNFIT_FOR_A_LINE = ", ".join([*HEADINGS, "pre", "table"])
_MAX_SPAN = 50
_MAX_CELL_CHARS = 500


def escape(text: str) -> str:
    """One line of plain text as Markdown."""
    return Element("p", children=[Text(text)]).to_markdown(_STYLE)


def write_markdown(layout: Layout, kept: list[int], resolve: Resolver) -> str:
    """`resolve` makes a link absolute, or gives None for one to drop. The layout's tree is spoilt."""
    if not kept:
        return ""
    frame = box_around(layout, kept[0], kept[-1])
    while frame.depth and (frame.tag in _TABLE_PARTS or frame.tag in ("li", "dd", "dt")):
        frame = frame.parent
    for code in frame.element.iter_elements("pre", True):
        code.attrs["data-language"] = _language_of(code)
    _prune(layout, frame, set(kept))
    holder = Element("div", children=[frame.element.extract()])
    for code in list(holder.iter_elements("pre")):
        language = code.attr("data-language")
        listing = code.text.replace(LINE_END, "\n").strip("\n").rstrip()
        marks = {"class": f"language-{language}"} if language else {}
        code.replace_with(Element("pre", children=[Element("code", marks, [Text(listing)])]))
    _tidy_spaces(holder)
    _tidy_links(holder, resolve)
    for table in reversed(list(holder.iter_elements("table"))):
        _tidy_table(table)
    for element in list(holder.iter_elements(("center", "legend", "address", "form", "fieldset", "hgroup"))):
        element.tag = "div"
    return holder.to_markdown(_STYLE).replace(LINE_END, "").replace("\N{SOFT HYPHEN}", "")


def _prune(layout: Layout, frame: Box, kept: set[int]) -> None:
    """Pictures have no block. They stay if they stand among kept text."""
    gone: set[Box] = set()
    count = [0]
    for place in range(len(layout.blocks)):
        count.append(count[-1] + (place in kept))
    for box in layout.boxes:
        if box.depth <= frame.depth or not frame.start <= box.start <= box.end <= frame.end:
            continue
        if box.parent in gone:
            gone.add(box)
        elif count[box.end] == count[box.start]:
            is_among_text = box.start - 1 in kept and (box.end in kept or box.end == frame.end)
            if not (is_among_text and not box.hints & FURNITURE and (box.start == box.end or box.tag == "figure")):
                gone.add(box)
                box.element.extract()
    for place in range(frame.start, frame.end):
        block = layout.blocks[place]
        if place not in kept and block.box not in gone:
            for node in block.nodes:
                node.extract()


def _language_of(code: Element) -> str:
    """Highlighters name it on the `code` inside, on the `pre`, or on a box around that."""
    around = [each for each, _ in zip(code.ancestors, range(2), strict=False) if isinstance(each, Element)]
    for element in [*code.select("code")[:1], code, *around]:
        stated = element.attr("data-lang") or element.attr("data-language")
        found = _LANGUAGE.search(f"language-{stated}" if stated else element.attr("class") or "")
        if found and found[1] not in _NO_LANGUAGE:
            return found[1].lower()
    return ""


def _tidy_spaces(holder: Element) -> None:
    """turbohtml would write a no-break space as an entity, and keep the source's indents within inline code."""
    for node in holder.descendants:
        if type(node) is Text and "\xa0" in node.data:
            node.data = node.data.replace("\xa0", " ")
    for code in holder.select(":not(pre) > code"):
        if "\n" in code.text and code.select_one("a, pre") is None:
            code.text = re.sub(r"\s+", " ", code.text)


def _tidy_links(holder: Element, resolve: Resolver) -> None:
    for image in list(holder.iter_elements("img")):
        written = (image.attr(name) for name in ("data-src", "data-original", "data-lazy-src", "src"))
        source = next(filter(None, (resolve(each) for each in written if each)), None)
        if not source or image.attr("width") in ("0", "1") or hints_of(image.attr("class") or "") & FURNITURE:
            image.extract()
        else:
            image.replace_with(Element("img", {"src": source, "alt": image.attr("alt") or ""}))
    for link in list(holder.iter_elements("a")):
        written_as = link.attr("href") or ""
        if link.text.strip() in _PERMALINKS and "#" in written_as and link.select_one("img") is None:
            link.extract()
        elif not written_as or not (target := resolve(written_as)) or not _can_be_written(link):
            link.tag = "span"
        else:
            link.attrs.clear()
            link.attrs["href"] = target


def _can_be_written(link: Element) -> bool:
    """A link around a heading would flatten it, and a heading's link to itself is noise."""
    is_own = (link.attr("href") or "").startswith("#") and link.closest(", ".join(HEADINGS))
    return not is_own and link.select_one(_UNFIT_FOR_A_LINE) is None


def _tidy_table(table: Element) -> None:
    """A table of data becomes a plain grid. One that lays out a page, or that Markdown cannot hold, becomes blocks."""
    rows = [[cell for cell in row if isinstance(cell, Element)] for row in table.iter_elements("tr")]
    is_grid = (
        table.attr("role") not in ("presentation", "none")
        and max(map(len, rows), default=0) > 1
        and len(rows) > 1
        and table.select_one(_UNFIT_FOR_A_LINE) is None
        and (
            table.select_one("th") is not None or all(len(cell.text) < _MAX_CELL_CHARS for row in rows for cell in row)
        )
    )
    if not is_grid or (grid := _without_spans(rows)) is None:
        for part in [table, *(part for part in table.iter_elements(_TABLE_PARTS) if part.closest("table") == table)]:
            part.tag = "div"
        return
    if caption := table.select_one("caption"):
        caption.tag = "p"
        table.insert_before(caption.extract())
    table.replace_with(Element("table", children=[Element("tr", children=row) for row in grid]))


def _without_spans(rows: list[list[Element]]) -> list[list[Element]] | None:
    """Empty cells fill what a cell spans. None if that would make the table many times as large."""
    room = 10 * sum(map(len, rows)) + 100
    covered: dict[int, int] = {}  # For each column, the first row that no cell from above reaches.
    grid = []
    for number, row in enumerate(rows):
        cells: list[Element] = []
        for cell in row:
            while covered.get(len(cells), 0) > number:
                cells.append(Element("td"))
            wide, high = (_span(cell, name) for name in ("colspan", "rowspan"))
            covered.update(dict.fromkeys(range(len(cells), len(cells) + wide), number + high))
            cell.attrs.clear()
            cells += [cell, *(Element("td") for _ in range(wide - 1))]
        if (room := room - len(cells)) < 0:
            return None
        grid.append(cells)
    return grid


def _span(cell: Element, name: str) -> int:
    written = (cell.attr(name) or "").strip()[:4]
    return min(max(int(written), 1), _MAX_SPAN) if written.isdecimal() else 1
