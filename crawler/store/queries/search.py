"""A crawl's full-text index. Whoever searches builds it, from the pages; the scheduler never touches it.

Pages with the same title and text share an entry, which is found by their digest: so copies are one result, and a
reparse or a recrawl indexes only what it changed. The tables are made on demand and can be dropped at any time.
"""

import hashlib
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import zstandard

from crawler.store.database import Database, Row
from crawler.store.engines.sqlite import SqliteDatabase
from crawler.store.queries.pages import state_of_pages

MAX_RANKED = 10_000
"""Of more matches, this many with a match in the title are ranked, and as many others."""

_BATCH_CHARS = 2**20
_BATCH_PAGES = 200
_READ_TEXTS = 20
_SCAN_PAGES = 10_000
_TITLE_WEIGHT = 8

Phrases = Sequence[Sequence[str]]


class IndexEntry(NamedTuple):
    """Terms, with spaces between them."""

    title: str
    text: str


class SearchIndex(ABC):
    """The full-text index of one crawl."""

    def __init__(self, db: Database, crawl_id: int) -> None:
        self._db = db
        self._crawl_id = crawl_id
        self._terms, self._entries, self._pages = (
            f"search_{crawl_id}_{part}" for part in ("terms", "entries", "pages")
        )

    @abstractmethod
    def count(self, phrases: Phrases) -> int:
        """How many entries hold all the phrases."""

    @abstractmethod
    def best(self, phrases: Phrases, limit: int, offset: int) -> list[tuple[int, float]]:
        """Entries and their scores, the highest first."""

    @abstractmethod
    def _create_terms(self) -> None: ...

    @abstractmethod
    def _prepare(self, entry: IndexEntry) -> Row:
        """Do the costly part of `_add`, outside the transaction."""

    @abstractmethod
    def _add(self, key: bytes, prepared: Row) -> int: ...

    @abstractmethod
    def _remove(self, entry_id: int) -> None: ...

    def page_of(self, entry_id: int) -> Row | None:
        """URL, title and text of the original among an entry's pages."""
        return self._db.row(
            f"SELECT url, title, text FROM texts JOIN (SELECT url, title, pages.text_id FROM {self._pages} known "
            "JOIN pages ON pages.url_id = known.url_id JOIN urls ON urls.id = known.url_id "
            "WHERE entry_id = ? ORDER BY depth, url LIMIT 1) original ON texts.id = text_id",
            entry_id,
        )

    def update(self, terms_of: Callable[[str], str]) -> Iterator[tuple[int, int]]:
        """Catch up with the pages. Between transactions, yield how many are done and how many there are to do."""
        db, state = self._db, state_of_pages(self._db, self._crawl_id)
        rows = db.rows("SELECT crawl_id, state FROM search_indexes") if db.has_table("search_indexes") else []
        known: dict[int, str] = dict(rows)
        for gone in known.keys() - set(db.column("SELECT id FROM crawls")):
            index_of(db, gone).drop()
        if known.get(self._crawl_id) == state:
            return
        if self._crawl_id not in known:
            self._create()
        self._forget_gone_pages()
        # Ids are not committed in order, so all pages are compared with what the index knows of them.
        unknown = (
            f"FROM pages WHERE crawl_id + 0 = ? AND NOT EXISTS (SELECT 1 FROM {self._pages} known WHERE "
            "known.url_id = pages.url_id AND known.recipe = pages.recipe AND known.fetched_at = pages.fetched_at)"
        )
        total, after, last = db.rows(f"SELECT count(*), min(url_id) - 1, max(url_id) {unknown}", self._crawl_id)[0]
        sql = f"SELECT url_id {unknown} AND url_id > ? AND url_id <= ? ORDER BY url_id LIMIT {_SCAN_PAGES}"
        done = 0
        while total and (url_ids := db.column(sql, self._crawl_id, after, last)):
            after = url_ids[-1]
            while url_ids:
                yield min(done, total - 1), total
                taken = self._index_some(url_ids[:_BATCH_PAGES], terms_of)
                done, url_ids = done + taken, url_ids[taken:]
        with self._writing():
            db.run("UPDATE search_indexes SET state = ? WHERE crawl_id = ?", state, self._crawl_id)

    def drop(self) -> None:
        with self._db.transaction():
            self.drop_in_transaction()

    def drop_in_transaction(self) -> None:
        self._db.guard("search")
        if self._db.has_table("search_indexes"):
            for table in (self._terms, self._entries, self._pages):
                self._db.run(f"DROP TABLE IF EXISTS {table}")
            self._db.run("DELETE FROM search_indexes WHERE crawl_id = ?", self._crawl_id)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        with self._db.transaction():
            self._db.guard("search")
            yield

    def _create(self) -> None:
        db = self._db
        with self._writing():
            db.run("CREATE TABLE IF NOT EXISTS search_indexes (crawl_id BIGINT PRIMARY KEY, state TEXT NOT NULL)")
            if db.run("INSERT INTO search_indexes VALUES (?, '') ON CONFLICT DO NOTHING", self._crawl_id):
                columns = "recipe INTEGER, fetched_at DOUBLE PRECISION, entry_id BIGINT"
                db.run(f"CREATE TABLE {self._pages} (url_id {db.types['ID']}, {columns})")
                db.run(f"CREATE INDEX {self._pages}_by_entry ON {self._pages} (entry_id)")
                self._create_terms()

    def _forget_gone_pages(self) -> None:
        is_gone = f"NOT EXISTS (SELECT 1 FROM pages WHERE pages.url_id = {self._pages}.url_id)"
        sql = f"SELECT url_id FROM {self._pages} WHERE url_id > ? AND {is_gone} ORDER BY url_id LIMIT {_BATCH_PAGES}"
        url_ids = [0]
        while url_ids := self._db.column(sql, url_ids[-1]):
            with self._writing():
                self._replace(url_ids, [])

    def _index_some(self, url_ids: list[int], terms_of: Callable[[str], str]) -> int:
        """SearchIndex the first of the pages, as many as make a short transaction. Return their number."""
        sql = "SELECT url_id, pages.recipe, fetched_at, title, digest, text FROM pages JOIN texts ON id = text_id"
        pages: dict[Row, bytes] = {}
        written: dict[bytes, tuple[str, str]] = {}
        taken = chars = 0
        while taken < len(url_ids) and chars < _BATCH_CHARS:
            part = url_ids[taken : taken + _READ_TEXTS]
            for *page, title, digest, text in self._db.rows_among(f"{sql} WHERE url_id IN", among=part):
                pages[tuple(page)] = key = hashlib.sha256(digest + title.encode()).digest()[:16]
                written[key] = title, text
                chars += len(text)
            taken += len(part)

        def prepare(key: bytes) -> Row:
            return self._prepare(IndexEntry(*map(terms_of, written[key])))

        prepared = {key: prepare(key) for key in written.keys() - self._entry_ids(list(written)).keys()}
        with self._writing():
            # Another indexer may have added or removed entries meanwhile.
            ids = self._entry_ids(list(written))
            ids |= {key: self._add(key, prepared.get(key) or prepare(key)) for key in written if key not in ids}
            self._replace(url_ids[:taken], [(*page, ids[key]) for page, key in pages.items()])
        return taken

    def _entry_ids(self, keys: list[bytes]) -> dict[bytes, int]:
        return dict(self._db.rows_among(f"SELECT key, id FROM {self._entries} WHERE key IN", among=keys))

    def _replace(self, url_ids: list[int], pages: list[Row]) -> None:
        """Put new rows in the place of these pages' rows, and remove the entries that are left with no page."""
        db = self._db
        old = db.rows_among(f"SELECT url_id, entry_id FROM {self._pages} WHERE url_id IN", among=url_ids)
        db.run_many(f"DELETE FROM {self._pages} WHERE url_id = ?", [row[:1] for row in old])
        db.run_many(f"INSERT INTO {self._pages} VALUES (?, ?, ?, ?)", pages)
        for entry_id in sorted({row[1] for row in old} - {row[-1] for row in pages}):
            if not db.row(f"SELECT 1 FROM {self._pages} WHERE entry_id = ? LIMIT 1", entry_id):
                self._remove(entry_id)


