"""Word totals. A row for each word of each page would cost more than the page, so texts are merged in batches.

A text enters `word_journal` when it is written. Its scheduler adds up a batch of them, and leaves the sums in
`word_sums`, split by the words' shards. Each shard's owner folds those into `words`. Each move is one transaction, so a
text counts once whatever crashes. A lone scheduler with a small vocabulary goes straight to `words`.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from operator import itemgetter

from crawler.messages import unpack_words
from crawler.store import word_sums
from crawler.store.database import Database
from crawler.store.shards import ALL_SHARDS, SHARDS, holds_sql
from crawler.store.word_sums import ArrowWordAdder, WordAdder, WordSums, new_adder, unpack_sums

_READ_TEXTS = 256
_READ_SUMS = 16
_WRITE_EVERY_S = 3.0
_WRITING_SHARE_OF_TIME = 0.02
_NOT_DELETED = "crawl_id NOT IN (SELECT id FROM crawls WHERE state = 'deleted')"


def decode_counts(packed: bytes) -> dict[str, int]:
    words, counts = unpack_words(packed)
    return dict(zip(words.decode().split("\n"), counts, strict=True)) if counts else {}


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
    sql = "SELECT 1 FROM word_journal WHERE crawl_id = ? UNION ALL SELECT 1 FROM word_sums WHERE crawl_id = ? LIMIT 1"
    return db.row(sql, crawl_id, crawl_id) is None


def last_sums(db: Database) -> int:
    return int(db.value("SELECT max(id) FROM word_sums") or 0)


def holds_sums_up_to(db: Database, last: int) -> bool:
    return db.row("SELECT 1 FROM word_sums WHERE id <= ? LIMIT 1", last) is not None


class _Chore:
    """Work that is done now and then, and less often the longer it takes."""

    def __init__(self, work: Callable[[], object], every_s: float) -> None:
        self._work = work
        self._every_s = every_s
        self._due_at: float | None = None

    def do_if_due(self, now: float) -> None:
        if self._due_at is None:
            self._due_at = now + self._every_s
        elif now >= self._due_at:
            started_s = time.perf_counter()
            self._work()
            self._due_at = now + max(self._every_s, (time.perf_counter() - started_s) / _WRITING_SHARE_OF_TIME)


class Merger:
    """Moves some shards' words along, a little at a time, so that no step is long."""

    def __init__(self, db: Database, shards: int = ALL_SHARDS) -> None:
        self._db = db
        self._shards = shards
        self._next_entries = (
            "SELECT entry.id, entry.crawl_id, sign, coalesce(entry.words, texts.words) FROM word_journal entry "
            f"LEFT JOIN texts ON texts.id = text_id WHERE entry.id > ? AND {holds_sql(shards)} "
            f"AND entry.{_NOT_DELETED} ORDER BY 1 LIMIT {_READ_TEXTS}"
        )
        self._texts_read = 0
        self._adders: dict[tuple[int, int], WordAdder | ArrowWordAdder] = defaultdict(
            lambda: new_adder(self._texts_read)
        )
        """By crawl and sign."""
        self._ids: list[int] = []
        self._chores = (_Chore(self._write, _WRITE_EVERY_S), _Chore(self._fold_oldest, _WRITE_EVERY_S / SHARDS))

    def keep_up(self, now: float) -> None:
        self._read()
        for chore in self._chores:
            chore.do_if_due(now)

    def merge_all(self) -> bool:
        """Return whether that was all. Of a great backlog it folds only a part, and the smallest crawls' first."""
        self._read()
        self._write()
        room = word_sums.MAX_HELD_WORDS
        for crawl_id, shard in self._waiting("sum(length(sums))"):
            if (room := room - self._fold(crawl_id, shard)) <= 0:
                return False
        return True

    def start_again(self) -> None:
        """Call it when a crawl is deleted, before its rows are purged."""
        self._adders.clear()
        self._ids.clear()

    def _read(self) -> None:
        """A shard's entries are committed in the order of their ids, so none is passed over."""
        while True:
            if sum(each.fullness for each in self._adders.values()) >= 1:
                self._write(is_full=True)
            rows = self._db.rows(self._next_entries, self._ids[-1] if self._ids else 0)
            for entry_id, crawl_id, sign, words in rows:
                self._adders[crawl_id, sign].add(words)
                self._ids.append(entry_id)
            self._texts_read += len(rows)
            if self._texts_read - len(rows) < word_sums.TEXTS_BEFORE_ARROW <= self._texts_read:
                self._write()  # Makes way for the quicker adder.
            if len(rows) < _READ_TEXTS:
                return

    def _write(self, *, is_full: bool = False) -> None:
        """What is added goes before what is taken off, here and in folding, so that no total is ever below zero."""
        if not self._ids:
            return
        db, keys = self._db, sorted(self._adders, key=lambda key: -key[1])
        sums = [self._adders[key].sums() if key[1] > 0 else self._adders[key].sums().negated() for key in keys]
        direct = self._shards == ALL_SHARDS and not is_full and not last_sums(db)
        db.guard("texts", shared=True)
        for (crawl_id, sign), each in zip(keys, sums, strict=True):
            if direct:
                self._add_to_totals(crawl_id, each, each.words if sign < 0 else ())
            else:
                db.insert("word_sums", "crawl_id, shard, sums", [(crawl_id, *part) for part in each.packed_by_shard()])
        db.rows_among("DELETE FROM word_journal WHERE id IN", among=self._ids)
        self.start_again()

    def _waiting(self, order: str) -> list[tuple[int, int]]:
        sql = f"SELECT crawl_id, shard FROM word_sums WHERE {holds_sql(self._shards)} AND {_NOT_DELETED}"
        return self._db.rows(f"{sql} GROUP BY crawl_id, shard ORDER BY {order}")

    def _fold_oldest(self) -> None:
        for crawl_id, shard in self._waiting("min(id) LIMIT 1"):
            self._fold(crawl_id, shard)

    def _fold(self, crawl_id: int, shard: int) -> int:
        """Return how many words it wrote: each once, however many sums held it."""
        sql = (
            f"SELECT id, sums FROM word_sums WHERE crawl_id = ? AND shard = ? AND id > ? ORDER BY id LIMIT {_READ_SUMS}"
        )
        counts, page_counts = defaultdict[bytes, int](int), defaultdict[bytes, int](int)
        lowered, ids = set[bytes](), [0]
        while len(counts) < word_sums.MAX_HELD_WORDS and (rows := self._db.rows(sql, crawl_id, shard, ids[-1])):
            for sums_id, packed in rows:
                sums = unpack_sums(packed)
                for word, count, pages in zip(*sums, strict=True):
                    counts[word] += count
                    page_counts[word] += pages
                lowered.update(sums.words if sums.counts[0] < 0 else ())
                ids.append(sums_id)
        self._add_to_totals(crawl_id, WordSums([*counts], [*counts.values()], [*page_counts.values()]), lowered)
        self._db.rows_among("DELETE FROM word_sums WHERE id IN", among=ids[1:])
        return len(counts)

    def _add_to_totals(self, crawl_id: int, sums: WordSums, lowered: Iterable[bytes]) -> None:
        self._db.insert(
            "words",
            "word, count, page_count, crawl_id",
            [(*row, crawl_id) for row in sorted(sums.rows(), key=itemgetter(0))],
            "ON CONFLICT (crawl_id, word) DO UPDATE "
            "SET count = words.count + excluded.count, page_count = words.page_count + excluded.page_count",
        )
        sql = "DELETE FROM words WHERE crawl_id = ? AND page_count = 0 AND word IN"
        self._db.rows_among(sql, crawl_id, among=[word.decode() for word in lowered])
