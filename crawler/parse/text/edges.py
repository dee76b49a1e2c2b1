"""Where a link or a raised mark touches other text, and a reader still sees two words."""

import re
from collections.abc import Sequence
from operator import itemgetter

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
    if set(map(_START, edges)).isdisjoint(map(_END, edges)):
        return []
    ends = {start: end for start, end, label in edges if label == "link" and start < end}
    starts = dict(zip(ends.values(), ends, strict=True))
    touching = ends.keys() & starts.keys()
    gaps: list[int] = []
    for first in {starts[at] for at in touching} - touching:
        row, last = [], ends[first]
        while last in ends:
            row.append(last)
            last = ends[last]
        in_sentence = (first and _goes_on_sentence(text, first - 1)) or _goes_on_sentence(text, last)
        gaps += [
            at
            for at in row
            if text[at - 1 : at + 1].isalnum() and not (in_sentence and _is_unspaced_pair(text, at - 1))
        ]
    return gaps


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
