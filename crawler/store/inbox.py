"""Commands on their way to the scheduler, which is the only writer of everything else."""

from collections.abc import Iterable

import msgspec

from crawler.commands import Command, CrawlCommand
from crawler.store.database import Database, StoreError

_decode = msgspec.msgpack.Decoder(Command).decode


def post(db: Database, commands: Iterable[Command]) -> None:
    """All of the commands, or none if making them fails."""
    rows = [(each.crawl if isinstance(each, CrawlCommand) else None, msgspec.msgpack.encode(each)) for each in commands]
    with db.transaction(durable=True):
        db.run_many("INSERT INTO commands (crawl, body) VALUES (?, ?)", rows)


def is_empty(db: Database) -> bool:
    return db.row("SELECT 1 FROM commands LIMIT 1") is None


def holds_command_for(db: Database, crawl: str) -> bool:
    return db.row("SELECT 1 FROM commands WHERE crawl = ? LIMIT 1", crawl) is not None


def take(db: Database) -> Command | None:
    """The oldest command. It is gone once the caller's transaction commits."""
    if (row := db.row("SELECT id, body FROM commands ORDER BY id LIMIT 1")) is None:
        return None
    try:
        command: Command = _decode(row[1])
    except msgspec.DecodeError as error:
        raise StoreError(f"the store holds a command from a newer release ({error}): upgrade rabbit-crawler") from None
    db.run("DELETE FROM commands WHERE id = ?", row[0])
    return command


def leave_receipt(db: Database, receipt: str) -> None:
    db.run("INSERT INTO receipts VALUES (?) ON CONFLICT DO NOTHING", receipt)


def collect_receipts(db: Database, receipts: list[str]) -> bool:
    """Whether all have been left. If so, they are removed."""
    if len(db.rows_among("SELECT 1 FROM receipts WHERE receipt IN", among=receipts)) < len(receipts):
        return False
    with db.transaction():
        db.run_many("DELETE FROM receipts WHERE receipt = ?", [(receipt,) for receipt in receipts])
    return True
