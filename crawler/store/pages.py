"""The write path for one crawl's pages: their bytes, texts, links, addresses and keyword hits."""

from typing import Literal

import msgspec

from crawler.messages import Content, CrawlRef, Page, Result
from crawler.store import words
from crawler.store.database import Database

LinkKind = Literal["followed", "nofollow", "listed", "sitemaps"]


class PageWriter:
    """Gathers pages, and writes them in bulk on `flush`."""

    def __init__(self, db: Database, crawl_id: int) -> None:
        self._db = db
        self._crawl_id = crawl_id
        self._pages: dict[int, tuple[Result, Content]] = {}
        self._links: list[tuple[int, LinkKind, str]] = []

    def add(self, url_id: int, result: Result, content: Content) -> None:
        self._pages[url_id] = result, content
        self.add_links(url_id, "followed" if content.follow else "nofollow", content.links)

    def add_links(self, url_id: int, kind: LinkKind, targets: str) -> None:
        if targets:
            self._links.append((url_id, kind, targets))

    def links_of(self, url_id: int) -> list[tuple[LinkKind, str]]:
        self.flush()
        return self._db.rows("SELECT kind, targets FROM links WHERE url_id = ?", url_id)

    def recipe_of(self, url_id: int) -> int | None:
        if url_id in self._pages:
            return self._pages[url_id][0].recipe
        found: int | None = self._db.value("SELECT recipe FROM pages WHERE url_id = ?", url_id)
        return found

    def remove_findings(self, url_id: int) -> None:
        """Take out all that was extracted from a page. Its bytes stay."""
        db = self._db
        if url_id in self._pages:
            self.flush()
        text_id = db.value("SELECT text_id FROM pages WHERE url_id = ?", url_id)
        for table in ("pages", "links", "emails", "keywords"):
            db.run(f"DELETE FROM {table} WHERE url_id = ?", url_id)
        if text_id is not None and not db.row("SELECT 1 FROM pages WHERE text_id = ? LIMIT 1", text_id):
            words.journal_removed(db, text_id)
            db.run("DELETE FROM texts WHERE id = ?", text_id)

    def keep_findings(self, url_id: int, recipe: int, note: str) -> None:
        """For a stored page that could not be parsed again."""
        self.flush()
        self._db.run("UPDATE pages SET recipe = ?, note = ? WHERE url_id = ?", recipe, note, url_id)

    def outdated(self, recipe: int, limit: int) -> list[tuple[int, str]]:
        """Ids and URLs of pages parsed under an older recipe."""
        self.flush()
        sql = "SELECT url_id, url FROM pages JOIN urls ON id = url_id WHERE pages.crawl_id = ? AND recipe < ? LIMIT ?"
        return self._db.rows(sql, self._crawl_id, recipe, limit)

    def stored(self, url_id: int, crawl: CrawlRef, max_bytes: int) -> tuple[Page, bytes]:
        ((*response, fetched_at, body),) = self._db.rows(
            "SELECT url, kind, status, content_type, encoding, head, fetched_at, body FROM urls "
            "JOIN pages ON pages.url_id = urls.id JOIN bodies ON bodies.url_id = urls.id WHERE urls.id = ?",
            url_id,
        )
        url, kind, status, content_type, encoding, head = response
        return Page(crawl, url, kind, status, content_type, encoding, head, max_bytes, fetched_at, stored=True), body

    def flush(self) -> None:
        if self._links:
            self._db.run_many("INSERT INTO links (url_id, kind, targets) VALUES (?, ?, ?)", self._links)
            self._links.clear()
        if self._pages:
            self._write_pages()
            self._pages.clear()

    def _write_pages(self) -> None:
        db, crawl_id, text_ids = self._db, self._crawl_id, self._write_texts()
        pages, bodies, emails, keywords = [], [], [], []
        for url_id, (result, content) in self._pages.items():
            page = result.page
            text_id = text_ids[result.recipe, content.digest]
            fields = msgspec.json.encode(content.fields).decode() if content.fields else None
            note = content.note or None
            pages.append((url_id, crawl_id, text_id, result.recipe, page.fetched_at, content.title, fields, note))
            if not page.stored:
                bodies.append((url_id, page.kind, page.content_type, page.encoding, page.head, result.body))
            emails += [(url_id, email, crawl_id, context) for email, context in content.emails]
            keywords += [(url_id, keyword, crawl_id, count, context) for keyword, count, context in content.keywords]
        db.run_many("INSERT INTO pages VALUES (?, ?, ?, ?, ?, ?, ?, ?)", pages)
        db.run_many(
            "INSERT INTO bodies (url_id, kind, content_type, encoding, head, body) VALUES (?, ?, ?, ?, ?, ?)", bodies
        )
        if emails:
            found = db.rows_among("SELECT email FROM forgotten WHERE email IN", among=[row[1] for row in emails])
            forgotten = {email for (email,) in found}
            db.run_many("INSERT INTO emails VALUES (?, ?, ?, ?)", [row for row in emails if row[1] not in forgotten])
        if keywords:
            db.run_many("INSERT INTO keywords VALUES (?, ?, ?, ?, ?)", keywords)

    def _write_texts(self) -> dict[tuple[int, bytes], int]:
        """Store each text that is new, and return the ids of all by recipe and digest."""
        db, crawl_id = self._db, self._crawl_id
        contents = {(result.recipe, content.digest): content for result, content in self._pages.values()}
        ids: dict[tuple[int, bytes], int] = {}
        for recipe in {recipe for recipe, _ in contents}:
            sql = "SELECT digest, id FROM texts WHERE crawl_id = ? AND recipe = ? AND digest IN"
            found = db.rows_among(sql, crawl_id, recipe, among=[digest for _, digest in contents])
            ids |= {(recipe, digest): text_id for digest, text_id in found}
        new = {key: db.new_id() for key in contents if key not in ids}
        db.run_many(
            "INSERT INTO texts VALUES (?, ?, ?, ?, ?, ?)",
            [(text_id, crawl_id, *key, contents[key].words, contents[key].text) for key, text_id in new.items()],
        )
        words.journal_added(db, crawl_id, new.values())
        return ids | new


def forget_email(db: Database, email: str) -> None:
    db.run("INSERT INTO forgotten VALUES (?) ON CONFLICT DO NOTHING", email)
    db.run("DELETE FROM emails WHERE crawl_id IN (SELECT id FROM crawls) AND email = ?", email)
