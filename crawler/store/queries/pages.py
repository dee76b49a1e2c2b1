"""The write path for one crawl's pages: their bytes, texts, links, addresses and keyword hits."""

from collections.abc import Collection, Mapping, Sequence
from typing import Literal, NamedTuple

import msgspec

from crawler.messages import Content, CrawlRef, ResponseHead, Result
from crawler.store.database import Database, Row
from crawler.store.queries import words
from crawler.store.queries.urls import Entry
from crawler.store.shards import ALL_SHARDS, holds_sql, shard_of, shards_in

LinkKind = Literal["followed", "nofollow", "listed", "sitemaps", "assets"]

_PAGE_COLUMNS = "url_id, crawl_id, text_id, recipe, shard, http_status, is_shell, fetched_at, title, fields, note"


class PageSummary(NamedTuple):
    """What the scheduler asks about a page that it has."""

    status: int
    recipe: int
    fetched_at: float


class PageWriter:
    """Gathers pages, which `write_pages` stores in bulk at the end of a transaction."""

    def __init__(self, db: Database, crawl_id: int, shards: int = ALL_SHARDS) -> None:
        self._db = db
        self.crawl_id = crawl_id
        self._shards = shards
        self._scheduler_id = shards_in(shards)[0]
        self._pages: dict[int, tuple[str, Result, Content]] = {}
        self._links: dict[int, list[tuple[LinkKind, str]]] = {}
        self.loose_texts: set[int] = set()
        """Texts that have lost a page, and may have no other."""

    @property
    def has_work(self) -> bool:
        return bool(self._pages or self._links or self.loose_texts)

    @property
    def _reparsed(self) -> list[int]:
        return [url_id for url_id, (_, result, _) in self._pages.items() if result.page.stored]

    def add(self, entry: Entry, result: Result, content: Content) -> None:
        self._pages[entry.id] = entry.host, result, content
        if result.page.stored:
            self._links[entry.id] = []
        self.add_links(entry, "followed" if content.follow else "nofollow", content.links)
        if content.assets:
            self.add_links(entry, "assets", content.assets)

    def add_links(self, entry: Entry, kind: LinkKind, targets: str) -> None:
        if targets:
            self._links.setdefault(entry.id, []).append((kind, targets))

    def links_of(self, entry: Entry) -> list[tuple[LinkKind, str]]:
        if entry.id in self._links:
            return self._links[entry.id]
        return self._db.rows("SELECT kind, targets FROM links WHERE url_id = ?", entry.id)

    def about(self, entry: Entry) -> PageSummary | None:
        if entry.id in self._pages:
            result = self._pages[entry.id][1]
            return PageSummary(result.page.status, result.recipe, result.page.fetched_at)
        row = self._db.row("SELECT http_status, recipe, fetched_at FROM pages WHERE url_id = ?", entry.id)
        return PageSummary(*row) if row else None

    def is_unwritten(self, entry: Entry) -> bool:
        return entry.id in self._pages

    def remove(self, entry: Entry) -> None:
        """Take out all that came of a URL."""
        self._pages.pop(entry.id, None)
        self._links.pop(entry.id, None)
        self._delete_findings([entry.id])
        for table in ("bodies", "assets", "main_texts", "late_clues"):
            self._db.run(f"DELETE FROM {table} WHERE url_id = ?", entry.id)

    def replace_findings(self, entry: Entry, findings: Mapping[str, Sequence[Sequence[object]]]) -> None:
        """For a URL that is no page, but whose errback has given items."""
        for table in ("items", "problems"):
            self._db.run(f"DELETE FROM {table} WHERE page_id = ?", entry.id)
            rows = [(entry.id, self.crawl_id, *row) for row in findings.get(table, ())]
            self._db.insert(table, ", ".join(["page_id", "crawl_id", *self._db.findings[table]]), rows)

    def keep_findings(self, entry: Entry, recipe: int, note: str) -> None:
        """For a stored page that could not be parsed again."""
        self._db.run("UPDATE pages SET recipe = ?, note = ? WHERE url_id = ?", recipe, note, entry.id)

    def outdated(self, recipe: int, limit: int) -> list[tuple[int, str]]:
        """Ids and URLs of the written pages that were parsed under an older recipe."""
        sql = "SELECT url_id, url FROM pages JOIN urls ON id = url_id WHERE pages.crawl_id = ? AND recipe < ?"
        return self._db.rows(f"{sql} AND {holds_sql(self._shards)} LIMIT ?", self.crawl_id, recipe, limit)

    def response(self, url_id: int) -> tuple[str, bytes, int] | None:
        """The stored head and body, and whether they are a script shell."""
        return self._db.row(
            "SELECT head, body, is_shell FROM bodies JOIN pages USING (url_id) WHERE url_id = ?", url_id
        )

    def head_and_text_length(self, url_id: int) -> tuple[str, int] | None:
        tables = "bodies JOIN pages USING (url_id) JOIN texts ON texts.id = text_id"
        return self._db.row(f"SELECT head, length(text) FROM {tables} WHERE url_id = ?", url_id)

    def stored(self, url_id: int, crawl: CrawlRef, max_bytes: int) -> tuple[ResponseHead, bytes]:
        ((url, kind, status, content_type, encoding, head, fetched_at, body, is_shell),) = self._db.rows(
            "SELECT url, kind, http_status, content_type, encoding, head, fetched_at, body, is_shell FROM urls "
            "JOIN pages ON pages.url_id = urls.id JOIN bodies ON bodies.url_id = urls.id WHERE urls.id = ?",
            url_id,
        )
        page = ResponseHead(crawl, url, kind, status, content_type, encoding, head, max_bytes, fetched_at, stored=True)
        page.rendered = not is_shell  # So that it does not become one by being parsed again.
        return page, body

    def delete_replaced(self) -> None:
        self._delete_findings(self._reparsed)

    def write(self) -> None:
        """After `delete_replaced`."""
        links = [(url_id, *each) for url_id, found in self._links.items() for each in found]
        self._db.insert("links", "url_id, kind, targets", links)
        if self._pages:
            self._write_pages()
        self._delete_unused_texts()
        for gathered in (self._links, self._pages, self.loose_texts):
            gathered.clear()

    def _delete_findings(self, url_ids: list[int]) -> None:
        # A `forget` may be giving one of them another text.
        texts = self._db.rows_among("SELECT text_id FROM pages WHERE url_id IN", among=url_ids, lock=True)
        self.loose_texts.update(text_id for (text_id,) in texts)
        for table in ("pages", "links"):
            self._db.rows_among(f"DELETE FROM {table} WHERE url_id IN", among=url_ids)
        for table in self._db.findings if url_ids else ():
            self._db.rows_among(f"DELETE FROM {table} WHERE page_id IN", among=url_ids)

    def _delete_unused_texts(self) -> None:
        sql = "SELECT id FROM texts WHERE NOT EXISTS (SELECT 1 FROM pages WHERE text_id = texts.id) AND id IN"
        unused = [row[0] for row in self._db.rows_among(sql, among=list(self.loose_texts))]
        words.journal_removed(self._db, self._scheduler_id, unused)
        self._db.rows_among("DELETE FROM texts WHERE id IN", among=unused)

    def _write_pages(self) -> None:
        db, crawl_id, text_ids = self._db, self.crawl_id, self._write_texts()
        pages, bodies, emails, keywords = [], [], [], []
        findings: dict[str, list[Row]] = {}
        for url_id, (host, result, content) in self._pages.items():
            page = result.page
            text_id = text_ids[result.recipe, content.digest]
            fields = msgspec.json.encode(content.fields).decode() if content.fields else None
            about = shard_of(host), page.status, int(content.script_shell and not page.rendered), page.fetched_at
            pages.append(
                (url_id, crawl_id, text_id, result.recipe, *about, content.title, fields, content.note or None)
            )
            if not page.stored:
                bodies.append((url_id, page.kind, page.content_type, page.encoding, page.head, result.body))
            emails += [(url_id, email, crawl_id, context) for email, context in content.emails]
            keywords += [(url_id, keyword, crawl_id, count, context) for keyword, count, context in content.keywords]
            for table, rows in content.findings.items():
                findings.setdefault(table, []).extend((url_id, crawl_id, *row) for row in rows)
        for table, rows in findings.items():
            db.insert(table, ", ".join(["page_id", "crawl_id", *db.findings[table]]), rows)
        db.insert("pages", _PAGE_COLUMNS, pages)
        db.insert("bodies", "url_id, kind, content_type, encoding, head, body", bodies)
        db.insert("emails", "page_id, email, crawl_id, context", emails)
        db.insert("keywords", "page_id, keyword, crawl_id, count, context", keywords)

    def _write_texts(self) -> dict[tuple[int, bytes], int]:
        """Store each text that is new, and return the ids of all by recipe and digest."""
        db, crawl_id = self._db, self.crawl_id
        contents = {(result.recipe, content.digest): content for _, result, content in self._pages.values()}
        if self._reparsed:
            self._keep_unchanged_texts(contents)
        alone = self._shards == ALL_SHARDS
        ids = self._text_ids(contents) if alone else {}
        # Another scheduler may be adding the same text. All insert in one order, so none waits in a circle.
        new = {key: db.new_id() for key in sorted(contents) if key not in ids}
        rows = [(text_id, crawl_id, *key, contents[key].words, contents[key].text) for key, text_id in new.items()]
        db.insert("texts", "id, crawl_id, recipe, digest, words, text", rows, "" if alone else "ON CONFLICT DO NOTHING")
        ids |= new if alone else self._text_ids(new)
        added = [text_id for key, text_id in new.items() if ids[key] == text_id]
        words.journal_added(db, crawl_id, self._scheduler_id, added)
        return ids

    def _keep_unchanged_texts(self, contents: dict[tuple[int, bytes], Content]) -> None:
        """A text that a new recipe leaves as it was, words and all, moves to that recipe and is not counted again."""
        stored = self._text_ids(contents)
        wanted = {(key[1], content.words): key[0] for key, content in contents.items() if key not in stored}
        old = self._db.rows_among("SELECT id, recipe, digest, words FROM texts WHERE id IN", among=[*self.loose_texts])
        moves = [(wanted.pop((digest, counts), -1), recipe, text_id) for text_id, recipe, digest, counts in old]
        self._db.update("texts", "recipe, id", [(new, text_id) for new, recipe, text_id in moves if new > recipe])

    def _text_ids(self, keys: Collection[tuple[int, bytes]]) -> dict[tuple[int, bytes], int]:
        ids: dict[tuple[int, bytes], int] = {}
        for recipe in {recipe for recipe, _ in keys}:
            sql = "SELECT digest, id FROM texts WHERE crawl_id = ? AND recipe = ? AND digest IN"
            found = self._db.rows_among(sql, self.crawl_id, recipe, among=[key[1] for key in keys if key[0] == recipe])
            ids |= {(recipe, digest): text_id for digest, text_id in found}
        return ids


def write_pages(db: Database, writers: Collection[PageWriter]) -> None:
    """Once in a transaction. A text may be deleted only while no other scheduler can be giving it a page."""
    if writers := [writer for writer in writers if writer.has_work]:
        # Rows first and the guard last, as in a `forget`, or the two could wait for each other.
        for writer in writers:
            writer.delete_replaced()
        db.guard("texts", shared=not any(writer.loose_texts for writer in writers))
        for writer in sorted(writers, key=lambda writer: writer.crawl_id):
            writer.write()


def state_of_pages(db: Database, crawl_id: int) -> str:
    """Changes whenever a page comes, goes, is parsed again or is fetched again."""
    sums = "count(*), sum(text_id), sum(recipe), sum(CAST(fetched_at AS BIGINT)), max(fetched_at)"
    return " ".join(map(str, db.rows(f"SELECT {sums} FROM pages WHERE crawl_id + 0 = ?", crawl_id)[0]))


def count_shells(db: Database, crawl_id: int) -> int:
    return int(db.value("SELECT count(*) FROM pages WHERE crawl_id = ? AND is_shell = 1", crawl_id))
