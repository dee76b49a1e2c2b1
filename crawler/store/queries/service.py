"""What the service's schedulers leave in a store for others to find."""

import secrets
import time

from crawler.store.database import Database

STANDBY_EVERY_S = 2.0


def identity(db: Database) -> str | None:
    """None until a scheduler of the service has used the store."""
    return db.meta("identity")


def ensure_identity(db: Database) -> str:
    if not identity(db):
        with db.transaction():
            db.run("INSERT INTO meta VALUES ('identity', ?) ON CONFLICT DO NOTHING", secrets.token_hex(8))
    return identity(db) or ""


def note_standing_by(db: Database) -> None:
    with db.transaction():
        db.set_meta("standing by", str(time.time()))


def is_standing_by(db: Database) -> bool:
    """Whether a scheduler waits for the store."""
    return abs(time.time() - float(db.meta("standing by") or 0)) < 3 * STANDBY_EVERY_S
