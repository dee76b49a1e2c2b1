"""Copying one store into another, row by row, so that the engines may differ."""

import json
from collections.abc import Callable

from crawler.store import schema
from crawler.store.database import Database

VIEWS = "postgres views"
"""In a backup's `meta`. Only the release that made a store knows the queries of its views."""


def copy_store(source: Database, target: Database, progress: Callable[[str, int], None] = lambda *_: None) -> None:
    """In place of what it holds. Call it in a snapshot of the one and a transaction of the other.

    Search indexes are left out, and are made again on demand.
    """
    version, views = source.version(), json.loads(source.meta(VIEWS) or "{}")
    is_new = target.version() != version
    if is_new:
        target.drop_views()
    for table in target.tables:
        # Where they can, tables stay, and with them the user's own grants and views.
        target.run(f"DROP TABLE {table}" if is_new else f"DELETE FROM {table}")
    if is_new:
        for script in schema.migrations()[:version]:
            target.run_script(script)
        target.forget_tables()
    for table, columns in target.tables.items():
        target.run(f"DELETE FROM {table}")  # A migration may have put rows there.
        if names := ", ".join(name for name in source.tables.get(table, ()) if name in columns):
            copied, size = 0, 5000 if table in ("urls", "words") else 100
            for rows in source.batches(f"SELECT {names} FROM {table}", size=size):
                target.insert(table, names, rows)
                progress(table, copied := copied + len(rows))
    target.continue_ids_after(source.last_id())
    if is_new:
        target.make_views(None if version == len(schema.migrations()) else views)
