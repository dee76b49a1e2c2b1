"""The store: tables, migrations, the write path and queries."""

import time
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from crawler.errors import UsageError
from crawler.settings import Settings
from crawler.store.database import Database, StoreError
from crawler.store.engines.sqlite import SqliteDatabase
from crawler.web.secrets import masked

_SQLITE_PREFIX = "sqlite:///"


def open_store(settings: Settings, *, create: bool = False) -> Database:
    """Connect, and migrate the store if it is of an older version."""
    db = connect(settings, create=create)
    try:
        if db.migrate(partial(_before_migrating, settings)) and db.row("SELECT 1 FROM forgetting"):
            from crawler.store.forgetting.scrub import finish_after_upgrade

            finish_after_upgrade(db)
    except BaseException:
        db.close()
        raise
    return db


def backups_folder(settings: Settings) -> Path:
    """Where the copies go that are made without being asked for."""
    is_file = settings.store and settings.store.startswith(_SQLITE_PREFIX)
    return (
        Path(str(settings.store).removeprefix(_SQLITE_PREFIX)).with_name("backups")
        if is_file
        else Path(settings.data, "backups")
    )


def safety_copy(settings: Settings, occasion: str) -> Path:
    from crawler.store.backup import back_up

    path = backups_folder(settings) / f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{occasion}.db"
    with connect(settings, create=False) as db:
        back_up(db, path)
    return path


def delete_safety_copies(settings: Settings) -> list[Path]:
    """Only those that `safety_copy` named: the user may keep their own beside them."""
    paths = sorted(backups_folder(settings).glob(f"{'[0-9]' * 8}-{'[0-9]' * 6}-*.db"))
    for path in paths:
        path.unlink()
    return paths


def _before_migrating(settings: Settings, version: int) -> str | None:
    if not settings.backup_before_migration:
        return None
    try:
        return str(safety_copy(settings, f"version-{version}").absolute())
    except (StoreError, OSError) as error:
        raise StoreError(
            f"the store needs a migration, and the backup that comes first failed: {error}. "
            "Make room, or back it up elsewhere and set backup_before_migration = false"
        ) from None


def connect(settings: Settings, *, create: bool) -> Database:
    """To the store as it is."""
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
