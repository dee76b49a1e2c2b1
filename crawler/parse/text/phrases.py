"""Finding many words and phrases in one pass."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import accumulate

import regex
from ahocorasick_rs import AhoCorasick

from crawler.parse.text.letters import PIECE_CHARS, UNSPACED, in_pieces

# Korean has spaces, but joins its particles to the word before them.
_UNBOUNDED = rf"[{UNSPACED}\p{{Hangul}}]"
_BOUNDED_WORD = regex.compile(
    rf"([a-z_[[\p{{L}}\p{{Nd}}]--{_UNBOUNDED}]][a-z_[[\p{{L}}\p{{Nd}}\p{{M}}]--{_UNBOUNDED}]]*+)", regex.V1
)
_EDGE = "\n"
"""Free for marking the edges of words, since the text's own white space has become single spaces."""

_MOST_MARKED_A_CHAR = 3
_FEW_PHRASES = 500
"""The letters of more stand all over any text."""
_STRIDE_CHARS = 24
"""An excerpt grows by at least this much, so that dense hits cost little each."""


class PhraseFinder:
    """Finds phrases in text, where both are folded and have only single spaces for white space.

    The edges of words are marked in the text and in the phrases alike. So the automaton never reports "cat" in
    "category", and a long list of phrases brings no more work than its real hits do.
    """

    def __init__(self, phrases: Sequence[str]) -> None:
        self._automaton = AhoCorasick(map(_mark_edges, phrases), store_patterns=False)
        self._rough = AhoCorasick(phrases, store_patterns=False) if len(phrases) <= _FEW_PHRASES else None
        self._longest = max(map(len, phrases), default=0)

    def tally(self, text: str) -> Iterator[tuple[int, int, int]]:
        """For each phrase found: its index, its count and where it first starts. No phrase overlaps itself."""
        excerpt = self._excerpt(text)
        marked = _mark_edges(excerpt.text)
        counts: dict[int, int] = {}
        first_starts: dict[int, int] = {}
        last_ends: dict[int, int] = {}
        for index, start, end in self._hits(marked):
            if index not in counts:
                counts[index], first_starts[index], last_ends[index] = 1, start, end
            elif start >= last_ends[index]:
                counts[index] += 1
                last_ends[index] = end
        indexes = sorted(first_starts, key=first_starts.__getitem__)
        starts = map(excerpt.offset, _unmarked_offsets(marked, map(first_starts.__getitem__, indexes)))
        return zip(indexes, map(counts.__getitem__, indexes), starts, strict=True)

    def longest_spans(self, text: str) -> Iterator[tuple[int, int]]:
        """Hits that do not overlap, from left to right. Of those that start together, the longest wins."""
        excerpt = self._excerpt(text)
        marked = _mark_edges(excerpt.text)
        hits = self._hits(marked)
        edges: list[int] = []
        for _, start, end in sorted(hits, key=lambda hit: (hit[1], -hit[2])):
            if not edges or start >= edges[-1]:
                edges += start, end
        offsets = map(excerpt.offset, _unmarked_offsets(marked, edges))
        return zip(offsets, offsets, strict=True)

    def _hits(self, marked: str) -> Iterator[tuple[int, int, int]]:
        """Index, start and end of each. A long text is searched a piece at a time, since it may be nothing but hits."""
        find = partial(self._automaton.find_matches_as_indexes, overlapping=True)
        if len(marked) <= PIECE_CHARS:
            return iter(find(marked))
        return (
            (index, at + start, at + end)
            for at in range(0, len(marked), PIECE_CHARS)
            for index, start, end in find(marked[at : at + PIECE_CHARS + _MOST_MARKED_A_CHAR * self._longest])
            if start < PIECE_CHARS
        )

    def _excerpt(self, text: str) -> "_Excerpt":
        """The whole words around each place where a phrase's letters stand. Marking edges is the costly part."""
        if self._rough is None or len(text) > PIECE_CHARS:
            return _Excerpt(text, [[0, len(text)]])
        spans: list[list[int]] = []
        # These hits do not overlap, so any other overlaps one of them.
        for _, start, end in self._rough.find_matches_as_indexes(text):
            done = spans[-1][1] if spans else 0
            if end + self._longest <= done:
                continue
            start = text.rfind(" ", done, max(start - self._longest, 0))
            if (end := text.find(" ", end + self._longest + _STRIDE_CHARS)) < 0:
                end = len(text)
            if start < 0 and spans:
                spans[-1][1] = end
            else:
                spans.append([max(start, 0), end])
            if end == len(text):
                break
        return _Excerpt(text, spans)


class _Excerpt:
    """Parts of a text, with a character between them that no phrase holds."""

    def __init__(self, text: str, spans: list[list[int]]) -> None:
        self.text = "\t".join([text[start:end] for start, end in spans])
        self._spans = spans
        self._starts = list(accumulate((end - start + 1 for start, end in spans), initial=0))

    def offset(self, own_offset: int) -> int:
        """In the whole text."""
        index = bisect_right(self._starts, own_offset) - 1
        return self._spans[index][0] + own_offset - self._starts[index]


def _mark_edges(text: str) -> str:
    return "".join([_EDGE.join(_BOUNDED_WORD.split(piece)) for piece in in_pieces(text)])


def _unmarked_offsets(marked: str, rising_offsets: Iterable[int]) -> Iterator[int]:
    marks = done = 0
    for offset in rising_offsets:
        marks += marked.count(_EDGE, done, offset)
        done = offset
        yield offset - marks
