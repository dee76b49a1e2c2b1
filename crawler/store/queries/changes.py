"""What the last recrawl found new, changed or gone. Differences are worked out when they are read."""

import msgspec
from msgspec import Struct

from crawler.store.database import Database
from crawler.store.queries.crawls import CrawlRecord


class Findings(Struct):
    text: str | None = None
    """None where there is no page."""
    emails: list[str] = []
    keywords: dict[str, int] = {}


def findings_of(db: Database, url_id: int) -> Findings:
    return Findings(
        db.value("SELECT text FROM pages JOIN texts ON texts.id = text_id WHERE url_id = ?", url_id),
        db.column("SELECT email FROM emails WHERE url_id = ? ORDER BY email", url_id),
        dict(db.rows("SELECT keyword, count FROM keywords WHERE url_id = ? ORDER BY keyword", url_id)),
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
