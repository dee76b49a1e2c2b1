"""A backup is one SQLite file, whichever engine it came from, and keeps the version of the store that it copies."""

import json
import os
from collections.abc import Callable
from pathlib import Path

from crawler.errors import UsageError
from crawler.store.copy import VIEWS, copy_store
from crawler.store.database import Database, StoreError
from crawler.store.engines.sqlite import SqliteDatabase
from crawler.store.queries import tokens
from crawler.store.queries.search import drop_all_indexes


def back_up(db: Database, path: Path) -> None:
    """One moment of the store, which may be in use. The file is whole or absent, and only its owner can read it."""
    draft = path.with_name(f".{path.name[:40]}.{os.getpid()}.part")
    try:
        with SqliteDatabase(draft, create=True) as copy:
            if isinstance(db, SqliteDatabase):
                db.copy_over(copy)
            else:
                with db.snapshot(), copy.transaction():
                    copy_store(db, copy)
                    copy.set_meta(VIEWS, json.dumps(db.views()))
            copy.make_one_file()
        draft.replace(path)
    finally:
        for ending in ("", "-wal", "-shm"):
            Path(f"{draft}{ending}").unlink(missing_ok=True)


def open_backup(path: Path) -> SqliteDatabase:
    try:
        backup = SqliteDatabase(path, create=False, read_only=True)
        if not backup.version() or backup.value("PRAGMA quick_check") != "ok":
            raise StoreError("it is damaged, or holds other data")
    except StoreError as error:
        cause = error if path.is_file() else "there is no such file"
        raise UsageError(f"{path} cannot be restored: {cause}") from None
    return backup


def restore(backup: SqliteDatabase, db: Database, progress: Callable[[str, int], None] = lambda *_: None) -> None:
    """All of it or nothing, in place of what the store holds. The caller has its lock."""
    # A token that was revoked since must not come back.
    tokens_now = db.meta(tokens.KEY) if db.has_table("meta") else None
    if isinstance(db, SqliteDatabase):
        backup.copy_over(db)
    with db.transaction(durable=True):
        if not isinstance(db, SqliteDatabase):
            db.guard("migration")
            drop_all_indexes(db)
            with backup.snapshot():
                copy_store(backup, db, progress)
        if tokens_now:
            db.set_meta(tokens.KEY, tokens_now)
        # It is another store now, with no scheduler at work on it.
        db.run("DELETE FROM meta WHERE key IN ('identity', ?) OR key LIKE 'live %'", VIEWS)
    if not isinstance(db, SqliteDatabase):
        db.run("ANALYZE")
