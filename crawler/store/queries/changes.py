"""What the last recrawl found new, changed or gone. Differences are worked out when they are read."""

from collections.abc import Iterator

import msgspec
from msgspec import Struct

from crawler.store.database import Database, Row
from crawler.store.queries.crawls import CrawlRecord
from crawler.store.queries.source import Source


class Findings(Struct):
    """The parts of a page that are compared from one round to the next."""

    text: str | None = None
    """None where there is no page."""
    emails: list[str] = []
    keywords: dict[str, int] = {}


def findings_of(db: Database, url_id: int) -> Findings:
    return Findings(
        db.value("SELECT text FROM pages JOIN texts ON texts.id = text_id WHERE url_id = ?", url_id),
        db.column("SELECT email FROM emails WHERE page_id = ? ORDER BY email", url_id),
        dict(db.rows("SELECT keyword, count FROM keywords WHERE page_id = ? ORDER BY keyword", url_id)),
    )


def decode_findings(stored: str) -> Findings:
    return msgspec.json.decode(stored, type=Findings)


def note_change(db: Database, crawl: CrawlRecord, url_id: int, new_text: str | None) -> bool:
    """Call it before a page is replaced or removed. Return whether its text differs from the last round's."""
    key = crawl.id, crawl.round, url_id
    where = "WHERE crawl_id = ? AND round = ? AND url_id = ?"
    # A page may go and come back within a round, by way of a redirect that sets a cookie.
    if noted := db.value(f"SELECT old_findings FROM changes {where}", *key):
        db.run(f"DELETE FROM changes {where}", *key)
    old = decode_findings(noted) if noted else findings_of(db, url_id)
    if old.text == new_text:
        return False
    change = "new" if old.text is None else "gone" if new_text is None else "changed"
    db.run("INSERT INTO changes VALUES (?, ?, ?, ?, ?)", *key, change, msgspec.json.encode(old).decode())
    return True


def clear_older(db: Database, crawl: CrawlRecord) -> None:
    db.run("DELETE FROM changes WHERE crawl_id = ? AND round < ?", crawl.id, crawl.round)


def changes_by_url(source: Source) -> Iterator[Row]:
    """URL, its id, the change and the old findings."""
    joins = f"JOIN changes ON {_in_last_round(source.crawl)} AND url_id = urls.id WHERE true"
    return source.by_url("url_id, change, old_findings", joins, 50)


def changes_as_found(source: Source, offset: int) -> Iterator[Row]:
    """The same in the order the URLs were found, which costs no sorting."""
    db, where = source.db, f"WHERE {_in_last_round(source.crawl)}"
    after = db.value(f"SELECT url_id - 1 FROM changes {where} ORDER BY url_id LIMIT 1 OFFSET ?", offset)
    sql = f"SELECT url, url_id, change, old_findings FROM changes JOIN urls ON id = url_id {where} AND url_id > ?"
    while after is not None and (rows := db.rows(f"{sql} ORDER BY url_id LIMIT 50", after)):
        yield from rows
        after = rows[-1][1]


def count_changes(db: Database, crawl: CrawlRecord) -> dict[str, int]:
    return dict(db.rows(f"SELECT change, count(*) FROM changes WHERE {_in_last_round(crawl)} GROUP BY change"))


def _in_last_round(crawl: CrawlRecord) -> str:
    return f"changes.crawl_id = {crawl.id} AND changes.round = {crawl.round}"
