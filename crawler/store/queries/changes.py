"""What each recrawl found new, changed or gone. A row keeps the page as it was before."""

from collections.abc import Iterator

import msgspec
from msgspec import Struct

from crawler.messages import Content, Result
from crawler.store.database import Database, Row
from crawler.store.queries.crawls import CrawlRecord
from crawler.store.queries.items import items_of
from crawler.store.queries.source import Source

_COLUMNS = "url_id, changes.round, round_at, change, old_findings"


class Findings(Struct, omit_defaults=True):
    """The parts of a page that are compared from one round to the next."""

    text: str | None = None
    """None where there is no page."""
    emails: list[str] = []
    keywords: dict[str, int] = {}
    title: str | None = None
    """None beside a text in rows of the first release, which kept none of what follows."""
    links: list[str] = []
    fields: dict[str, object] = {}
    items: list[str] = []
    """Each as JSON."""
    recipe: int = 0
    fetched_at: float = 0.0

    def differs_from(self, old: "Findings") -> bool:
        """The order of links or items is no change. Nor is what new rules make of the same page."""
        if (self.text, self.title, self.emails, self.links) != (old.text, old.title, old.emails, old.links):
            return True
        return self.recipe == old.recipe and (self.fields, self.items) != (old.fields, old.items)


def findings_of(db: Database, url_id: int) -> Findings:
    sql = "SELECT text, title, fields, pages.recipe, fetched_at FROM pages JOIN texts ON texts.id = text_id"
    if (page := db.row(f"{sql} WHERE url_id = ?", url_id)) is None:
        return Findings()
    text, title, fields, recipe, fetched_at = page
    links = db.value("SELECT targets FROM links WHERE url_id = ? AND kind IN ('followed', 'nofollow')", url_id)
    return Findings(
        text,
        sorted(db.column("SELECT email FROM emails WHERE page_id = ?", url_id)),
        dict(db.rows("SELECT keyword, count FROM keywords WHERE page_id = ? ORDER BY keyword", url_id)),
        title,
        sorted((links or "").split()),
        msgspec.json.decode(fields or "{}"),
        sorted(items_of(db, url_id)),
        recipe,
        fetched_at,
    )


def _findings_in(content: Content, recipe: int) -> Findings:
    emails = [email for email, _ in content.emails]
    links, items = sorted(content.links.split()), sorted(item for _, item in content.findings.get("items", ()))
    return Findings(content.text, sorted(emails), {}, content.title, links, content.fields, items, recipe)


def note_change(db: Database, crawl: CrawlRecord, url_id: int, result: Result | None) -> bool:
    """Call it before a page is replaced or removed. Return whether it differs from the last round's."""
    key = crawl.id, crawl.round, url_id
    where = "WHERE crawl_id = ? AND round = ? AND url_id = ?"
    # A page may go and come back within a round, by way of a redirect that sets a cookie.
    if noted := db.value(f"SELECT old_findings FROM changes {where}", *key):
        db.run(f"DELETE FROM changes {where}", *key)
    old, new = decode_findings(noted) if noted else findings_of(db, url_id), Findings()
    if result and isinstance(result.finding, Content):
        new = _findings_in(result.finding, result.recipe)
    if not new.differs_from(old):
        return False
    change = "new" if old.text is None else "gone" if new.text is None else "changed"
    row = (*key, change, msgspec.json.encode(old).decode(), crawl.round_at, old.fetched_at)
    db.insert("changes", "crawl_id, round, url_id, change, old_findings, round_at, old_fetched_at", [row])
    return True


def decode_findings(stored: str) -> Findings:
    findings = msgspec.json.decode(stored, type=Findings)
    findings.emails = [email for email in findings.emails if "@" in email]  # A forgotten one is a mere mark.
    return findings


def findings_after(db: Database, crawl: CrawlRecord, url_id: int, round_number: int) -> Findings:
    """The page as a round left it: as its next change found it, or else as it is."""
    sql = "SELECT old_findings FROM changes WHERE crawl_id = ? AND url_id = ? AND round > ? ORDER BY round LIMIT 1"
    later = db.value(sql, crawl.id, url_id, round_number)
    return decode_findings(later) if later else findings_of(db, url_id)


def start_round(db: Database, crawl: CrawlRecord) -> None:
    """Trying the failed URLs again only completes the round before, so its changes stay the latest."""
    if crawl.recrawl == "failed":
        db.run("UPDATE changes SET round = ? WHERE crawl_id = ? AND round = ?", crawl.round, crawl.id, crawl.round - 1)
    if dropped := kept_rounds(db, crawl, crawl.round)[crawl.options.keep_rounds :]:
        db.run("DELETE FROM changes WHERE crawl_id = ? AND round <= ?", crawl.id, dropped[0])


def kept_rounds(db: Database, crawl: CrawlRecord, before: int) -> list[int]:
    """Those that found a change, the latest first."""
    rounds, sql = [], "SELECT max(round) FROM changes WHERE crawl_id = ? AND round < ?"
    while (before := db.value(sql, crawl.id, before)) is not None:
        rounds.append(before)
    return rounds


def changes_by_url(source: Source) -> Iterator[Row]:
    """Of the last round: URL, its id, the round and its start, the change and the old findings."""
    joins = f"JOIN changes ON {_in_round(source.crawl, source.crawl.round)} AND url_id = urls.id WHERE true"
    return source.by_url(_COLUMNS, joins, 50)


def changes_as_found(source: Source, round_number: int, offset: int = 0) -> Iterator[Row]:
    """The same of any round, in the order the URLs were found, which costs no sorting."""
    db, where = source.db, f"WHERE {_in_round(source.crawl, round_number)}"
    after = db.value(f"SELECT url_id - 1 FROM changes {where} ORDER BY url_id LIMIT 1 OFFSET ?", offset)
    sql = f"SELECT url, {_COLUMNS} FROM changes JOIN urls ON id = url_id {where} AND url_id > ?"
    while after is not None and (rows := db.rows(f"{sql} ORDER BY url_id LIMIT 50", after)):
        yield from (row for row in rows if source.covers(row[0]))
        after = rows[-1][1]


def count_changes(db: Database, crawl: CrawlRecord) -> dict[str, int]:
    where = _in_round(crawl, crawl.round)
    found = db.rows(f"SELECT change, count(*) FROM changes WHERE {where} GROUP BY change")
    return {"new": 0, "changed": 0, "gone": 0} | dict(found)


def found_changes(db: Database, crawl: CrawlRecord) -> bool:
    """Whether the last round found any itself."""
    sql = f"SELECT 1 FROM changes WHERE {_in_round(crawl, crawl.round)} AND round_at = ? LIMIT 1"
    return db.row(sql, crawl.round_at) is not None


def round_started_at(db: Database, crawl: CrawlRecord, round_at: float) -> int:
    """The number under which that round's changes are kept, or 0."""
    return db.value("SELECT round FROM changes WHERE crawl_id = ? AND round_at = ? LIMIT 1", crawl.id, round_at) or 0


def _in_round(crawl: CrawlRecord, round_number: int) -> str:
    return f"changes.crawl_id = {crawl.id} AND changes.round = {round_number}"
