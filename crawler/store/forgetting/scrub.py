"""Rewriting what is stored, in transactions so short that crawls go on meanwhile. A second run does no harm."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

import msgspec

from crawler.store.database import Database, Row
from crawler.store.forgetting.pages import PackedBody, StandIn, redacted_body, redacted_text
from crawler.store.queries import forgotten, kept, words
from crawler.store.queries.search import index_of
from crawler.store.queries.urls import read_entry
from crawler.store.scratch import sorted_rows
from crawler.web.redaction import MARK, Redactor, fingerprints

_BODY = ", ".join(PackedBody._fields)
_PAGES = (
    f"SELECT pages.url_id, text_id, text, words, {_BODY} FROM pages JOIN texts ON texts.id = text_id "
    "JOIN bodies ON bodies.url_id = pages.url_id WHERE pages.url_id"
)
# Settings and messages; the list itself; and texts and their words, which go with their pages.
_NOT_BY_CELL = {"meta", "crawls", "commands", "shard_messages", "forgetting", "forgotten", "texts", "word_journal"}
_NOT_BY_CELL |= {"words", "word_sums"}
_HOST_COLUMNS = {"host", "site", "outside_key"}


def scrub_pages(db: Database, values: list[str]) -> Counter[str]:
    """Texts, words, bodies and excerpts. Return how many pages held each of the values."""
    redactor, after, page_counts = forgotten.redactor(db), 0, Counter[str]()
    value_of = {digest: value for value in values for digest, *_ in fingerprints(value)}
    while pages := db.rows(f"{_PAGES} > ? ORDER BY pages.url_id LIMIT 20", after):
        for page in pages:
            redacted_text(redactor, page[2], page[3], fresh=False)
            redacted_body(redactor, PackedBody(*page[4:]), None)
            if redactor.pieces:
                page_counts.update({value_of[digest] for digest in redactor.digests if digest in value_of})
                with db.transaction():
                    _scrub_page(db, redactor, page[0])
        after = pages[-1][0]
    return page_counts


def _scrub_page(db: Database, redactor: Redactor, page_id: int) -> None:
    # As a scheduler does: the page's row first and the guard last, or the two could wait for each other.
    db.rows_among("SELECT 1 FROM pages WHERE url_id IN", among=[page_id], lock=True)
    if (page := db.row(f"{_PAGES} = ?", page_id)) is None:
        return
    _, old_id, old_text, old_counts, *body = page
    text, digest, counts = redacted_text(redactor, old_text, old_counts, fresh=False)
    title = db.value("SELECT title FROM pages WHERE url_id = ?", page_id)
    links = "\n".join(db.column("SELECT targets FROM links WHERE url_id = ? AND kind = 'followed'", page_id))
    body_after = redacted_body(redactor, PackedBody(*body), StandIn(title, text, links))
    db.update("bodies", f"{_BODY}, url_id", [(*body_after, page_id)])
    for table in (table for table, columns in db.findings.items() if "context" in columns):
        for context in db.column(f"SELECT context FROM {table} WHERE page_id = ?", page_id):
            if (blanked := redactor.excerpt(context)) != context:
                db.run(f"UPDATE {table} SET context = ? WHERE page_id = ? AND context = ?", blanked, page_id, context)
    if text == old_text:
        return
    db.guard("texts")
    ((crawl_id, recipe),) = db.rows("SELECT crawl_id, recipe FROM texts WHERE id = ?", old_id)
    key = crawl_id, recipe, digest
    if (new_id := db.value("SELECT id FROM texts WHERE crawl_id = ? AND recipe = ? AND digest = ?", *key)) is None:
        db.insert("texts", "id, crawl_id, recipe, digest, words, text", [(new_id := db.new_id(), *key, counts, text)])
        words.journal_added(db, crawl_id, 0, [new_id])
    db.run("UPDATE pages SET text_id = ? WHERE url_id = ?", new_id, page_id)
    if not db.row("SELECT 1 FROM pages WHERE text_id = ? LIMIT 1", old_id):
        words.journal_removed(db, 0, [old_id])
        db.run("DELETE FROM texts WHERE id = ?", old_id)


def scrub_tables(db: Database) -> None:
    """Every other cell of every table but `urls`."""
    kept.drop_all(db)
    for table in sorted(db.tables.keys() - _NOT_BY_CELL - {"urls"}):
        key = db.key_columns(table)
        for row, changes in _changes(db, table):
            same = " AND ".join(f"{name} = ?" for name in (*key, *changes))
            old = [row[name] for name in (*key, *changes)]
            is_gone = table in db.findings and changes.get(db.findings[table][0]) == MARK
            with db.transaction():
                if not is_gone and changes.keys().isdisjoint(key):
                    db.run(f"UPDATE {table} SET {' = ?, '.join(changes)} = ? WHERE {same}", *changes.values(), *old)
                elif db.run(f"DELETE FROM {table} WHERE {same}", *old) and not is_gone:
                    db.insert(table, ", ".join(row), [tuple((row | changes).values())], "ON CONFLICT DO NOTHING")


def scrub_urls(db: Database, *, pending_too: bool = False) -> bool:
    """Return whether any had to be changed. A pending URL is left until its scheduler has skipped it."""
    any_found = False
    for row, changes in _changes(db, "urls"):
        any_found = True
        if "url" in changes and row["state"] == "pending" and not pending_too:
            continue
        with db.transaction():
            if "url" in changes and read_entry(db, row["crawl_id"], changes["url"]):
                changes["url"] += f"#{row['id']}"
            db.update("urls", ", ".join([*changes, "id"]), [(*changes.values(), row["id"])])
    return any_found


def leave_no_trace(db: Database, values: list[str]) -> None:
    """Once the word totals have caught up. Deleted rows linger in the files, and in search indexes."""
    for crawl_id in db.column("SELECT id FROM crawls"):
        index_of(db, crawl_id).drop()
    forgotten.finish(db, values)
    db.rewrite_files()


def finish_after_upgrade(db: Database) -> None:
    """For values that a release which kept them in the pages was told to forget. No scheduler of this one runs yet."""
    values = forgotten.unfinished(db)
    with db.transaction(durable=True):
        for value in values:
            forgotten.add(db, value)
    scrub_pages(db, values)
    scrub_tables(db)
    scrub_urls(db, pending_too=True)
    if db.try_lock():
        with db.transaction():
            while not words.Merger(db).merge_all():
                pass
        db.unlock()
    leave_no_trace(db, values)


def _changes(db: Database, table: str) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """Each row that holds a value, with its new cells. All are found before the first is given."""
    redactor, names = forgotten.redactor(db), [name for name in db.tables[table] if (table, name) != ("bodies", "body")]

    def changed(values: Row) -> tuple[dict[str, Any], dict[str, Any]]:
        redactor.start_page()
        row = dict(zip(names, values, strict=True))
        if row.keys() >= set(PackedBody._fields):
            cells = redacted_body(redactor, PackedBody(*(row[name] for name in PackedBody._fields)), None)._asdict()
            cells["head"] = redactor.text(cells["head"])
        else:
            cells = {name: _redacted_cell(redactor, row[name]) for name in names if name not in _HOST_COLUMNS}
        return row, {name: cell for name, cell in cells.items() if cell != row[name]}

    def found() -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
        with db.snapshot():
            rows = chain.from_iterable(db.batches(f"SELECT {', '.join(names)} FROM {table}", size=100))
            yield from (each for each in map(changed, rows) if each[1])

    return sorted_rows(found(), lambda _: (), ())


def _redacted_cell(redactor: Redactor, cell: Any) -> Any:
    """JSON and MessagePack must stay well formed."""
    if not isinstance(cell, str | bytes) or ((blanked := redactor.data(cell)) == cell and isinstance(cell, str)):
        return cell
    with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
        if isinstance(cell, bytes):
            data = msgspec.msgpack.decode(cell)
            return cell if (data_after := redactor.data(data)) == data else msgspec.msgpack.encode(data_after)
        if cell.startswith(("{", "[")):
            return msgspec.json.encode(redactor.data(msgspec.json.decode(cell))).decode()
    return blanked