class _SqliteIndex(SearchIndex):
    """FTS5, ranked by BM25. It keeps no text, and must be given an entry's terms to delete it: we keep them packed."""

    @cached_property
    def _compressor(self) -> zstandard.ZstdCompressor:
        return zstandard.ZstdCompressor(level=1)

    def count(self, phrases: Phrases) -> int:
        return int(self._db.value(f"SELECT count(*) FROM {self._terms}(?)", self._query(phrases)))

    def best(self, phrases: Phrases, limit: int, offset: int) -> list[tuple[int, float]]:
        query = self._query(phrases)
        matches = f"SELECT rowid, -bm25({self._terms}, {_TITLE_WEIGHT}, 1) FROM {self._terms}(?)"
        edge = self._db.value(f"SELECT rowid FROM {self._terms}(?) LIMIT 1 OFFSET {MAX_RANKED}", query)
        values: list[object] = [query]
        if edge is not None:
            in_title = f"SELECT rowid FROM {self._terms}(?) LIMIT {MAX_RANKED}"
            matches += f" WHERE (+rowid < ? OR +rowid IN ({in_title}))"
            values += [edge, f"title: ({query})"]
        return self._db.rows(f"{matches} ORDER BY 2 DESC, 1 LIMIT ? OFFSET ?", *values, limit, offset)

    def _query(self, phrases: Phrases) -> str:
        return " ".join('"' + " ".join(phrase).replace('"', '""') + '"' for phrase in phrases)

    def _create_terms(self) -> None:
        self._db.run(f"CREATE TABLE {self._entries} (id INTEGER PRIMARY KEY, key BLOB UNIQUE, packed BLOB)")
        self._db.run(f"CREATE VIRTUAL TABLE {self._terms} USING fts5 (title, text, content = '', tokenize = 'ascii')")

    def _prepare(self, entry: IndexEntry) -> Row:
        return *entry, self._compressor.compress("\n".join(entry).encode())

    def _add(self, key: bytes, prepared: Row) -> int:
        title, text, packed = prepared
        self._db.run(f"INSERT INTO {self._entries} (key, packed) VALUES (?, ?)", key, packed)
        entry_id: int = self._db.value("SELECT last_insert_rowid()")
        self._db.run(f"INSERT INTO {self._terms} (rowid, title, text) VALUES (?, ?, ?)", entry_id, title, text)
        return entry_id

    def _remove(self, entry_id: int) -> None:
        db, terms = self._db, self._terms
        packed = db.value(f"SELECT packed FROM {self._entries} WHERE id = ?", entry_id)
        title, text = zstandard.decompress(packed).decode().split("\n")
        db.run(f"INSERT INTO {terms} ({terms}, rowid, title, text) VALUES ('delete', ?, ?, ?)", entry_id, title, text)
        db.run(f"DELETE FROM {self._entries} WHERE id = ?", entry_id)


