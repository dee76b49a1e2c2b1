"""The blocks in which a page says who wrote its text and when: those near its headline, and at its end."""

from crawler.parse.article.blocks import Block, Layout
from crawler.parse.article.hints import BIT
from crawler.parse.article.selection import box_around
from crawler.parse.tree import Element

_ELSEWHERE = BIT["comment"] | BIT["related"] | BIT["side"] | BIT["menu"] | BIT["overlay"]
_PAGE_DEPTH = 3
"""A box deeper than this is seldom one that wraps a whole page, banner and all."""
_MAX_SIZE, _MAX_REST = 300, 300
_BELOW, _ABOVE, _AFTER = 25, 4, 10


class Byline:
    """Short blocks by place: `below` the headline, `above` it, in the `opening`, at the `end`, the `rest`."""

    def __init__(self, layout: Layout, headline: int | None, kept: list[int]) -> None:
        self._layout, self._kept = layout, set(kept)
        first, last = (kept[0], kept[-1]) if kept else (headline or 0, headline or 0)
        top = first if headline is None or headline > last else headline
        self._anchors = top, first
        self.below: list[Block] = []
        self.above: list[Block] = []
        self.opening: list[Block] = []
        self.end: list[Block] = []
        self._rest: list[int] = []
        if not layout.blocks:
            return
        between = range(top + (top == headline), max(top, first) + 3)
        below = [*between[:_BELOW], *between[_BELOW:][-8:]]
        self.below = self._short([place for place in below if place <= first])
        self.opening = self._short([place for place in below if place > first])
        self.above = self._short(
            [place for place in range(top - 1, top - 1 - _ABOVE, -1) if self._is_beside(place, top)]
        )
        self.end = self._short(list(range(max(last - 2, between.stop), last + _AFTER)))
        later = range(between.stop, min(last + 4 * _AFTER, between.stop + _MAX_REST))
        self._rest = [top, *sorted(set(later).difference(kept))]

    @property
    def rest(self) -> list[Block]:
        return self._short(self._rest)

    def aside(self) -> list[Block]:
        """Beside or after the text, but not among the replies or in the footer."""
        later = self._layout.blocks[self._anchors[0] :][:_MAX_REST]
        blocks = [block for place, block in enumerate(later, self._anchors[0]) if place not in self._kept]
        return [
            each
            for each in blocks
            if each.size < 40 and not _is_data(each) and not self._is_elsewhere(each, BIT["comment"] | BIT["related"])
        ]

    def empty_times(self) -> list[Element]:
        """The article's `time` elements that a script would fill."""
        article = self._layout.blocks[self._anchors[0]].box.element.closest("article") if self._layout.blocks else None
        return [time for time in article.iter_elements("time") if not time.text.strip()] if article else []

    def _is_beside(self, place: int, top: int) -> bool:
        """Whether a block above the headline belongs with it, and not with the page's banner."""
        if place < 0:
            return False
        shared, box = box_around(self._layout, place, top), self._layout.blocks[place].box
        if top - place <= 2 and shared.depth > _PAGE_DEPTH:
            return True
        while box is not shared:
            if (box.tag == "header" or box.hints & BIT["advert"]) and shared.tag != "article":
                return False
            box = box.parent
        return shared.tag == "article" or (shared.depth > 1 and (top - place <= 2 or top - shared.start <= 2 * _ABOVE))

    def _short(self, places: list[int]) -> list[Block]:
        blocks = (self._layout.blocks[place] for place in places if 0 <= place < len(self._layout.blocks))
        return [
            block
            for block in blocks
            if block.size <= _MAX_SIZE and not _is_data(block) and not self._is_elsewhere(block)
        ]

    def _is_elsewhere(self, block: Block, hints: int = _ELSEWHERE) -> bool:
        box = block.box
        while box.depth > 1 and not any(box.start <= anchor < box.end for anchor in self._anchors):
            if box.hints & hints and not box.hints & BIT["byline"]:
                return True
            if box.hints & BIT["footer"] and not box.hints & BIT["content"] and not box.element.closest("article"):
                return True
            box = box.parent
        return False


def _is_data(block: Block) -> bool:
    """A date or a name in code, or in a table with headings, is what the text is about."""
    table = block.box.element.closest("table") if block.box.tag == "tr" else None
    return block.box.tag == "pre" or (table is not None and table.select_one("th") is not None)
