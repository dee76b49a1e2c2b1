"""The numbers that the model judges a block by. Change them only together with the model: see bench/articles.

A first round looks at each block and the boxes around it. A second adds what the first thought of its neighbours.
"""

import re
from collections import Counter, defaultdict

from crawler.parse.article.blocks import HEADINGS, Block, Box, Layout, running_totals
from crawler.parse.article.hints import BIT, FURNITURE, HINTS

Row = list[float]

_TAG_GROUPS = {"p": 1, "pre": 2, "blockquote": 3, "tr": 4, "td": 4, "dd": 5, "dt": 5, "li": 6, "h1": 9}
_TAG_GROUPS |= dict.fromkeys(HEADINGS - {"h1"}, 8)
_SENTENCE_ENDS = tuple('.!?。！？”"»“’)）；;')
_STOCK_PHRASES = re.compile(
    r"©|copyright|all rights|cookie|newsletter|subscri|sign up|follow us|click here|read more|read also|related|"
    r"share |comment|advertis|getty|photo|foto|image:|credit|posted|tags?:|privacy|log ?in|e-?mail|facebook|twitter|"
    r"kommentar|teilen|anzeige|abonn|mehr zum|lesen sie|weiterlesen|datenschutz|bild:|quelle|veröffentlicht|"
    r"lire aussi|partage|compart|lee también|читайте|подпис|"
    r"版权|责任编辑|责编|编辑|来源|声明|转载|扫码|二维码|关注|分享|点击|上一篇|下一篇|相关|评论|举报|登录|原标题"
).search
_HAS_DATE = re.compile(r"\d\d:\d\d|\d[./-]\d\d?[./-]\d|\d, 20\d\d").search
_PHRASE_CHARS = 120
_SHORT = 40
"""A block of this size or less is no evidence of prose."""
_BITS = [1 << place for place in range(len(HINTS))]
_NO_HINTS = [0.0] * len(HINTS)


