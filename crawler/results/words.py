"""Word statistics: totals for a crawl or a host, and each page's most telling words."""

import math
from collections.abc import Iterable

from crawler.results.table import ResultTable, Source
from crawler.store.queries.word_totals import count_texts, page_counts, word_totals
from crawler.store.queries.words import decode_counts

TOP_WORDS = 10

_MAX_HELD_WORDS = 200_000

TABLE = ResultTable(
    "Top words",
    "Each word, the most frequent first.",
    {"word": str, "count": int, "page_count": int},
    lambda source, _: word_totals(source),
    searched=["word"],
)


class TellingWords:
    """Ranks a text's words by (1 + ln count) × ln((1 + texts) / texts with the word)."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._texts = count_texts(source)
        self._rarity: dict[str, float] = {}

    def of(self, texts: Iterable[bytes]) -> list[list[str]]:
        counted = list(map(decode_counts, texts))
        self._learn(set().union(*counted))
        return list(map(self._best, counted))

    def _best(self, counts: dict[str, int]) -> list[str]:
        rarity, log = self._rarity, math.log
        scores = [rarity[word] * (1 + log(count)) if count > 1 else rarity[word] for word, count in counts.items()]
        least = sorted(scores)[-TOP_WORDS:][0] if scores else 0
        best = sorted([(-score, word) for score, word in zip(scores, counts, strict=True) if score >= least])
        return [word for _, word in best[:TOP_WORDS]]

    def _learn(self, wanted: set[str]) -> None:
        if len(self._rarity) > _MAX_HELD_WORDS:
            self._rarity.clear()
        new = sorted(wanted.difference(self._rarity))
        known = page_counts(self._source, new)
        for word in new:
            # While a crawl runs, the totals may be behind these texts or ahead of them.
            pages = max(1, known.get(word, 1))
            self._rarity[word] = math.log((1 + max(self._texts, pages)) / pages)
