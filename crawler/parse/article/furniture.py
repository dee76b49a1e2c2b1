"""What the pages of a site have in common. A paragraph that stands on most of them is no page's own text."""

import zlib
from array import array
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

from crawler.parse.article.headline import title_parts

SAMPLE_PAGES = 40

_MIN_PAGES = 3
_MANY_PAGES = 10
"""A line on this many pages of the sample repeats, even if only one section of the site has it."""
_LONG_LINE = 60


class Furniture:
    """A site's repeated lines, for the reading of one page. It notes the lines that it is asked about.

    As a site grows, other lines repeat. A page that holds none of those would be read just as it was.
    """

    def __init__(self, repeated: frozenset[str]) -> None:
        self._repeated = repeated
        self._asked: set[object] = set()

    def __bool__(self) -> bool:
        return bool(self._repeated)

    def __contains__(self, line: object) -> bool:
        self._asked.add(line)
        return line in self._repeated

    def asked(self) -> bytes:
        return array("I", _checksums(map(str, self._asked))).tobytes()


@lru_cache(4)
def checksums(repeated: frozenset[str]) -> frozenset[int]:
    return frozenset(_checksums(repeated))


def met_among(asked: bytes, repeated: frozenset[int]) -> list[int]:
    return sorted(repeated.intersection(array("I", asked)))


def _checksums(lines: Iterable[str]) -> list[int]:
    return [zlib.crc32(line.encode(errors="replace")) for line in lines]


def repeated_in(pages: Sequence[tuple[str, str]]) -> frozenset[str]:
    """The lines of text, and the parts of titles, that repeat among these titles and texts of one site."""
    texts = [set(text.split("\n")) for text in sorted({text for _, text in pages})]
    common = _common(texts, _MIN_PAGES)
    # Reprints of one story repeat its lines too. So only pages that have a text of their own are evidence.
    least_own = 0.15 if len(texts) >= _MANY_PAGES else 0.35
    distinct, seen = [], set(common)
    for lines in texts:
        if _prose(lines - seen) >= least_own * _prose(lines):
            distinct.append(lines)
        seen |= lines
    titles = [set(parts) for title in {title for title, _ in pages} if len(parts := title_parts(title)) > 1]
    return frozenset(common & _common(distinct, _MIN_PAGES) | _common(titles, _MIN_PAGES))


def _common(pages: list[set[str]], least: int) -> set[str]:
    needed = max(least, min(len(pages) / 2, _MANY_PAGES))
    return {line for line, count in Counter(line for page in pages for line in page).items() if count >= needed}


def _prose(lines: set[str]) -> int:
    return sum(size for line in lines if (size := len(line.encode(errors="replace"))) >= _LONG_LINE)