class Evidence:
    """What one page's layout says of each block that could be main text. Most of a menu cannot, and is left out."""

    def __init__(self, layout: Layout, headline: int | None, description: str) -> None:
        """`headline` is the place of the block that holds it. `description` is the page's own summary."""
        self.layout, self.headline = layout, headline
        blocks = layout.blocks
        self._links = running_totals([block.size * block.linked for block in blocks])
        self._furniture = self._inherit_furniture()
        prose = [_prose_of(block, self._furniture[block.box]) for block in blocks]
        self._prose = running_totals(prose)
        self._all_prose = self._prose[-1] or 1
        self._core = self._densest_box(prose)
        # The library's own guess, by Readability's method, is a second opinion.
        guessed = layout.boxes[0].element.main_content()
        self._guessed = next((box for box in layout.boxes if box.element == guessed), layout.boxes[0])
        opening = description[5:35]
        self._opening = (
            next((place for place, block in enumerate(blocks) if place != headline and opening in block.text), None)
            if len(opening) > 15
            else None
        )
        self._around: dict[Box, Row] = {}
        self._hints: dict[Box, Row] = {}
        self.places = [place for place, block in enumerate(blocks) if self._could_be_text(place, block)]
        self._prose_by_style: dict[tuple[str, str, int], float] = defaultdict(float)
        for place in self.places:
            self._prose_by_style[style_of(blocks[place])] += prose[place]
        self._repeats = Counter([block.text for block in blocks])
        self.rows = [self._row(place, blocks[place]) for place in self.places]

    def with_neighbours(self, chances: list[float], least: float = 0) -> list[Row]:
        """The rows for the second round, given the first one's verdict on each. Those below `least` stay short."""
        blocks, sizes = self.layout.blocks, self.layout.sizes
        every = [0.0] * (len(blocks) + 2)  # The spare ones stand for the neighbours beyond either end.
        by_style: dict[tuple[str, str, int], list[float]] = defaultdict(lambda: [0.0, 0.0])
        for place, chance in zip(self.places, chances, strict=True):
            every[place] = chance
            totals = by_style[style_of(blocks[place])]
            totals[0] += chance * blocks[place].size
            totals[1] += blocks[place].size
        kept = running_totals([chance * block.size for chance, block in zip(every, blocks, strict=False)])
        all_kept = kept[-1] or 1

        boxes = self.layout.boxes[::-1]
        gains = [kept[box.end] - kept[box.start] - 0.3 * (sizes[box.end] - sizes[box.start]) for box in boxes]
        best = boxes[gains.index(max(gains))]
        top, rows = max(chances, default=0) or 1, []
        for place, chance, row in zip(self.places, chances, self.rows, strict=True):
            block = blocks[place]
            if chance < least:
                rows.append(row)
                continue
            near = _wider(block.box) if block.box.end - block.box.start == 1 else block.box
            far, alike = _wider(near), by_style[style_of(block)]
            is_inside = best.start <= place < best.end
            more = [
                chance,
                chance / top,
                every[place - 1],
                every[place + 1],
                max(every[place - 1], every[place - 2]),
                max(every[place + 1], every[place + 2]),
                alike[0] / alike[1],
                alike[0] / all_kept,
                (kept[near.end] - kept[near.start]) / (sizes[near.end] - sizes[near.start]),
                (kept[near.end] - kept[near.start]) / all_kept,
                (kept[far.end] - kept[far.start]) / (sizes[far.end] - sizes[far.start]),
                (kept[far.end] - kept[far.start]) / all_kept,
                kept[place] / all_kept,
                1 - kept[place + 1] / all_kept,
                block.box.depth - best.depth if is_inside else -1,
            ]
            rows.append(row + more)
        return rows

    def is_in_furniture(self, block: Block) -> bool:
        return bool(self._furniture[block.box])

    def _inherit_furniture(self) -> dict[Box, int]:
        inherited: dict[Box, int] = {}
        for box in self.layout.boxes:
            inherited[box] = inherited.get(box.parent, 0) | (
                0 if not (own := box.hints & FURNITURE) or self._is_wrapper(box) else own
            )
        return inherited

    def _is_wrapper(self, box: Box) -> bool:
        """Whether it holds so much that a name like `sidebar-layout` cannot be about its text."""
        sizes = self.layout.sizes
        share = (sizes[box.end] - sizes[box.start]) / (sizes[-1] or 1)
        if self.headline is None:
            return share > 0.7
        holds_headline = box.start <= self.headline < box.end
        return share > 0.2 if holds_headline else share > 0.8 and not box.hints & BIT["comment"]

    def _densest_box(self, prose: list[float]) -> Box:
        """The box that has the most prose closely beneath it."""
        scores: dict[Box, float] = defaultdict(float)
        for block, amount in zip(self.layout.blocks, prose, strict=True):
            if amount:
                near = _wider(block.box) if block.box.end - block.box.start == 1 else block.box
                scores[near] += amount
                scores[_wider(near)] += amount / 2
        return max(scores, key=scores.__getitem__, default=self.layout.boxes[0])

    def _could_be_text(self, place: int, block: Block) -> bool:
        # Replies and side notes can be many times as long as the text that they follow.
        apart = self._furniture[block.box] & ~self._furniture[self._core] if place >= self._core.end else 0
        if apart & BIT["comment"] or (apart and block.box.element.closest("aside, footer")):
            return False
        if self._core.start <= place < self._core.end or block.size * (1 - block.linked) > _SHORT * 2:
            return True
        if self._furniture[block.box]:
            return block.size * (1 - block.linked) > _SHORT
        if block.linked < 0.7:
            return True
        prose = self._prose
        return prose[min(place + 6, len(prose) - 1)] - prose[max(place - 5, 0)] > self._all_prose / 50

    def _row(self, place: int, block: Block) -> Row:
        blocks, box, text, prose, core = self.layout.blocks, block.box, block.text, self._prose, self._core
        before, after = blocks[place - 1], blocks[(place + 1) % len(blocks)]
        near = _wider(box) if box.end - box.start == 1 else box
        start = text[:_PHRASE_CHARS].lower()
        headline, opening = self.headline, self._opening
        first = block.nodes[0]
        return [
            block.size,
            block.linked,
            _TAG_GROUPS.get(box.tag, 7),
            _TAG_GROUPS.get(box.parent.tag, 7),
            2
            if text.endswith(("...", "…", "…]"))
            else -1
            if text.endswith((":", "："))
            else text.endswith(_SENTENCE_ENDS),
            text.count(",") + text.count("，") + text.count("。") + text.count(". "),
            text.count("\n"),
            _STOCK_PHRASES(start) is not None,
            _HAS_DATE(start) is not None,
            self._repeats[text],
            len(first) == 1 and getattr(first[0], "tag", "") in ("em", "i", "small"),
            len(box.kind) > len(box.tag) + 1,
            self._prose_by_style[style_of(block)] / self._all_prose,
            before.size * (1 - before.linked),
            after.size * (1 - after.linked),
            before.linked,
            after.linked,
            prose[place] / self._all_prose,
            self._all_prose,
            0 if headline is None else 1 if place > headline else -2 if place == headline else -1,
            -1 if headline is None else abs(prose[place] - prose[headline]) / self._all_prose,
            -1 if headline is None else abs(self._links[place] - self._links[headline]),
            box.depth - core.depth,
            min(place - core.start, 0) + max(place - core.end + 1, 0),
            (prose[core.end] - prose[core.start]) / self._all_prose,
            self._furniture[box].bit_count(),
            self._furniture[box] & BIT["comment"],
            box.depth - self._guessed.depth if self._guessed.start <= place < self._guessed.end else -1,
            0
            if opening is None
            else 3
            if place == opening
            else 2
            if near.start <= opening < near.end
            else 1
            if place > opening
            else -1,
            -1 if headline is None else abs(place - headline),
            *self._hints_over(box),
            *self._surroundings(near),
        ]

    def _hints_over(self, box: Box) -> Row:
        """For each hint, 0 if no box around has it. Else it is the nearer to 1, the less prose that box holds."""
        unknown = []
        while box not in self._hints and box.depth > 1:
            unknown.append(box)
            box = box.parent
        row = self._hints.get(box, _NO_HINTS)
        for box in reversed(unknown):
            if hints := box.hints & (BIT["content"] | BIT["body"] if self._is_wrapper(box) else -1):
                value = 1.01 - (self._prose[box.end] - self._prose[box.start]) / self._all_prose
                row = [value if hints & bit else old for bit, old in zip(_BITS, row, strict=True)]
            self._hints[box] = row
        return row

    def _surroundings(self, near: Box) -> Row:
        if (row := self._around.get(near)) is None:
            row = self._around[near] = []
            sizes, box = self.layout.sizes, near
            for _ in range(3):
                size = sizes[box.end] - sizes[box.start]
                row += [
                    (self._prose[box.end] - self._prose[box.start]) / self._all_prose,
                    (self._links[box.end] - self._links[box.start]) / size,
                    size / (box.end - box.start),
                    self.headline is not None and box.start <= self.headline < box.end,
                ]
                box = _wider(box)
        return row


def _prose_of(block: Block, furniture: int) -> float:
    if block.size <= _SHORT:
        return 0.0
    trust = 1 if not furniture else 0.01 if furniture & BIT["comment"] else 0.15
    return max(0.0, block.size * (1 - 1.5 * block.linked) - _SHORT) * trust


def style_of(block: Block) -> tuple[str, str, int]:
    """The paragraphs of one text tend to be marked up alike."""
    box = block.box
    return box.kind, box.parent.kind, box.depth


def _wider(box: Box) -> Box:
    """The nearest box around it that holds more blocks."""
    wider = box.parent
    while wider.depth and wider.end - wider.start == box.end - box.start:
        wider = wider.parent
    return wider
