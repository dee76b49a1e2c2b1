"""Word totals. A row for each word of each page would cost more than the page, so texts are merged in batches.

The journal is written with the texts and emptied with the totals, so each text counts once whatever crashes.
"""

from collections import defaultdict, deque
from collections.abc import Iterable

from crawler.messages import unpack_words
from crawler.store.database import Database

_READ_TEXTS = 256
_MAX_HELD_WORDS = 150_000
_MAX_HELD_COUNTS = 3_000_000


def decode_counts(packed: bytes) -> dict[str, int]:
    words, counts = unpack_words(packed)
    return dict(zip(words.decode().split("\n"), counts, strict=True)) if counts else {}


class WordTotals:
    def __init__(self) -> None:
        self._counts: defaultdict[bytes, list[int]] = defaultdict(list)
        """Each word's count on each page. Appending is the one way to note both totals with one look-up, in C."""
        self._held_counts = 0

    @property
    def fullness(self) -> float:
        """At 1, it holds as much as it should."""
        return max(len(self._counts) / _MAX_HELD_WORDS, self._held_counts / _MAX_HELD_COUNTS)

    def add(self, packed: bytes) -> None:
        words, counts = unpack_words(packed)
        if counts:
            deque(map(list.append, map(self._counts.__getitem__, words.split(b"\n")), counts), maxlen=0)
            self._held_counts += len(counts)

    def rows(self) -> list[tuple[str, int, int]]:
        """Word, count and page count, in the store's order."""
        words = sorted(self._counts)
        counts = list(map(self._counts.__getitem__, words))
        return list(zip(map(bytes.decode, words), map(sum, counts), map(len, counts), strict=True))


def journal_added(db: Database, crawl_id: int, text_ids: Iterable[int]) -> None:
    db.insert("word_journal", "crawl_id, sign, text_id", [(crawl_id, 1, text_id) for text_id in text_ids])


def journal_removed(db: Database, text_ids: list[int]) -> None:
    """Call it before the texts are deleted. An entry is never withdrawn, since a `Merger` may have read it."""
    words = "(SELECT words FROM texts WHERE texts.id = text_id)"
    db.rows_among(f"UPDATE word_journal SET words = {words}, text_id = NULL WHERE text_id IN", among=text_ids)
    sql = "INSERT INTO word_journal (crawl_id, sign, words) SELECT crawl_id, -1, words FROM texts WHERE id IN"
    db.rows_among(sql, among=text_ids)


class Merger:
    """Adds up the journal a little at a time, so that no step is long, and writes the sums now and then.

    For one scheduler only. Make a new one when entries are purged.
    """

    def __init__(self, db: Database) -> None:
        self._db = db
        self._totals: defaultdict[tuple[int, int, bool], WordTotals] = defaultdict(WordTotals)
        """By crawl, sign, and whether the text is gone."""
        self._ids: list[int] = []

    @property
    def full(self) -> bool:
        return sum(each.fullness for each in self._totals.values()) >= 1

    def read(self) -> bool:
        """Add the entries after those held. Return whether that was all, as opposed to being full."""
        while not self.full:
            rows = self._db.rows(
                "SELECT entry.id, entry.crawl_id, sign, text_id, coalesce(entry.words, texts.words) "
                "FROM word_journal entry LEFT JOIN texts ON texts.id = text_id WHERE entry.id > ? ORDER BY 1 LIMIT ?",
                *(self._ids[-1] if self._ids else 0, _READ_TEXTS),
            )
            for entry_id, crawl_id, sign, text_id, words in rows:
                self._totals[crawl_id, sign, text_id is None].add(words)
                self._ids.append(entry_id)
            if len(rows) < _READ_TEXTS:
                return True
        return False

    def write(self) -> None:
        """An entry that another scheduler committed late, under a lower id, is read after this."""
        if not self._ids:
            return
        db = self._db
        db.guard("texts", shared=True)
        for (crawl_id, sign, is_gone), each in sorted(self._totals.items(), key=lambda item: item[0][2]):
            rows = each.rows()
            db.insert(
                "words",
                "crawl_id, word, count, page_count",
                [(crawl_id, word, sign * count, sign * pages) for word, count, pages in rows],
                "ON CONFLICT (crawl_id, word) DO UPDATE "
                "SET count = words.count + excluded.count, page_count = words.page_count + excluded.page_count",
            )
            if is_gone:
                sql = "DELETE FROM words WHERE crawl_id = ? AND count = 0 AND page_count = 0 AND word IN"
                db.rows_among(sql, crawl_id, among=[row[0] for row in rows])
        db.rows_among("DELETE FROM word_journal WHERE id IN", among=self._ids)
        self._totals.clear()
        self._ids.clear()

    def merge_all(self) -> None:
        for _ in range(2):  # The second pass is for entries that came late.
            while not self.read():
                self.write()
            self.write()
