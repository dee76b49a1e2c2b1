"""Removing a deleted crawl's rows, a batch at a time, so that other crawls go on meanwhile."""

from crawler.store.database import Database
from crawler.store.queries.search import index_of

_BATCH = 2000
_BY_URL = ("pages", "bodies", "links", "emails", "keywords")
_BY_CRAWL = {
    "word_journal": "id",
    "texts": "id",
    "words": "word",
    "changes": "url_id",
    "seeds": "digest",
    "scopes": "site",
    "hosts": "host",
    "robots": "origin",
    "cookies": "site",
    "reviews": "shard",
    "tallies": "state",
}


def purge_some(db: Database, crawl_id: int) -> None:
    """The crawl's own row goes last."""
    if url_ids := db.column(f"SELECT id FROM urls WHERE crawl_id = ? LIMIT {_BATCH}", crawl_id):
        for table in _BY_URL:
            db.rows_among(f"DELETE FROM {table} WHERE url_id IN", among=url_ids)
        db.rows_among("DELETE FROM urls WHERE id IN", among=url_ids)
        return
    for table, key in _BY_CRAWL.items():
        if keys := db.column(f"SELECT {key} FROM {table} WHERE crawl_id = ? LIMIT {_BATCH}", crawl_id):
            in_crawl = "" if key == "id" else f"crawl_id = {crawl_id} AND"
            db.rows_among(f"DELETE FROM {table} WHERE {in_crawl} {key} IN", among=keys)
            if len(keys) == _BATCH:
                return
    index_of(db, crawl_id).drop_in_transaction()
    db.run("DELETE FROM crawls WHERE id = ?", crawl_id)
