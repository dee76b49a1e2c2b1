"""Word totals. A row for each word of each page would cost more than the page, so texts are merged in batches.

The journal is written with the texts and emptied with the totals, so each text counts once whatever crashes.
"""

from collections import Counter
from collections.abc import Iterable

from crawler.messages import unpack_words
from crawler.store.database import Database

MERGE_TEXTS = 4096
"""Merging more at once is cheaper, and holds up the scheduler for longer."""

_READ_TEXTS = 256
_MAX_MERGED_WORDS = 300_000


def decode_counts(words: bytes) -> dict[str, int]:
    return dict(zip(*unpack_words(words), strict=True))


class WordTotals:
    def __init__(self) -> None:
        self.page_counts: Counter[str] = Counter()
        # Most words stand once on a page, and `Counter.update` counts those in C.
        self._repeats: dict[str, int] = {}

    def add(self, packed: bytes) -> None:
        (words, counts), repeats = unpack_words(packed), self._repeats
        self.page_counts.update(words)
        for word, count in zip(words, counts, strict=True):
            if count > 1:
                repeats[word] = repeats.get(word, 0) + count - 1

    def rows(self) -> list[tuple[str, int, int]]:
        """Word, count and page count."""
        repeats = self._repeats
        return [(word, pages + repeats.get(word, 0), pages) for word, pages in self.page_counts.items()]


def journal_added(db: Database, crawl_id: int, text_ids: Iterable[int]) -> None:
    db.insert("word_journal", "crawl_id, sign, text_id", [(crawl_id, 1, text_id) for text_id in text_ids])


def journal_removed(db: Database, text_id: int) -> None:
    """Call it before the text is deleted."""
    if not db.run("DELETE FROM word_journal WHERE text_id = ?", text_id):
        sql = "INSERT INTO word_journal (crawl_id, sign, words) SELECT crawl_id, -1, words FROM texts WHERE id = ?"
        db.run(sql, text_id)


def unmerged(db: Database) -> int:
    """At most this many."""
    return int(db.value("SELECT (SELECT max(id) FROM word_journal) - (SELECT min(id) FROM word_journal) + 1") or 0)


def merge(db: Database) -> bool:
    """Move a batch from the journal to the totals. Return whether there may be no more. For one scheduler only."""
    db.guard("texts", shared=True)
    totals: dict[tuple[int, int], WordTotals] = {}
    ids: list[int] = []
    emptied = False
    while len(ids) < MERGE_TEXTS and sum(len(each.page_counts) for each in totals.values()) < _MAX_MERGED_WORDS:
        rows = db.rows(
            "SELECT word_journal.id, word_journal.crawl_id, sign, coalesce(word_journal.words, texts.words) "
            "FROM word_journal LEFT JOIN texts ON texts.id = text_id WHERE word_journal.id > ? ORDER BY 1 LIMIT ?",
            *(ids[-1] if ids else 0, _READ_TEXTS),
        )
        for _, crawl_id, sign, words in rows:
            if (crawl_id, sign) not in totals:
                totals[crawl_id, sign] = WordTotals()
            totals[crawl_id, sign].add(words)
        ids += [row[0] for row in rows]
        if emptied := len(rows) < _READ_TEXTS:
            break
    for (crawl_id, sign), each in sorted(totals.items(), key=lambda item: -item[0][1]):
        changes = [(crawl_id, word, sign * count, sign * pages) for word, count, pages in sorted(each.rows())]
        db.insert(
            "words",
            "crawl_id, word, count, page_count",
            changes,
            "ON CONFLICT (crawl_id, word) DO UPDATE "
            "SET count = words.count + excluded.count, page_count = words.page_count + excluded.page_count",
        )
        if sign < 0:
            sql = "DELETE FROM words WHERE crawl_id = ? AND page_count = 0 AND word IN"
            db.rows_among(sql, crawl_id, among=list(each.page_counts))
    db.rows_among("DELETE FROM word_journal WHERE id IN", among=ids)
    return emptied
