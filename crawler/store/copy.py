"""Copying a SQLite store into an empty PostgreSQL one."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from crawler.errors import UsageError
from crawler.store.database import Row
from crawler.store.engines.sqlite import SqliteDatabase
from crawler.store.queries.urls import stored_form

if TYPE_CHECKING:
    from crawler.store.engines.postgres import PostgresDatabase

_INDEXED_URLS = {"urls": ("url", "found_on", "host"), "seeds": ("url",), "scopes": ("folder",), "hosts": ("host",)}


def copy_store(source: SqliteDatabase, target: "PostgresDatabase", progress: Callable[[str, int], None]) -> int:
    """All of it or nothing. Return how many URLs were too long for PostgreSQL, and were shortened."""
    tables = source.tables  # Search indexes are not among them, and are made again on demand.
    shortened: set[str] = set()

    def fitted(row: Row, places: list[int]) -> Row:
        for at in places:
            if row[at] and (short := stored_form(target, row[at])) != row[at]:
                shortened.add(short)
                row = (*row[:at], short, *row[at + 1 :])
        return row

    with source.snapshot(), target.transaction(durable=True):
        for table in tables:
            if table != "meta" and target.row(f"SELECT 1 FROM {table} LIMIT 1"):
                raise UsageError(f"the store {target.name} is not empty")
        target.run("DELETE FROM meta")
        for table, names in tables.items():
            places, copied = [names.index(name) for name in _INDEXED_URLS.get(table, ())], 0
            for rows in source.batches(f"SELECT * FROM {table}", size=100 if table in ("bodies", "texts") else 5000):
                target.insert(table, ", ".join(names), [fitted(row, places) for row in rows])
                progress(table, copied := copied + len(rows))
        target.continue_ids_after(int(source.meta("next_id") or 1))
    target.run("ANALYZE")
    return len(shortened)
