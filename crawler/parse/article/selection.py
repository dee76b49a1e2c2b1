"""Which blocks of a page are its main text."""

from collections.abc import Container

from crawler.parse.article.blocks import HEADINGS, Block, Box, Layout
from crawler.parse.article.dates import dates_in
from crawler.parse.article.features import Evidence
from crawler.parse.article.hints import BIT

_THRESHOLD = 0.5
_MAX_NOTE_BLOCKS = 4
_LEAD_REACH, _MIN_LEAD_SIZE = 6, 90
_LEAD_CHANCE = 0.08
_MIN_OWN_TEXT = 80
"""A page with less than this beside what the site repeats is one more copy of a text, and keeps it."""
_STRUCTURE = HEADINGS | {"pre", "tr", "dt"}
"""A manual repeats these on many pages, and each still belongs to its page."""


def guess(evidence: Evidence, chances: list[float], repeated: Container[str]) -> list[int]:
    """The places of the blocks to keep. `repeated` are the lines that stand on most pages of the site."""
    blocks = evidence.layout.blocks
    furniture = {place for place, block in enumerate(blocks) if _is_repeated(block, repeated)} if repeated else set()
    own = [0.0 if place in furniture else chance for place, chance in enumerate(chances)]
    kept = _likely(evidence, own)
    if furniture and sum(blocks[place].size for place in kept) < _MIN_OWN_TEXT:
        kept, furniture = _likely(evidence, chances), set()
    if all(blocks[at].size <= _MIN_OWN_TEXT for at in kept):  # The page is all but empty.
        kept = [at for at in kept if not evidence.is_in_furniture(blocks[at])]
    return sorted(_with_structure(evidence, set(kept), chances) - furniture) if kept else []


def inside(layout: Layout, marked: str) -> list[int]:
    """The places of the blocks in elements that have the attribute `marked`."""
    boxes = (box for box in layout.boxes if box.element.attr(marked) is not None)
    return sorted({place for box in boxes for place in range(box.start, box.end)})


def box_around(layout: Layout, first: int, last: int) -> Box:
    """The smallest that holds the blocks at both places."""
    box = layout.blocks[first].box
    while not box.start <= last < box.end:
        box = box.parent
    return box


def _is_repeated(block: Block, repeated: Container[str]) -> bool:
    return block.box.tag not in _STRUCTURE and all(line in repeated for line in block.text.split("\n"))


def _likely(evidence: Evidence, chances: list[float]) -> list[int]:
    """Where nothing is convincing, the best there is beats an empty text, unless it is a menu."""
    blocks, least = evidence.layout.blocks, min(_THRESHOLD, max(chances, default=0) * 0.6)

    def is_text(block: Block) -> bool:
        return block.linked < 0.5 and (block.size > _MIN_OWN_TEXT or not evidence.is_in_furniture(block))

    return [at for at, chance in enumerate(chances) if chance > _THRESHOLD or (chance > least and is_text(blocks[at]))]


def _with_structure(evidence: Evidence, kept: set[int], chances: list[float]) -> set[int]:
    """A text keeps its code, tables and notes, all of a list that it keeps most of, and the heading of each part."""
    layout = evidence.layout
    blocks = layout.blocks
    frame = box_around(layout, min(kept), max(kept))
    if (
        evidence.headline is not None
        and (titled := box_around(layout, evidence.headline, max(kept))).start <= frame.start
    ):
        frame = titled
    places = [place for place in range(frame.start, frame.end) if not evidence.is_in_furniture(blocks[place])]
    kept.update(place for place in places if blocks[place].box.tag == "pre")
    first, last = min(kept), max(kept)
    for box in layout.boxes:
        if frame.start <= box.start < box.end - 1 < frame.end and _belongs_whole(layout, box, kept, first, last):
            kept.update(place for place in range(box.start, box.end) if not evidence.is_in_furniture(blocks[place]))
    kept |= _sibling_sections(evidence, kept)
    if len(kept) > 1 and _is_date_line(blocks[top := min(kept - {evidence.headline})]):
        kept.remove(top)
    if evidence.headline is not None:
        after = range(evidence.headline + 1, min(evidence.headline + _LEAD_REACH, max(kept)))
        kept.update([place for place in after if _is_lead(evidence, blocks[place], chances[place])][:1])
    for place in reversed(places):
        if blocks[place].box.tag in HEADINGS and blocks[place].linked < 0.9 and place + 1 in kept:
            kept.add(place)
    kept.discard(evidence.headline if len(kept) > 1 else None)
    return kept


def _sibling_sections(evidence: Evidence, kept: set[int]) -> set[int]:
    """Where most of a row of like sections are text, so is the rest, such as a "See also" that is all links."""
    blocks = evidence.layout.blocks
    rows: dict[tuple[Box, str, str], list[Box]] = {}
    for box in evidence.layout.boxes:
        if box.end - box.start > 1 and box.kind != "div ":
            first = blocks[box.start]
            if first.box.tag in HEADINGS and first.linked <= 0.5 and not evidence.is_in_furniture(first):
                rows.setdefault((box.parent, box.kind, first.box.kind), []).append(box)
    added: set[int] = set()
    for row in rows.values():
        left_out = [box for box in row if kept.isdisjoint(range(box.start, box.end))]
        if len(left_out) * 2 <= len(row) and (len(row) - len(left_out) > 1 or "sect" in row[0].kind):
            added.update(box.start for box in row)
            added.update(place for box in left_out for place in range(box.start, box.end))
    return {place for place in added if not evidence.is_in_furniture(blocks[place])}


def _is_date_line(block: Block) -> bool:
    is_line = block.size < _MIN_LEAD_SIZE and block.box.tag not in _STRUCTURE and not block.text.endswith((".", "。"))
    return is_line and any(dates_in(block.text))


def _is_lead(evidence: Evidence, block: Block, chance: float) -> bool:
    """Labelled sets disagree on whether the summary under a headline is text, so the model is unsure. It is."""
    hints = block.box.hints | block.box.parent.hints
    is_aside = hints & (BIT["caption"] | BIT["byline"]) or evidence.is_in_furniture(block)
    return block.size > _MIN_LEAD_SIZE and block.linked < 0.3 and chance > _LEAD_CHANCE and not is_aside


def _belongs_whole(layout: Layout, box: Box, kept: set[int], first: int, last: int) -> bool:
    span, blocks = range(box.start, box.end), layout.blocks
    size = layout.sizes[box.end] - layout.sizes[box.start]
    if box.tag in ("table", "ul", "ol", "dl"):
        follows_on = box.start - 1 in kept and blocks[box.start - 1].box.parent is box.parent
        if follows_on and not box.hints and not any(blocks[place].linked for place in span):
            return True
        if box.tag != "table":
            return sum(blocks[place].size for place in span if place in kept) * 2 > size
        return first <= box.end and box.start <= last + 2 and len(span) > 2 and bool(box.element.select_one("th"))
    # A note with a heading of its own, in the middle of the text.
    is_note = len(span) <= _MAX_NOTE_BLOCKS and blocks[box.start].box.tag in HEADINGS and not blocks[box.start].linked
    return (
        is_note
        and {box.start - 1, box.end} <= kept
        and sum(blocks[at].size * blocks[at].linked for at in span) < size / 2
    )
