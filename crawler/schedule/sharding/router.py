"""Carrying shard messages.

A message goes through the store, in the transaction of its cause, so it arrives exactly once. Those of one step travel
in bundles, and a shard's stay in order. One for the sender's own shards is read from memory, if the step has
not yet passed the stage that reads them.
"""

from collections import deque

import msgspec

from crawler.schedule.sharding.messages import ShardMessage
from crawler.store.database import Database, StoreError
from crawler.store.queries import inbox
from crawler.store.shards import ALL_SHARDS, holds, shard_of, shards_in

_READ_BUNDLES = 100
_BUNDLE_MESSAGES = 100

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(list[ShardMessage]).decode


class ShardRouter:
    """Knows which hosts are this scheduler's, and sends and collects its messages."""

    def __init__(self, db: Database, shards: int) -> None:
        self._db = db
        self.shards = shards
        self.alone = shards == ALL_SHARDS
        self.scheduler_id = shards_in(shards)[0]
        self.leads = self.scheduler_id == 0
        """The owner of the first shard also takes commands and ends crawls."""
        self.arrived: deque[ShardMessage] = deque()
        self.left_unread = False
        """The last step left messages for the next."""
        self._outgoing: dict[int, list[tuple[int, list[ShardMessage]]]] = {}
        """For each shard, bundles with the key of their crawl."""

    def owns(self, host: str) -> bool:
        return self.alone or holds(self.shards, shard_of(host))

    def send(self, shard: int, message: ShardMessage) -> None:
        if holds(self.shards, shard):
            self.arrived.append(message)
        else:
            self._bundle(shard, message)

    def _bundle(self, shard: int, message: ShardMessage) -> None:
        bundles = self._outgoing.setdefault(shard, [])
        if bundles and bundles[-1][0] == message.crawl_key and len(bundles[-1][1]) < _BUNDLE_MESSAGES:
            bundles[-1][1].append(message)
        else:
            bundles.append((message.crawl_key, [message]))

    def tell_all(self, message: ShardMessage) -> None:
        for shard in (self.scheduler_id, *shards_in(ALL_SHARDS & ~self.shards)):
            self.send(shard, message)

    def collect(self) -> None:
        self.left_unread = False
        try:
            for bundle in inbox.take_shard_messages(self._db, self.shards, _READ_BUNDLES):
                self.arrived += _decode(bundle)
        except msgspec.DecodeError as error:
            raise StoreError(f"a newer scheduler has written to the store ({error}): upgrade rabbit-crawler") from None

    def flush(self) -> None:
        """Store all that is unsent or unread, since only the store outlasts a crash."""
        self.left_unread |= bool(self.arrived)
        while self.arrived:
            self._bundle(self.scheduler_id, self.arrived.popleft())
        if self._outgoing:
            rows = [(shard, key, _encode(each)) for shard, bundles in self._outgoing.items() for key, each in bundles]
            inbox.send_shard_messages(self._db, rows)
            self._outgoing.clear()
