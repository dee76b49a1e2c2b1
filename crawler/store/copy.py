"""Copying a SQLite store into an empty PostgreSQL one."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from crawler.errors import UsageError
from crawler.store.engines.sqlite import SqliteDatabase

if TYPE_CHECKING:
    from crawler.store.engines.postgres import PostgresDatabase


def copy_store(source: SqliteDatabase, target: "PostgresDatabase", progress: Callable[[str, int], None]) -> None:
    """All of it or nothing."""
    tables = source.tables  # Search indexes are not among them, and are made again on demand.
    with source.snapshot(), target.transaction(durable=True):
        for table in tables:
            if table != "meta" and target.row(f"SELECT 1 FROM {table} LIMIT 1"):
                raise UsageError(f"the store {target.name} is not empty")
        target.run("DELETE FROM meta")
        for table, names in tables.items():
            copied = 0
            for rows in source.batches(f"SELECT * FROM {table}", size=100 if table in ("bodies", "texts") else 5000):
                target.insert(table, ", ".join(names), rows)
                progress(table, copied := copied + len(rows))
        target.continue_ids_after(int(source.meta("next_id") or 1))
    target.run("ANALYZE")
