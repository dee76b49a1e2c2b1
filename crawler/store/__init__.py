"""The store: tables, migrations, the write path and queries."""

from pathlib import Path

from crawler.errors import UsageError
from crawler.settings import Settings
from crawler.store.database import Database
from crawler.store.sqlite import SqliteDatabase
from crawler.web.secrets import masked

_SQLITE_PREFIX = "sqlite:///"


def open_store(settings: Settings, *, create: bool = False) -> Database:
    """Connect, and migrate the store if it is of an older version."""
    if settings.store is None:
        db = SqliteDatabase(Path(settings.data, "crawler.db"), create=create)
    elif settings.store.startswith(_SQLITE_PREFIX):
        db = SqliteDatabase(Path(settings.store.removeprefix(_SQLITE_PREFIX)), create=create)
    else:
        raise UsageError(f"the store must be {_SQLITE_PREFIX}PATH, not {masked(settings.store)!r}")
    try:
        db.migrate()
    except BaseException:
        db.close()
        raise
    return db
