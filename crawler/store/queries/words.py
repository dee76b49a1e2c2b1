"""Word totals. A row for each word of each page would cost more than the page, so texts are merged in batches.

The journal is written with the texts and emptied with the totals, so each text counts once whatever crashes.
"""

import time
from collections import defaultdict, deque
from collections.abc import Iterable

from crawler.messages import unpack_words
from crawler.store.database import Database
from crawler.store.shards import ALL_SHARDS, holds_sql

_READ_TEXTS = 256
_WRITE_EVERY_S = 3.0
_WRITING_SHARE_OF_TIME = 0.02
_MAX_HELD_WORDS = 150_000
_MAX_HELD_COUNTS = 3_000_000


def decode_counts(packed: bytes) -> dict[str, int]:
    words, counts = unpack_words(packed)
    return dict(zip(words.decode().split("\n"), counts, strict=True)) if counts else {}


class WordTotals:
    """Sums of the word counts of some texts, in memory."""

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


def journal_added(db: Database, crawl_id: int, shard: int, text_ids: Iterable[int]) -> None:
    """`shard` is any of the caller's: its owner merges the entries."""
    rows = [(crawl_id, shard, 1, text_id) for text_id in text_ids]
    db.insert("word_journal", "crawl_id, shard, sign, text_id", rows)


def journal_removed(db: Database, shard: int, text_ids: list[int]) -> None:
    """Call it before the texts are deleted. A text that is still to be added is taken off by the same `Merger`."""
    merged_by = f"coalesce((SELECT shard FROM word_journal WHERE text_id = texts.id), {shard})"
    sql = f"INSERT INTO word_journal (crawl_id, shard, sign, words) SELECT crawl_id, {merged_by}, -1, words FROM texts"
    db.rows_among(f"{sql} WHERE id IN", among=text_ids)
    words = "(SELECT words FROM texts WHERE texts.id = text_id)"
    db.rows_among(f"UPDATE word_journal SET words = {words}, text_id = NULL WHERE text_id IN", among=text_ids)


def is_merged(db: Database, crawl_id: int) -> bool:
    return db.row("SELECT 1 FROM word_journal WHERE crawl_id = ? LIMIT 1", crawl_id) is None


class Merger:
    """Adds up some shards' entries a little at a time, so that no step is long, and writes the sums now and then."""

    def __init__(self, db: Database, shards: int = ALL_SHARDS) -> None:
        self._db = db
        self._next_entries = (
            "SELECT entry.id, entry.crawl_id, sign, coalesce(entry.words, texts.words) FROM word_journal entry "
            f"LEFT JOIN texts ON texts.id = text_id WHERE entry.id > ? AND {holds_sql(shards)} "
            "AND entry.crawl_id NOT IN (SELECT id FROM crawls WHERE state = 'deleted') "
            f"ORDER BY 1 LIMIT {_READ_TEXTS}"
        )
        self._totals: defaultdict[tuple[int, int], WordTotals] = defaultdict(WordTotals)
        """By crawl and sign."""
        self._ids: list[int] = []
        self._write_at: float | None = None

    def keep_up(self, now: float) -> None:
        self._read()
        if self._write_at is None:
            self._write_at = now + _WRITE_EVERY_S
        elif now >= self._write_at:
            started_s = time.perf_counter()
            self._write()
            # It writes each word that it met, so a rich vocabulary is written less often.
            self._write_at = now + max(_WRITE_EVERY_S, (time.perf_counter() - started_s) / _WRITING_SHARE_OF_TIME)

    def merge_all(self) -> None:
        self._read()
        self._write()

    def start_again(self) -> None:
        """Call it when a crawl is deleted, before its rows are purged."""
        self._totals.clear()
        self._ids.clear()

    def _read(self) -> None:
        """A shard's entries are committed in the order of their ids, so none is passed over."""
        while True:
            if sum(each.fullness for each in self._totals.values()) >= 1:
                self._write()
            rows = self._db.rows(self._next_entries, self._ids[-1] if self._ids else 0)
            for entry_id, crawl_id, sign, words in rows:
                self._totals[crawl_id, sign].add(words)
                self._ids.append(entry_id)
            if len(rows) < _READ_TEXTS:
                return

    def _write(self) -> None:
        if not self._ids:
            return
        db = self._db
        sums = [(key, each.rows()) for key, each in sorted(self._totals.items(), key=lambda item: -item[0][1])]
        db.guard("texts", shared=True)
        db.guard("words")
        for (crawl_id, sign), rows in sums:
            db.insert(
                "words",
                "crawl_id, word, count, page_count",
                [(crawl_id, word, sign * count, sign * pages) for word, count, pages in rows],
                "ON CONFLICT (crawl_id, word) DO UPDATE "
                "SET count = words.count + excluded.count, page_count = words.page_count + excluded.page_count",
            )
            if sign < 0:
                sql = "DELETE FROM words WHERE crawl_id = ? AND page_count = 0 AND word IN"
                db.rows_among(sql, crawl_id, among=[row[0] for row in rows])
        db.rows_among("DELETE FROM word_journal WHERE id IN", among=self._ids)
        self.start_again()
