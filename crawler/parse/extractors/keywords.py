"""The user's keywords: how often each stands in a page, and in what words."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate

import regex

from crawler.messages import ExtractionConfig
from crawler.parse.document import Document
from crawler.parse.text.letters import context, fold
from crawler.parse.text.phrases import PhraseFinder

_PIECE = regex.compile(r".{1,64}\p{M}*", regex.DOTALL)


def make(config: ExtractionConfig) -> Callable[[Document], list[tuple[str, int, str]]]:
    return KeywordParser(config.keywords).parse


class KeywordParser:
    """Gives each keyword found: as typed, with its count and the context of its first hit."""

    def __init__(self, keywords: Sequence[str]) -> None:
        spellings: dict[str, list[str]] = {}
        for keyword in dict.fromkeys(keywords):
            if phrase := " ".join(fold(keyword).split()):
                spellings.setdefault(phrase, []).append(keyword)
        self._spellings = list(spellings.items())
        self._finder = PhraseFinder(list(spellings))

    def parse(self, document: Document) -> list[tuple[str, int, str]]:
        text = document.text.replace("\n", " ")
        folded = fold(text)
        hits = list(self._finder.tally(folded))
        if not hits:
            return []
        offsets_agree = len(folded) == len(text) == len(text.casefold())
        unfold = None if offsets_agree else _Unfolding(text).offset
        found = []
        for index, count, start in hits:
            phrase, keywords = self._spellings[index]
            end = start + len(phrase)
            around = context(text, unfold(start), unfold(end)) if unfold else context(text, start, end)
            for keyword in keywords:
                found.append((keyword, count, around))
        return found

    def occurs_in(self, text: str) -> bool:
        return any(self._finder.tally(" ".join(fold(text).split())))


class _Unfolding:
    """Leads from an offset in folded text back to the original, which may be shorter (ß) or longer (e + ´)."""

    def __init__(self, text: str) -> None:
        self._pieces: list[str] = _PIECE.findall(text)
        self._starts = list(accumulate(map(len, self._pieces), initial=0))
        self._folded_starts = list(accumulate((len(fold(piece)) for piece in self._pieces), initial=0))

    def offset(self, folded_offset: int) -> int:
        index = min(bisect_right(self._folded_starts, folded_offset), len(self._pieces)) - 1
        piece, inside = self._pieces[index], folded_offset - self._folded_starts[index]
        if len(piece) != self._folded_starts[index + 1] - self._folded_starts[index]:
            inside = bisect_left(range(len(piece)), inside, key=lambda length: len(fold(piece[:length])))
        return self._starts[index] + inside
