"""Counting the URLs of documents."""

from collections.abc import Sequence

from crawler.store.database import Database


def count_by_ending(db: Database, crawl_id: int, reason: str, endings: Sequence[str]) -> int:
    patterns = [f"%.{ending}{query}" for ending in endings for query in ("", "?%")]
    tests = " OR ".join(["lower(url) LIKE ?"] * len(patterns))
    sql = f"SELECT count(*) FROM urls WHERE crawl_id = ? AND reason = ? AND ({tests})"
    return int(db.value(sql, crawl_id, reason, *patterns))


def count_by_detail(db: Database, crawl_id: int, detail: str) -> int:
    return int(db.value("SELECT count(*) FROM urls WHERE crawl_id = ? AND detail = ?", crawl_id, detail))
