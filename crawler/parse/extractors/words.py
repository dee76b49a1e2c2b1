"""A page's word counts."""

from collections import deque
from collections.abc import Callable, Sequence

from crawler.messages import ExtractionConfig, pack_words
from crawler.parse.document import Document
from crawler.parse.text.letters import fold
from crawler.parse.text.words import WordSplitter, built_in_stop_words

MAX_WORD_CHARS = 64
"""Anything longer is a hash or encoded data."""


def make(config: ExtractionConfig) -> Callable[[Document], bytes]:
    count = WordParser(config.user_words, config.stop_words).parse
    return lambda document: pack_words(count(document))


class WordParser:
    """Counts the words that say something: no stop words, and nothing without a letter."""

    def __init__(self, user_words: Sequence[str] = (), stop_words: Sequence[str] | None = None) -> None:
        self._splitter = WordSplitter(user_words)
        listed = built_in_stop_words() if stop_words is None else stop_words
        self._stop_words = frozenset(" ".join(fold(word).split()).encode(errors="replace") for word in listed)

    def parse(self, document: Document) -> dict[bytes, int]:
        counts = self._splitter.count(document.text)
        deque(map(counts.pop, self._stop_words.intersection(counts)), maxlen=0)
        if max(map(len, counts), default=0) > MAX_WORD_CHARS:
            for word in [word for word in counts if len(word) > MAX_WORD_CHARS]:
                if len(word.decode()) > MAX_WORD_CHARS:
                    del counts[word]
        return counts
