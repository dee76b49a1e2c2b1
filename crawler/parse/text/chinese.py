"""Cutting Chinese text into words."""

from collections.abc import Sequence
from io import StringIO

import opencc
import rjieba

_to_simplified = opencc.OpenCC("t2s").convert


class Segmenter:
    """jieba's dictionary is in simplified script, so text is cut where its simplified form would be."""

    def __init__(self, user_words: Sequence[str] = ()) -> None:
        self._cut = rjieba.cut
        if user_words:
            # A dictionary of its own, or one crawl's words would change another's counts.
            jieba = rjieba.Jieba()
            # Shortest first, so that a word's weight is set to beat the user's words inside it.
            for word in sorted({_simplify(word) for word in user_words}, key=lambda word: (len(word), word)):
                jieba.add_word(word, None, None)
            self._cut = jieba.cut

    def cut(self, text: str) -> list[str]:
        """Pieces that join to make `text`, in its own script."""
        simplified = _simplify(text)
        pieces = self._cut(simplified)
        if simplified == text:
            return pieces
        return list(map(StringIO(text, newline="").read, map(len, pieces)))


def _simplify(text: str) -> str:
    """OpenCC's t2s tables map a character to one character, and a phrase to one as long."""
    simplified: str = _to_simplified(text)
    return simplified if len(simplified) == len(text) else text
