"""The list of what has been forgotten. A value itself is kept only until the store has been cleared of it."""

from crawler.store.database import Database
from crawler.web.redaction import Redactor, fingerprints


def add(db: Database, value: str) -> None:
    db.insert("forgetting", "value", [(value,)], "ON CONFLICT DO NOTHING")
    db.insert("forgotten", "digest, kind, ending", fingerprints(value), "ON CONFLICT DO NOTHING")


def redactor(db: Database) -> Redactor:
    """It is false if nothing has been forgotten."""
    return Redactor(db.rows("SELECT digest, kind, ending FROM forgotten"))


def progress(db: Database) -> tuple[int, int]:
    """It differs whenever a value has been added, or cleared from the store."""
    return db.value("SELECT count(*) FROM forgotten"), db.value("SELECT count(*) FROM forgetting")


def unfinished(db: Database) -> list[str]:
    return db.column("SELECT value FROM forgetting")


def finish(db: Database, values: list[str]) -> None:
    with db.transaction(durable=True):
        db.rows_among("DELETE FROM forgetting WHERE value IN", among=values)
