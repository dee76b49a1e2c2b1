"""Where a link or a raised mark touches other text, and a reader still sees two words."""

import re
from collections.abc import Sequence
from itertools import chain, islice
from operator import eq, itemgetter

import regex

from crawler.parse.text.letters import UNSPACED

Edges = Sequence[tuple[int, int, str]]
"""Start, end and label of each link and mark in a text."""

LABELS = {"a#href": ["link"], "sup": ["mark"]}

_START, _END = itemgetter(0), itemgetter(1)
_is_unspaced_pair = regex.compile(f"[{UNSPACED}]{{2}}").match
_goes_on_sentence = regex.compile(f"[{UNSPACED}，。、；！？]").match
_DOMAIN_AFTER_NAME = re.compile(r"@(?<=\w@)[\w.-]{3,253}")
_ends_as_domain = re.compile(r"\.[a-zA-Z]{2,}\Z").search
_name_at_end = re.compile(r"[\w.+-]{0,64}\Z").search
_MAX_MARK_CHARS = 8


def between_links(text: str, edges: Edges) -> list[int]:
    """Where one link ends and the next begins in what looks like a word. A Chinese sentence is left whole."""
    if not any(map(eq, map(_END, edges), map(_START, islice(edges, 1, None)))):
        return []
    gaps: list[int] = []
    row: list[int] = []
    first = last = -1
    for start, end, label in chain(edges, [(-1, -1, "link")]):
        if label != "link" or start == end >= 0:
            continue
        if start == last >= 0:
            row.append(start)
        else:
            if row:
                gaps += _gaps_in_row(text, first, row, last)
            first, row = start, []
        last = end
    return gaps


def _gaps_in_row(text: str, start: int, joins: list[int], end: int) -> list[int]:
    in_sentence = (start and _goes_on_sentence(text, start - 1)) or _goes_on_sentence(text, end)
    return [
        at for at in joins if text[at - 1 : at + 1].isalnum() and not (in_sentence and _is_unspaced_pair(text, at - 1))
    ]


def beside_addresses(text: str, edges: Edges) -> list[int]:
    """Where a link or a footnote mark follows an email address, or a mark goes before one."""
    if "@" not in text or not (domains := list(_DOMAIN_AFTER_NAME.finditer(text))):
        return []
    starts = set(map(_START, edges))
    marks = {start: end for start, end, label in edges if label == "mark" and end - start <= _MAX_MARK_CHARS}
    gaps = []
    for domain in domains:
        at, end = domain.span()
        after = (gap for gap in starts.intersection(range(at, end)) if text[gap].isalnum())
        gaps += [gap for gap in after if _ends_as_domain(text, at, gap)]
        name = _name_at_end(text, max(at - 64, 0), at) if marks else None
        if name and marks.get(name.start(), at) < at:
            gaps.append(marks[name.start()])
    return gaps
