"""The list of what has been forgotten. A value itself is kept only until the store has been cleared of it."""

from typing import TYPE_CHECKING

from crawler.store.database import Database

if TYPE_CHECKING:
    from crawler.web.redaction import Redactor


def add(db: Database, value: str) -> None:
    from crawler.web.redaction import fingerprints

    db.insert("forgetting", "value", [(value,)], "ON CONFLICT DO NOTHING")
    db.insert("forgotten", "digest, kind, ending", fingerprints(value), "ON CONFLICT DO NOTHING")


def redactor(db: Database) -> "Redactor":
    from crawler.web.redaction import Redactor

    return Redactor(db.rows("SELECT digest, kind, ending FROM forgotten"))


def redactor_if_needed(db: Database) -> "Redactor | None":
    """A store that has forgotten nothing does not even import it."""
    return redactor(db) if db.row("SELECT 1 FROM forgotten LIMIT 1") else None


def unfinished(db: Database) -> list[str]:
    return db.column("SELECT value FROM forgetting")


def finish(db: Database, values: list[str]) -> None:
    with db.transaction(durable=True):
        db.rows_among("DELETE FROM forgetting WHERE value IN", among=values)


def progress(db: Database) -> tuple[int, int]:
    """It differs whenever a value has been added, or cleared from the store."""
    return db.value("SELECT count(*) FROM forgotten"), db.value("SELECT count(*) FROM forgetting")
