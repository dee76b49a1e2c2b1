"""The store: tables, migrations, the write path and queries."""

from importlib.util import find_spec
from pathlib import Path

from crawler.errors import UsageError
from crawler.settings import Settings
from crawler.store.database import Database
from crawler.store.engines.sqlite import SqliteDatabase
from crawler.web.secrets import masked

_SQLITE_PREFIX = "sqlite:///"


def open_store(settings: Settings, *, create: bool = False) -> Database:
    """Connect, and migrate the store if it is of an older version."""
    db = open_as_it_is(settings, create)
    try:
        db.migrate()
    except BaseException:
        db.close()
        raise
    return db


def open_as_it_is(settings: Settings, create: bool = False) -> Database:
    """Connect without migrating."""
    store = settings.store
    if store is None:
        return SqliteDatabase(Path(settings.data, "crawler.db"), create=create)
    if store.startswith(_SQLITE_PREFIX):
        return SqliteDatabase(Path(store.removeprefix(_SQLITE_PREFIX)), create=create)
    if not store.startswith(("postgresql://", "postgres://")):
        raise UsageError(f"the store must be postgresql://… or {_SQLITE_PREFIX}PATH, not {masked(store)!r}")
    if find_spec("psycopg") is None:
        raise UsageError('a PostgreSQL store needs its driver: pip install ".[postgres]"')
    from crawler.store.engines.postgres import PostgresDatabase

    return PostgresDatabase(store, create=create)
