"""Word totals. A row for each word of each page would cost more than the page, so texts are merged in batches.

The journal is written with the texts and emptied with the totals, so each text counts once whatever crashes.
"""

from collections import Counter
from collections.abc import Iterable

import msgspec

from crawler.store.database import Database

MERGE_TEXTS = 4096
"""Merging more at once is cheaper, and holds up the scheduler for longer."""

_READ_TEXTS = 256
_MAX_MERGED_WORDS = 300_000

_decode = msgspec.msgpack.Decoder(dict[str, int]).decode


def decode_counts(words: bytes) -> dict[str, int]:
    return _decode(words) if words else {}


class WordTotals:
    def __init__(self) -> None:
        self.page_counts: Counter[str] = Counter()
        # Most words stand once on a page, and `Counter.update` counts those in C.
        self._repeats: dict[str, int] = {}

    def add(self, words: bytes) -> None:
        counts, repeats = decode_counts(words), self._repeats
        self.page_counts.update(counts.keys())
        for word, count in counts.items():
            if count > 1:
                repeats[word] = repeats.get(word, 0) + count - 1

    def rows(self) -> list[tuple[str, int, int]]:
        """Word, count and page count."""
        repeats = self._repeats
        return [(word, pages + repeats.get(word, 0), pages) for word, pages in self.page_counts.items()]


def journal_added(db: Database, crawl_id: int, text_ids: Iterable[int]) -> None:
    sql = "INSERT INTO word_journal (crawl_id, sign, text_id) VALUES (?, 1, ?)"
    db.run_many(sql, [(crawl_id, text_id) for text_id in text_ids])


def journal_removed(db: Database, text_id: int) -> None:
    """Call it before the text is deleted."""
    if not db.run("DELETE FROM word_journal WHERE text_id = ?", text_id):
        sql = "INSERT INTO word_journal (crawl_id, sign, words) SELECT crawl_id, -1, words FROM texts WHERE id = ?"
        db.run(sql, text_id)


def unmerged(db: Database) -> int:
    return int(db.value("SELECT count(*) FROM word_journal"))


def merge(db: Database) -> bool:
    """Move a batch from the journal to the totals. Return whether the journal is now empty."""
    totals: dict[tuple[int, int], WordTotals] = {}
    last_id = texts = 0
    while texts < MERGE_TEXTS and sum(len(each.page_counts) for each in totals.values()) < _MAX_MERGED_WORDS:
        rows = db.rows(
            "SELECT word_journal.id, word_journal.crawl_id, sign, coalesce(word_journal.words, texts.words) "
            "FROM word_journal LEFT JOIN texts ON texts.id = text_id WHERE word_journal.id > ? ORDER BY 1 LIMIT ?",
            *(last_id, _READ_TEXTS),
        )
        if not rows:
            break
        for _, crawl_id, sign, words in rows:
            if (crawl_id, sign) not in totals:
                totals[crawl_id, sign] = WordTotals()
            totals[crawl_id, sign].add(words)
        last_id, texts = rows[-1][0], texts + len(rows)
    for (crawl_id, sign), each in sorted(totals.items(), key=lambda item: -item[0][1]):
        changes = [(crawl_id, word, sign * count, sign * pages) for word, count, pages in sorted(each.rows())]
        db.run_many(
            "INSERT INTO words VALUES (?, ?, ?, ?) ON CONFLICT (crawl_id, word) DO UPDATE "
            "SET count = words.count + excluded.count, page_count = words.page_count + excluded.page_count",
            changes,
        )
        if sign < 0:
            sql = "DELETE FROM words WHERE crawl_id = ? AND word = ? AND page_count = 0"
            db.run_many(sql, [change[:2] for change in changes])
    db.run("DELETE FROM word_journal WHERE id <= ?", last_id)
    return not unmerged(db)
