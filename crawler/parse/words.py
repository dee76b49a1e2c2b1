"""Splitting text into words, and counting them."""

import re
import string
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from importlib.resources import files
from itertools import filterfalse
from typing import TYPE_CHECKING

import regex

from crawler.parse.document import Document
from crawler.parse.keywords import PhraseFinder
from crawler.parse.letters import HAN, KATAKANA, OTHER_UNSPACED, UNSPACED, fold
from crawler.parse.plugins import ParserBase

if TYPE_CHECKING:
    from crawler.parse.chinese import Segmenter

MAX_WORD_CHARS = 64
"""Anything longer is a hash or encoded data."""

_FIRST = rf"[a-z[[\p{{L}}\p{{Nd}}]--[{UNSPACED}]]]"
_NEXT = rf"[a-z[[\p{{L}}\p{{Nd}}\p{{M}}]--[{UNSPACED}]]]"
_SPACED_WORD = rf"{_FIRST}{_NEXT}*+(?:['_\u200c\u200d]{_NEXT}++)*+"
_UNSPACED_RUNS = (rf"[[{script}]&&[\p{{L}}\p{{M}}]]+" for script in (KATAKANA, *OTHER_UNSPACED))
_RUN = regex.compile("|".join([_SPACED_WORD, f"[{HAN}]+", *_UNSPACED_RUNS]), regex.V1)
_UNSPACED_CHAR = regex.compile(f"[{UNSPACED}]")
_HAN_RUN = regex.compile(f"[{HAN}]+")

# For UTF-8 bytes: lowers ASCII letters, and blanks the ASCII characters that no word holds.
_KEPT_ASCII = string.ascii_letters + string.digits + "'_"
_ROUGH_FOLD = bytes(code if code > 127 or chr(code) in _KEPT_ASCII else 32 for code in range(256)).lower()
_DASHES_AND_QUOTES = re.compile(rb"\xe2\x80[\x90-\x98\x9a-\xa6]")  # U+2010 to U+2026, less the apostrophe
_ASCII_WORD = re.compile(r"[0-9]*+[a-z][a-z0-9]*+(?:['_][a-z0-9]++)*+")


class WordSplitter:
    """Splits text by Unicode's letter classes, and Chinese by a dictionary, which is loaded when first needed."""

    def __init__(self, user_words: Sequence[str] = ()) -> None:
        entries = {" ".join(fold(word).split()) for word in user_words} - {""}
        self._han_words = [word for word in entries if _HAN_RUN.fullmatch(word)]
        # Such as "c++", "卡拉ok" or "new york": these are lifted out whole before the rest is split.
        phrases = [word for word in entries if not _RUN.fullmatch(word) or _is_unsegmented(word)]
        self._phrases = PhraseFinder(phrases) if phrases else None

    def split(self, text: str) -> list[str]:
        """Every word in order, folded, with stop words and numbers."""
        folded = fold(text)
        if self._phrases is None:
            return self._split_folded(folded)
        words: list[str] = []
        folded, done = " ".join(folded.split()), 0
        for start, end in self._phrases.longest_spans(folded):
            words += self._split_folded(folded[done:start])
            words.append(folded[start:end])
            done = end
        return words + self._split_folded(folded[done:])

    def count(self, text: str) -> Counter[str]:
        """Counts the words of `split` that have a letter, several times as fast where spaces part the words."""
        if self._phrases is not None:
            return Counter(_with_letters(self.split(text)))
        # Count rough tokens first. Most are words already, and only the others need the full rules.
        blanked = _blank_punctuation(text)
        counts = Counter(blanked.split())
        foreign = "" if blanked.isascii() else fold(_take(counts, filterfalse(str.isascii, counts)))
        unsure = _take(counts, filterfalse(_ASCII_WORD.fullmatch, filterfalse(str.isalpha, counts))) + " "
        if _UNSPACED_CHAR.search(foreign):
            unsure += foreign
        else:
            tokens = foreign.split()
            counts.update(filter(str.isalpha, tokens))
            unsure += " ".join(filterfalse(str.isalpha, tokens))
        counts.update(_with_letters(self._split_folded(unsure)))
        return counts

    def _split_folded(self, folded: str) -> list[str]:
        runs: list[str] = _RUN.findall(folded)
        if folded.isascii() or not _HAN_RUN.search(folded):
            return runs
        han_runs = list(filter(_HAN_RUN.match, runs))
        # One call for the page, not one for each clause.
        cut_runs = " ".join(self._segmenter.cut("\n".join(han_runs))).split("\n")
        cuts = dict(zip(han_runs, cut_runs, strict=True))
        return " ".join(map(cuts.get, runs, runs)).split()

    @cached_property
    def _segmenter(self) -> "Segmenter":
        from crawler.parse.chinese import Segmenter

        return Segmenter(self._han_words)


class WordParser(ParserBase):
    """Counts the words that say something: no stop words, and nothing without a letter."""

    name = "words"

    def __init__(self, user_words: Sequence[str] = (), stop_words: Sequence[str] | None = None) -> None:
        self._splitter = WordSplitter(user_words)
        listed = built_in_stop_words() if stop_words is None else stop_words
        self._stop_words = frozenset(" ".join(fold(word).split()) for word in listed)

    def parse(self, document: Document) -> dict[str, int]:
        counts = self._splitter.count(document.text)
        unwanted = [*self._stop_words.intersection(counts)]
        if max(map(len, counts), default=0) > MAX_WORD_CHARS:
            unwanted += [word for word in counts if len(word) > MAX_WORD_CHARS]
        for word in unwanted:
            counts.pop(word, None)
        return counts


def split_words(text: str) -> list[str]:
    """Every word in order, folded, with stop words and numbers, by the built-in dictionary."""
    return _DEFAULT_SPLITTER.split(text)


@cache
def built_in_stop_words() -> tuple[str, ...]:
    lists = files("crawler.parse").joinpath("stop_words").iterdir()
    return tuple(word for file in lists for word in file.read_text(encoding="utf-8").split())


def _blank_punctuation(text: str) -> str:
    """The text with its ASCII letters lowered and its commonest punctuation blanked. Its words stay the same."""
    encoded = text.encode(errors="replace").translate(_ROUGH_FOLD)
    if not text.isascii():
        encoded = _DASHES_AND_QUOTES.sub(b" ", encoded).replace("’".encode(), b"'")
    return encoded.decode()


def _take(counts: Counter[str], tokens: Iterable[str]) -> str:
    """Remove tokens from the counts, and write all but plain numbers out again as often as they were counted."""
    taken = [(token, counts.pop(token)) for token in list(tokens)]
    return "".join([f"{token} " * count for token, count in taken if not token.isdecimal()])


def _with_letters(words: list[str]) -> list[str]:
    return [word for word in words if word.isalpha() or any(map(str.isalpha, word))]


def _is_unsegmented(word: str) -> bool:
    """Whether a word is in a script that has neither spaces nor a built-in dictionary."""
    return bool(regex.match(f"[[{UNSPACED}]--[{HAN}]]", word, regex.V1))


_DEFAULT_SPLITTER = WordSplitter()
