"""The room that is left for a store."""

import shutil
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from crawler.settings import Settings
from crawler.store.database import Database

DEFAULT_FLOOR_BYTES = 250_000_000


class Room(NamedTuple):
    """Crawls pause when less than the floor is free."""

    free_bytes: int
    floor_bytes: int


def room_of(db: Database, settings: Settings) -> Room | None:
    """None for PostgreSQL, whose disk cannot be seen from here."""
    with suppress(OSError):
        if db.engine == "sqlite":
            disk = shutil.disk_usage(Path(db.name).parent)
            given = settings.min_free_mb
            return Room(disk.free, min(DEFAULT_FLOOR_BYTES, disk.total // 20) if given is None else given * 10**6)
    return None