class _PostgresIndex(SearchIndex):
    """A tsvector finds and ranks. It holds no position past 16,383, so phrases are checked against the terms."""

    _MAX_VECTOR_BYTES = 1_000_000
    _MAX_LEXEME_CHARS = 100
    _MAX_POSITIONS = 8

    def count(self, phrases: Phrases) -> int:
        where, values = self._condition(phrases)
        return int(self._db.value(f"SELECT count(*) FROM {self._entries} WHERE {where}", *values))

    def best(self, phrases: Phrases, limit: int, offset: int) -> list[tuple[int, float]]:
        where, values = self._condition(phrases)
        matches, most = f"SELECT id FROM {self._entries} WHERE {where}", f"ORDER BY id + 0 LIMIT {MAX_RANKED}"
        ranked = f"({matches} {most}) UNION ({matches} AND title @@ CAST(? AS tsquery) {most})"
        return self._db.rows(
            f"SELECT id, ts_rank(vector, CAST(? AS tsquery), 1) FROM {self._entries} WHERE id IN ({ranked}) "
            "ORDER BY 2 DESC, 1 LIMIT ? OFFSET ?",
            # Joined by "and", ts_rank would weigh the distances between positions, which are not kept.
            *(values[0].replace(" & ", " | "), *values, *values, values[0], limit, offset),
        )

    def _condition(self, phrases: Phrases) -> tuple[str, list[str]]:
        # The planner does not know that reading a vector from its row costs far more than the index does.
        self._db.run("SET LOCAL enable_seqscan = off")
        query = " & ".join(f"'{lexeme}'" for phrase in phrases for lexeme in self._lexemes(phrase))
        unsure = [f" {' '.join(phrase)} " for phrase in phrases if " ".join(phrase) not in self._lexemes(phrase)]
        return "vector @@ CAST(? AS tsquery)" + " AND strpos(terms, ?) > 0" * len(unsure), [query, *unsure]

    def _lexemes(self, terms: Sequence[str]) -> list[str]:
        """The terms, and each pair of single characters, without which a Chinese word would narrow little."""
        pairs = [f"{first} {second}" for first, second in pairwise(terms) if len(first) == len(second) == 1]
        return [term[: self._MAX_LEXEME_CHARS] for term in terms] + pairs

    def _create_terms(self) -> None:
        columns = "key BYTEA UNIQUE, title tsvector, vector tsvector, terms TEXT"
        self._db.run(f"CREATE TABLE {self._entries} (id {self._db.types['SERIAL']}, {columns})")
        self._db.run(f"CREATE INDEX {self._entries}_by_term ON {self._entries} USING gin (vector)")

    def _prepare(self, entry: IndexEntry) -> Row:
        title, text = entry.title.split(), entry.text.split()
        in_title = dict.fromkeys(self._lexemes(title), 1)
        positions = [",".join(map(str, range(2, 2 + count))) for count in range(self._MAX_POSITIONS + 1)]
        lexemes, room = [f"'{lexeme}':1A" for lexeme in in_title], self._MAX_VECTOR_BYTES - 8 * len(entry.title)
        title_vector = " ".join(lexemes)
        for lexeme, count in Counter(self._lexemes(text)).items():
            lexemes.append(f"'{lexeme}':{positions[min(count, self._MAX_POSITIONS)]}")
            if (room := room - len(lexemes[-1].encode()) - 4) < 0:
                break
        return title_vector, " ".join(lexemes), f" {' '.join(title)} \n {' '.join(text)} "

    def _add(self, key: bytes, prepared: Row) -> int:
        values = "(?, CAST(? AS tsvector), CAST(? AS tsvector), ?)"
        sql = f"INSERT INTO {self._entries} (key, title, vector, terms) VALUES {values} RETURNING id"
        return int(self._db.value(sql, key, *prepared))

    def _remove(self, entry_id: int) -> None:
        self._db.run(f"DELETE FROM {self._entries} WHERE id = ?", entry_id)


def index_of(db: Database, crawl_id: int) -> SearchIndex:
    return (_SqliteIndex if isinstance(db, SqliteDatabase) else _PostgresIndex)(db, crawl_id)


def drop_all_indexes(db: Database) -> None:
    """Call it inside a transaction."""
    for crawl_id in db.column("SELECT crawl_id FROM search_indexes") if db.has_table("search_indexes") else ():
        index_of(db, crawl_id).drop_in_transaction()
