"""Reading word totals."""

from collections.abc import Iterable, Iterator
from sqlite3 import Connection

from crawler.store.database import Row
from crawler.store.queries.source import Source
from crawler.store.scratch import scratch
from crawler.store.word_sums import WordAdder, unpack_sums

_SCHEMA = "CREATE TABLE parts (word, count, pages); CREATE TABLE seen (text_id INTEGER PRIMARY KEY)"


def word_totals(source: Source) -> Iterator[Row]:
    """Word, count and page count, the most frequent first."""
    with scratch(_SCHEMA) as work:
        with source.db.snapshot():
            parts = _of_crawl(source) if source.host is None else _summed(_texts_of_host(source, work))
            work.executemany("INSERT INTO parts VALUES (?, ?, ?)", parts)
        totals = "SELECT word, sum(count), sum(pages) FROM parts GROUP BY word HAVING sum(pages) > 0"
        yield from work.execute(f"{totals} ORDER BY 2 DESC, word")


def count_texts(source: Source) -> int:
    return int(source.db.value("SELECT count(*) FROM texts WHERE crawl_id = ?", source.crawl.id))


def page_counts(source: Source, words: list[str]) -> dict[str, int]:
    sql = "SELECT word, page_count FROM words WHERE crawl_id = ? AND word IN"
    return dict(source.db.rows_among(sql, source.crawl.id, among=words))


def _of_crawl(source: Source) -> Iterator[Row]:
    """The totals, and what a running or interrupted crawl has yet to merge."""
    yield from source.by_key("word", "count, page_count", "words WHERE crawl_id = ?", "", 10_000)
    for _, packed in source.by_key("id", "sums", "word_sums WHERE crawl_id = ?", 0, 16):
        yield from unpack_sums(packed).rows()
    journal = "word_journal journal LEFT JOIN texts ON texts.id = text_id WHERE journal.crawl_id = ?"
    for sign in (1, -1):
        found = source.by_key("journal.id", "coalesce(journal.words, texts.words)", f"{journal} AND sign = {sign}", 0)
        yield from ((word, sign * count, sign * pages) for word, count, pages in _summed(row[1] for row in found))


def _texts_of_host(source: Source, work: Connection) -> Iterator[bytes]:
    for _, text_id, counts in source.pages("text_id", "words"):
        if work.execute("INSERT OR IGNORE INTO seen VALUES (?)", (text_id,)).rowcount:
            yield counts


def _summed(texts: Iterable[bytes]) -> Iterator[Row]:
    """Word, count and page count. A word may come several times, with a part of its totals."""
    totals = WordAdder()
    for counts in texts:
        totals.add(counts)
        if totals.fullness >= 1:
            yield from totals.sums().rows()
            totals = WordAdder()
    yield from totals.sums().rows()
