"""What keywords and words agree on: which spellings are the same, and which scripts show where a word ends."""

import re
import unicodedata
from collections.abc import Iterator

import regex

HAN = r"\p{Han}"
KATAKANA = r"\p{Katakana}ー"
OTHER_UNSPACED = (r"\p{Hiragana}", r"\p{Thai}", r"\p{Lao}", r"\p{Khmer}", r"\p{Myanmar}")
UNSPACED = "".join([HAN, KATAKANA, *OTHER_UNSPACED])
"""Scripts written without spaces between words, as the inside of a character class of the `regex` module."""

CONTEXT_CHARS = 60
_MAX_CUT_CHARS = 20
PIECE_CHARS = 2**18
_GAP = re.compile("[ \n，。]")

# Soft hyphens, direction marks, word joiners and variation selectors do not change what a reader sees as a word.
_INVISIBLE_CHARS = "\u00ad\u061c\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufe00-\ufe0f\ufeff"
_INVISIBLE = re.compile(f"[{_INVISIBLE_CHARS}]")
# NFKC is kept to radicals, full-width letters and half-width kana: on all text it would turn "Acme™" into "acmetm".
_VARIANT_CHARS = "\u2f00-\u2fd5０-９Ａ-Ｚａ-ｚ\uff66-\uff9f"
_WIDTH_VARIANTS = re.compile(f"[{_VARIANT_CHARS}]+")
_INVISIBLE_OR_VARIANT = re.compile(f"[{_INVISIBLE_CHARS}{_VARIANT_CHARS}]")
# Normalising takes time that grows with the square of a run of marks. What is kept is still too long for a word.
_MARK_PILE = regex.compile(r"(\p{M}{100})\p{M}+")


def fold(text: str) -> str:
    """Remove the differences of case, width and Unicode composition."""
    if text.isascii():
        return text.lower()
    if _INVISIBLE_OR_VARIANT.search(text):
        text = _WIDTH_VARIANTS.sub(lambda run: unicodedata.normalize("NFKC", run[0]), _INVISIBLE.sub("", text))
    # Turkish İ folds to an i with a second dot, which nobody types.
    text = text.casefold().replace("i\u0307", "i").replace("’", "'")
    if unicodedata.is_normalized("NFC", text):
        return text
    return unicodedata.normalize("NFC", _MARK_PILE.sub(r"\1", text))


def in_pieces(text: str) -> Iterator[str]:
    """A long text is worked on a piece at a time, which bounds memory. Pieces end between words if they can."""
    start = 0
    while len(text) - start > 2 * PIECE_CHARS:
        gap = _GAP.search(text, start + PIECE_CHARS, start + 2 * PIECE_CHARS)
        yield text[start : (start := gap.end() if gap else start + 2 * PIECE_CHARS)]
    yield text[start:]


def context(text: str, start: int, end: int) -> str:
    """A span with the words around it, on one line."""
    left, right = max(start - CONTEXT_CHARS, 0), end + CONTEXT_CHARS
    before, after = text[left:start].replace("\n", " "), text[end:right].replace("\n", " ")
    # Drop a word that the edge has cut, unless the text has no spaces there and that would drop too much.
    if left and not text[left - 1].isspace():
        before = before[before.find(" ", 0, _MAX_CUT_CHARS) + 1 :]
    if right < len(text) and not text[right].isspace() and (space := after.rfind(" ", -_MAX_CUT_CHARS)) >= 0:
        after = after[:space]
    return " ".join((before + text[start:end] + after).split())
