"""Removing a deleted crawl's rows, a batch at a time, so that other crawls go on meanwhile."""

from crawler.store.database import Database
from crawler.store.queries.search import index_of

_BATCH = 2000


def purge_some(db: Database, crawl_id: int) -> None:
    """The crawl's own row goes last."""
    batch = db.room_for(_BATCH)
    if url_ids := db.column(f"SELECT id FROM urls WHERE crawl_id = ? LIMIT {batch}", crawl_id):
        for table, columns in db.tables.items():
            if column := _url_column(columns):
                db.rows_among(f"DELETE FROM {table} WHERE {column} IN", among=url_ids)
        db.rows_among("DELETE FROM urls WHERE id IN", among=url_ids)
        return
    for table, columns in db.tables.items():
        if "crawl_id" in columns and not _url_column(columns):
            key = ", ".join(db.key_columns(table))
            some = f"SELECT {key} FROM {table} WHERE crawl_id = ? LIMIT {batch}"
            if db.run(f"DELETE FROM {table} WHERE ({key}) IN ({some})", crawl_id) == batch:
                return
    index_of(db, crawl_id).drop_in_transaction()
    db.run("DELETE FROM crawls WHERE id = ?", crawl_id)


def _url_column(columns: list[str]) -> str | None:
    """The column by which a table's rows go with their URL, unless they go by their crawl."""
    if "page_id" in columns:
        return "page_id"
    return "url_id" if "url_id" in columns and "crawl_id" not in columns else None
