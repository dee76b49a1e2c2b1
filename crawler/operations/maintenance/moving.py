"""Moving a store from SQLite to PostgreSQL."""

from collections.abc import Callable

from msgspec.structs import replace

from crawler.errors import UsageError
from crawler.operations.crawling.running import take_store
from crawler.settings import Settings
from crawler.store import open_store
from crawler.store.backup import restore
from crawler.store.engines.sqlite import SqliteDatabase
from crawler.store.queries.crawls import has_crawls


def copy_to_postgres(settings: Settings, target_url: str, progress: Callable[[str, int], None]) -> None:
    """The source stays as it is."""
    if not target_url.startswith(("postgresql://", "postgres://")):
        raise UsageError("the store to copy to must be postgresql://…")
    with open_store(replace(settings, store=None) if settings.store == target_url else settings) as source:
        if not isinstance(source, SqliteDatabase):
            raise UsageError("the store to copy from must be SQLite: name its folder with --data, and unset --store")
        take_store(source)
        with open_store(replace(settings, store=target_url), create=True) as target:
            take_store(target)
            if has_crawls(target):
                raise UsageError(f"the store {target.name} is not empty")
            restore(source, target, progress)
