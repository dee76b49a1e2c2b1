"""Splitting text into words, and counting them."""

import re
import string
from collections import Counter
from collections.abc import Sequence
from functools import cache, cached_property
from importlib.resources import files
from itertools import filterfalse
from typing import TYPE_CHECKING

import regex

from crawler.parse.text.letters import HAN, KATAKANA, OTHER_UNSPACED, UNSPACED, fold, in_pieces
from crawler.parse.text.phrases import PhraseFinder

if TYPE_CHECKING:
    from crawler.parse.text.chinese import Segmenter

_FIRST = rf"[a-z[[\p{{L}}\p{{Nd}}]--[{UNSPACED}]]]"
_NEXT = rf"[a-z[[\p{{L}}\p{{Nd}}\p{{M}}]--[{UNSPACED}]]]"
_SPACED_WORD = rf"{_FIRST}{_NEXT}*+(?:['_\u200c\u200d]{_NEXT}++)*+"
_UNSPACED_RUNS = (rf"[[{script}]&&[\p{{L}}\p{{M}}]]+" for script in (KATAKANA, *OTHER_UNSPACED))
_RUN = regex.compile("|".join([_SPACED_WORD, f"[{HAN}]+", *_UNSPACED_RUNS]), regex.V1)
_UNSPACED_CHAR = regex.compile(f"[{UNSPACED}]")
_HAN_RUN = regex.compile(f"([{HAN}]+)")

# For UTF-8 bytes: lowers ASCII letters, and blanks the ASCII characters that no word holds.
_KEPT_ASCII = string.ascii_letters + string.digits + "'_"
_ROUGH_FOLD = bytes(code if code > 127 or chr(code) in _KEPT_ASCII else 32 for code in range(256)).lower()
_DASHES_AND_QUOTES = re.compile(rb"\xe2\x80[\x90-\x98\x9a-\xa6]")  # U+2010 to U+2026, less the apostrophe
_ASCII_WORD = re.compile(rb"[0-9]*+[a-z][a-z0-9]*+(?:['_][a-z0-9]++)*+")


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

    def count(self, text: str) -> dict[bytes, int]:
        """Counts the words of `split` that have a letter, in UTF-8, and several times as fast."""
        counts: Counter[bytes] = Counter()
        if self._phrases is not None:
            counts.update(map(str.encode, _with_a_letter(self.split(text))))
            return counts
        for piece in in_pieces(text):
            # Count rough tokens first. Most are words already, and only the others need the full rules.
            rough = Counter(_blank_punctuation(piece).split())
            unsure = list(filterfalse(_ASCII_WORD.fullmatch, filterfalse(bytes.isalpha, rough)))
            taken = zip(unsure, map(rough.pop, unsure), strict=True)
            if rest := b"".join([(token + b" ") * count for token, count in taken if not token.isdigit()]):
                self._add_words(rough, fold(rest.decode()))
            if len(piece) == len(text):
                return rough
            counts.update(rough)
        return counts

    def _split_folded(self, folded: str) -> list[str]:
        others, pieces = self._cut_han(folded)
        if not pieces:
            return list(_RUN.findall(folded))
        cut_runs = " ".join(pieces).split("\n")
        words = _RUN.findall(others[0])
        for cut_run, other in zip(cut_runs, others[1:], strict=True):
            words += cut_run.split() + _RUN.findall(other)
        return words

    def _add_words(self, counts: Counter[bytes], folded: str) -> None:
        """Those with a letter. `counts` has no Chinese yet."""
        others, pieces = self._cut_han(folded)
        if pieces:
            chinese = Counter(pieces)
            for piece in list(filterfalse(str.isalpha, chinese)):
                if not any(map(str.isalpha, piece)):
                    del chinese[piece]
            dict.update(counts, zip(" ".join(chinese).encode().split(), chinese.values(), strict=True))
        words, rest = list[str](), " ".join(others)
        if not _UNSPACED_CHAR.search(rest):
            tokens = rest.split()
            words += filter(str.isalpha, tokens)
            rest = " ".join(filterfalse(str.isalpha, tokens))
        counts.update(" ".join(words + _with_a_letter(_RUN.findall(rest))).encode().split())

    def _cut_han(self, folded: str) -> tuple[list[str], list[str]]:
        """What stands around the runs of Chinese; and the words of those runs, with a line end between two runs."""
        parts = [folded] if folded.isascii() else _HAN_RUN.split(folded)
        runs = "\n".join(parts[1::2])
        # Lone characters, as in a signature, need no dictionary. Else one call for the page, not one for each clause.
        return parts[::2], list(runs) if len(runs) <= max(len(parts) - 2, 0) else self._segmenter.cut(runs)

    @cached_property
    def _segmenter(self) -> "Segmenter":
        from crawler.parse.text.chinese import Segmenter

        return Segmenter(self._han_words)


def split_words(text: str) -> list[str]:
    """Every word in order, folded, with stop words and numbers, by the built-in dictionary."""
    return _DEFAULT_SPLITTER.split(text)


@cache
def built_in_stop_words() -> tuple[str, ...]:
    lists = files("crawler.parse.text").joinpath("stop_words").iterdir()
    return tuple(word for file in lists for word in file.read_text(encoding="utf-8").split())


def _blank_punctuation(text: str) -> bytes:
    """The text with its ASCII letters lowered and its commonest punctuation blanked. Its words stay the same."""
    encoded = text.encode(errors="replace").translate(_ROUGH_FOLD)
    if b"\xe2" in encoded:
        encoded = _DASHES_AND_QUOTES.sub(b" ", encoded).replace("’".encode(), b"'")
    return encoded


def _with_a_letter(words: list[str]) -> list[str]:
    return [word for word in words if word.isalpha() or any(map(str.isalpha, word))]


def _is_unsegmented(word: str) -> bool:
    """Whether a word is in a script that has neither spaces nor a built-in dictionary."""
    return bool(regex.match(f"[[{UNSPACED}]--[{HAN}]]", word, regex.V1))


_DEFAULT_SPLITTER = WordSplitter()
