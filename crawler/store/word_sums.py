"""Adding up the word counts of many texts, in memory."""

import zlib
from collections import defaultdict, deque
from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any, NamedTuple

from msgspec import msgpack

from crawler.messages import unpack_words
from crawler.store.shards import SHARDS

MAX_HELD_WORDS = 150_000
TEXTS_BEFORE_ARROW = 4000
"""By then pyarrow would have saved as much time as its import takes."""

_MAX_HELD_COUNTS = 3_000_000
_COUNTS_PER_PART = 150_000


class WordSums(NamedTuple):
    """Three lists side by side. The numbers are negative for texts that have gone."""

    words: list[bytes]
    counts: list[int]
    page_counts: list[int]

    def negated(self) -> "WordSums":
        return WordSums(self.words, [-each for each in self.counts], [-each for each in self.page_counts])

    def rows(self) -> Iterator[tuple[str, int, int]]:
        return zip(map(bytes.decode, self.words), self.counts, self.page_counts, strict=True)

    def packed_by_shard(self) -> Iterator[tuple[int, bytes]]:
        """Stored rows depend on this choice of shard, so it must never change."""
        shares: list[list[int]] = [[] for _ in range(SHARDS)]
        for at, checksum in enumerate(map(zlib.crc32, self.words)):
            shares[checksum % SHARDS].append(at)
        for shard, places in enumerate(shares):
            if places:
                yield shard, msgpack.encode([[column[at] for at in places] for column in self])


unpack_sums = msgpack.Decoder(WordSums).decode


class WordAdder:
    """Adds up texts' words, as `pack_words` makes them."""

    def __init__(self) -> None:
        self._counts: defaultdict[bytes, list[int]] = defaultdict(list)
        """Each word's count on each page. Appending is the one way to note both totals with one look-up, in C."""
        self._held_counts = 0

    @property
    def fullness(self) -> float:
        """At 1, it holds as much as it should."""
        return max(len(self._counts) / MAX_HELD_WORDS, self._held_counts / _MAX_HELD_COUNTS)

    def add(self, packed: bytes) -> None:
        words, counts = unpack_words(packed)
        if counts:
            deque(map(list.append, map(self._counts.__getitem__, words.split(b"\n")), counts), maxlen=0)
            self._held_counts += len(counts)

    def sums(self) -> WordSums:
        counts = self._counts.values()
        return WordSums(list(self._counts), list(map(sum, counts)), list(map(len, counts)))


class ArrowWordAdder:
    """The same in native code, with no Python object for each word of each page."""

    def __init__(self) -> None:
        self._words: list[bytes] = []
        self._counts: list[int] = []
        self._parts: list[Any] = []
        self._merged_rows = 0

    @property
    def fullness(self) -> float:
        return self._merged_rows / MAX_HELD_WORDS

    def add(self, packed: bytes) -> None:
        words, counts = unpack_words(packed)
        if counts:
            self._words.append(words)
            self._counts += counts
            if len(self._counts) >= _COUNTS_PER_PART:
                self._add_part()
                if sum(map(len, self._parts)) >= 2 * MAX_HELD_WORDS:
                    self._merge_parts()

    def sums(self) -> WordSums:
        self._add_part()
        self._merge_parts()
        return WordSums(*(column.to_pylist() for column in self._parts[0].columns))

    def _add_part(self) -> None:
        import pyarrow as pa  # type: ignore[import-untyped]
        from pyarrow import compute

        words = compute.split_pattern(pa.array(self._words, pa.binary()), "\n").flatten()
        self._parts.append(_by_word(pa.table({"word": words, "count": pa.array(self._counts, pa.int64())})))
        self._words, self._counts = [], []

    def _merge_parts(self) -> None:
        import pyarrow as pa

        self._parts = [_by_word(pa.concat_tables(self._parts))]
        self._merged_rows = len(self._parts[0])


def _by_word(table: Any) -> Any:
    pages = ("pages", "sum") if "pages" in table.column_names else ("count", "count")
    summed = table.group_by("word", use_threads=False).aggregate([("count", "sum"), pages])
    return summed.select(["word", "count_sum", "_".join(pages)]).rename_columns(["word", "count", "pages"])


def new_adder(texts_so_far: int = 0) -> WordAdder | ArrowWordAdder:
    return ArrowWordAdder() if texts_so_far >= TEXTS_BEFORE_ARROW and find_spec("pyarrow") else WordAdder()
