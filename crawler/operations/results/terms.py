"""What the search index and its queries agree on: how text becomes terms.

Each character is respelled on its own, whatever its neighbours. So any part of a text has a part of the text's terms,
and a place in the respelled text leads back to one in the original. In scripts without spaces a character is a term.
"""

import re
import string
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from functools import cache
from itertools import accumulate, groupby, islice
from operator import itemgetter

import regex
from msgspec import Struct

from crawler.parse.text.letters import UNSPACED, fold

SNIPPET_CHARS = 200

_LEAD_CHARS = 50
_MAX_CUT_CHARS = 20
_MAX_HITS_WEIGHED = 50
_BREAK = "·"
"""The term between two runs of characters, so that no word is found across a full stop."""

_LOOSE = rf"{UNSPACED}\p{{Hangul}}"  # Korean has spaces, but its particles cling to the word.
_LOOSE_CHAR = regex.compile(f"[{_LOOSE}]")
_LOOSE_RUNS = regex.compile(f"[{_LOOSE}]+(?: +[{_LOOSE}]+)*")
_NOT_ASCII = re.compile(r"[^\0-\x7f][^\0-\x7f]*")  # `re` skips ahead to a class, but not to a repeat.
_ACCENTS = re.compile("[\u0300-\u036f]")
_ASCII_FOLD = bytes(c if c > 127 or chr(c) in string.ascii_letters + string.digits else 32 for c in range(256)).lower()
_QUOTES = re.compile('["“”„«»「」＂]')


class Piece(Struct):
    """A stretch of plain text."""

    text: str
    matched: bool


class _Spellings(dict[int, str]):
    """Letters without case, width or accents, and Chinese in simplified script. All else is a space."""

    def __missing__(self, code: int) -> str:
        char = chr(code)
        if fold(char) and unicodedata.category(char)[0] not in "LNM":
            spelled = " "
        else:
            bare = _ACCENTS.sub("", unicodedata.normalize("NFD", fold(char)))
            spelled = "".join(c for c in unicodedata.normalize("NFC", bare) if c.isalnum() or not c.isascii())
        self[code] = _simplifier()(spelled) if _LOOSE_CHAR.match(spelled) else spelled
        return self[code]


_SPELLINGS = _Spellings()


@cache
def _simplifier() -> Callable[[str], str]:
    import opencc

    convert: Callable[[str], str] = opencc.OpenCC("t2s").convert
    return convert


def respell(text: str) -> str:
    """The same as `text.translate(_SPELLINGS)`, and far quicker on text that is mostly ASCII."""
    text = text.encode(errors="replace").translate(_ASCII_FOLD).decode()
    return text if text.isascii() else _NOT_ASCII.sub(lambda run: run[0].translate(_SPELLINGS), text)


def terms_of(text: str) -> str:
    """Terms, with one or more spaces between them."""
    if (spelled := respell(text)).isascii():
        return spelled
    return _LOOSE_RUNS.sub(lambda runs: f" {' '.join(_BREAK.join(runs[0].split()))} ", spelled)


def phrases_of(query: str, split: Callable[[str], list[str]] = str.split) -> list[str]:
    """What a page must hold: each quoted phrase, and each word outside the quotes."""
    parts = _QUOTES.split(query)
    written = [phrase for at, part in enumerate(parts) for phrase in ([part] if at % 2 else split(part))]
    return list(dict.fromkeys(phrase for phrase in written if respell(phrase).strip()))


def snippet(text: str, phrases: Sequence[str]) -> list[Piece]:
    """The stretch of the text that holds most of the phrases, on one line."""
    spelled, patterns = respell(text), [_pattern(phrase) for phrase in phrases]
    hits = sorted(
        (hit.start(), at)
        for at, each in enumerate(patterns)
        for hit in islice(each.finditer(spelled), _MAX_HITS_WEIGHED)
    )

    def variety(at: int) -> int:
        return len({phrase for _, phrase in hits[at : bisect_left(hits, (hits[at][0] + SNIPPET_CHARS - _LEAD_CHARS,))]})

    best = hits[max(range(len(hits)), key=variety)][0] if hits else 0
    start, end = _window(text, _original_place(text, best))
    shown = " ".join(text[start:end].split())
    return _pieces(("…" if start else "") + shown + ("…" if end < len(text) else ""), patterns)


def first_hit(text: str, phrases: Sequence[str]) -> int | None:
    """The place in the text where one of the phrases first stands."""
    spelled = respell(text)
    places = [hit.start() for phrase in phrases if (hit := _pattern(phrase).search(spelled))]
    return _original_place(text, min(places)) if places else None


def marked(text: str, phrases: Sequence[str]) -> list[Piece]:
    """All of the text, matched as a search matches it."""
    return _pieces(text, [_pattern(phrase) for phrase in phrases]) if phrases else [Piece(text, False)]


def _pattern(phrase: str) -> "regex.Pattern[str]":
    """Matches in respelled text wherever the index would find the phrase."""
    terms = terms_of(phrase).split()
    parts: list[str] = []
    for before, term in zip(["", *terms], terms, strict=False):
        if before and _BREAK not in (before, term):
            parts.append((" +", " *", "")[bool(_LOOSE_CHAR.match(before)) + bool(_LOOSE_CHAR.match(term))])
        parts.append(" +" if term == _BREAK else regex.escape(term))
    start = "" if _LOOSE_CHAR.match(terms[0]) else f"(?<![^ {_LOOSE}])"
    end = "" if _LOOSE_CHAR.match(terms[-1]) else f"(?![^ {_LOOSE}])"
    return regex.compile(start + "".join(parts) + end)


def _original_place(text: str, spelled_at: int) -> int:
    at = 0
    for size in (4096, 64, 1):
        while at < len(text) and (length := len(respell(text[at : at + size]))) <= spelled_at:
            at, spelled_at = at + size, spelled_at - length
    return min(at, len(text))


def _window(text: str, hit: int) -> tuple[int, int]:
    """Bounds around a place, between words where a space is near."""
    start = max(0, hit - _LEAD_CHARS)
    end = start + SNIPPET_CHARS
    if start and (space := re.search(r"\s", text[start : start + _MAX_CUT_CHARS])):
        start += space.end()
    if end < len(text) and (space := re.search(r"\s", text[end : end + _MAX_CUT_CHARS])):
        end += space.start()
    return start, end


def _pieces(text: str, patterns: Sequence["regex.Pattern[str]"]) -> list[Piece]:
    spelled, ends = respell(text), list(accumulate(len(_SPELLINGS[ord(char)]) for char in text))
    marks = [False] * len(text)
    for pattern in patterns:
        for hit in pattern.finditer(spelled):
            start = bisect_right(ends, hit.start())
            end = max(bisect_left(ends, hit.end()) + 1, bisect_right(ends, hit.end()))
            marks[start:end] = [True] * (end - start)
    runs = groupby(zip(marks, text, strict=True), itemgetter(0))
    return [Piece("".join(char for _, char in run), matched) for matched, run in runs]
