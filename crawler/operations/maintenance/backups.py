"""Backing a store up, and putting a backup in its place."""

from pathlib import Path

from crawler.errors import UsageError
from crawler.operations.crawling.running import StoreBusy, take_store
from crawler.settings import Settings
from crawler.store import backup, connect, safety_copy
from crawler.store.queries.crawls import has_crawls


def back_up(settings: Settings, path: Path) -> None:
    """The store is not migrated, so this is also the way to keep it as an older release left it."""
    if path.is_dir() or not path.parent.is_dir():
        raise UsageError(f"cannot write {path}: {'it is a folder' if path.is_dir() else 'its folder does not exist'}")
    with connect(settings, create=False) as db:
        if path.resolve() == Path(db.name).resolve():
            raise UsageError(f"{path} is the store itself")
        backup.back_up(db, path)


def restore(settings: Settings, path: Path, *, replace: bool) -> Path | None:
    """Return where the replaced store was saved, if it held a crawl."""
    with backup.open_backup(path) as source, connect(settings, create=True) as db:
        try:
            take_store(db)
        except StoreBusy:
            raise StoreBusy(f"a scheduler or a crawl is working on the store {db.name}: stop it first") from None
        saved = None
        if has_crawls(db):
            if not replace:
                raise UsageError(f"the store {db.name} holds crawls: give --replace, or name an empty store")
            saved = safety_copy(settings, "before-restore")
        backup.restore(source, db)
        return saved
