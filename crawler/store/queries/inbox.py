"""Commands on their way to the schedulers, which alone write everything else, and the messages between them."""

from collections.abc import Iterable

import msgspec

from crawler.commands import Command, CrawlCommand
from crawler.store.database import Database, StoreError
from crawler.store.shards import shards_in

_decode = msgspec.msgpack.Decoder(Command).decode


def post(db: Database, commands: Iterable[Command]) -> None:
    """All of the commands, or none if making them fails."""
    rows = [(each.crawl if isinstance(each, CrawlCommand) else None, msgspec.msgpack.encode(each)) for each in commands]
    with db.transaction(durable=True):
        db.insert("commands", "crawl, body, actor", [(*row, db.actor) for row in rows])


def send_shard_messages(db: Database, messages: Iterable[tuple[int, int, bytes]]) -> None:
    """Each is a shard, a crawl's key and a bundle."""
    db.insert("shard_messages", "shard, crawl_key, body", messages)


def has_messages(db: Database, shards: int) -> bool:
    """Whether a command or a message waits for the owner of these shards."""
    commands = "SELECT 1 FROM commands UNION ALL " if shards & 1 else ""
    return db.row(f"{commands}SELECT 1 FROM shard_messages WHERE {_in(shards)} LIMIT 1") is not None


def take_shard_messages(db: Database, shards: int, limit: int) -> list[bytes]:
    rows = db.rows(f"SELECT id, body FROM shard_messages WHERE {_in(shards)} ORDER BY id LIMIT {limit}")
    db.rows_among("DELETE FROM shard_messages WHERE id IN", among=[message_id for message_id, _ in rows])
    return [body for _, body in rows]


def _in(shards: int) -> str:
    return f"shard IN ({', '.join(map(str, shards_in(shards)))})"


def is_empty(db: Database) -> bool:
    return db.row("SELECT 1 FROM commands LIMIT 1") is None


def holds_command_for(db: Database, crawl: str) -> bool:
    return db.row("SELECT 1 FROM commands WHERE crawl = ? LIMIT 1", crawl) is not None


def take(db: Database) -> tuple[Command, str] | None:
    """The oldest command, and who gave it. It is gone once the caller's transaction commits."""
    if (row := db.row("SELECT id, body, actor FROM commands ORDER BY id LIMIT 1")) is None:
        return None
    try:
        command: Command = _decode(row[1])
    except msgspec.DecodeError as error:
        raise StoreError(f"the store holds a command from a newer release ({error}): upgrade rabbit-crawler") from None
    db.run("DELETE FROM commands WHERE id = ?", row[0])
    return command, row[2]


def leave_receipt(db: Database, receipt: str) -> None:
    db.run("INSERT INTO receipts VALUES (?) ON CONFLICT DO NOTHING", receipt)


def collect_receipts(db: Database, receipts: list[str]) -> bool:
    """Whether all have been left. If so, they are removed."""
    if len(db.rows_among("SELECT 1 FROM receipts WHERE receipt IN", among=receipts)) < len(receipts):
        return False
    with db.transaction():
        db.run_many("DELETE FROM receipts WHERE receipt = ?", [(receipt,) for receipt in receipts])
    return True


def last_shard_message(db: Database) -> int:
    return int(db.value("SELECT max(id) FROM shard_messages") or 0)


def holds_shard_messages_up_to(db: Database, last: int) -> bool:
    return db.row("SELECT 1 FROM shard_messages WHERE id <= ? LIMIT 1", last) is not None
