"""Word statistics: totals for a crawl or a host, and each page's most telling words."""

import math
from collections.abc import Iterable, Iterator
from sqlite3 import Connection

from crawler.export.scratch import scratch
from crawler.export.source import BATCH_OF_PAGES, Source, Table
from crawler.store.database import Row
from crawler.store.queries.words import WordTotals, decode_counts

TOP_WORDS = 10

_MAX_HELD_WORDS = 200_000
_SCHEMA = "CREATE TABLE parts (word, count, pages); CREATE TABLE seen (text_id INTEGER PRIMARY KEY)"


def words(source: Source) -> Table:
    def rows() -> Iterator[Row]:
        with scratch(_SCHEMA) as work:
            parts = _of_crawl(source) if source.host is None else _summed(_texts_of_host(source, work))
            work.executemany("INSERT INTO parts VALUES (?, ?, ?)", parts)
            totals = "SELECT word, sum(count), sum(pages) FROM parts GROUP BY word HAVING sum(pages) > 0"
            yield from work.execute(f"{totals} ORDER BY 2 DESC, word")

    return Table({"word": str, "count": int, "page_count": int}, rows())


def _of_crawl(source: Source) -> Iterator[Row]:
    """The totals, and what a running or interrupted crawl has yet to merge. In this order, nothing counts twice."""
    yield from source.by_key("word", "count, page_count", "words WHERE crawl_id = ?", "", 10_000)
    journal = "word_journal journal LEFT JOIN texts ON texts.id = text_id WHERE journal.crawl_id = ?"
    for sign in (1, -1):
        found = source.by_key("journal.id", "coalesce(journal.words, texts.words)", f"{journal} AND sign = {sign}", 0)
        yield from ((word, sign * count, sign * pages) for word, count, pages in _summed(row[1] for row in found))


def _texts_of_host(source: Source, work: Connection) -> Iterator[bytes]:
    joins = "JOIN pages ON url_id = urls.id JOIN texts ON texts.id = text_id WHERE true"
    for _, text_id, counts in source.by_url("text_id, words", joins, BATCH_OF_PAGES):
        if work.execute("INSERT OR IGNORE INTO seen VALUES (?)", (text_id,)).rowcount:
            yield counts


def _summed(texts: Iterable[bytes]) -> Iterator[Row]:
    """Word, count and page count. A word may come several times, with a part of its totals."""
    totals = WordTotals()
    for counts in texts:
        totals.add(counts)
        if totals.fullness >= 1:
            yield from totals.rows()
            totals = WordTotals()
    yield from totals.rows()


class TellingWords:
    """Ranks a text's words by (1 + ln count) × ln((1 + texts) / texts with the word)."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._texts = source.db.value("SELECT count(*) FROM texts WHERE crawl_id = ?", source.crawl.id)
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
        sql = "SELECT word, page_count FROM words WHERE crawl_id = ? AND word IN"
        page_counts: dict[str, int] = dict(self._source.db.rows_among(sql, self._source.crawl.id, among=new))
        for word in new:
            # While a crawl runs, the totals may be behind these texts or ahead of them.
            pages = max(1, page_counts.get(word, 1))
            self._rarity[word] = math.log((1 + max(self._texts, pages)) / pages)
