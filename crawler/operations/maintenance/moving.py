"""Moving a store from SQLite to PostgreSQL."""

from collections.abc import Callable

from msgspec.structs import replace

from crawler.errors import UsageError
from crawler.operations.crawling.running import take_store
from crawler.settings import Settings
from crawler.store import open_store
from crawler.store.copy import copy_store
from crawler.store.engines.sqlite import SqliteDatabase


def copy_to_postgres(settings: Settings, target_url: str, progress: Callable[[str, int], None]) -> None:
    """The source stays as it is."""
    if not target_url.startswith(("postgresql://", "postgres://")):
        raise UsageError("the store to copy to must be postgresql://…")
    with open_store(replace(settings, store=None) if settings.store == target_url else settings) as source:
        if not isinstance(source, SqliteDatabase):
            raise UsageError("the store to copy from must be SQLite: name its folder with --data, and unset --store")
        take_store(source)
        with open_store(replace(settings, store=target_url), create=True) as target:
            from crawler.store.engines.postgres import PostgresDatabase

            assert isinstance(target, PostgresDatabase)
            take_store(target)
            copy_store(source, target, progress)
