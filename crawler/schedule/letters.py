"""What one scheduler tells the owner of a shard.

A letter goes through the store, in the transaction of its cause, so it arrives exactly once. Those of one step travel
in bundles, and a shard's stay in order. A scheduler that owns every shard writes none.
"""

from collections import deque

import msgspec
from msgspec import Struct

from crawler.messages import Outcome
from crawler.store.database import Database, StoreError
from crawler.store.queries import inbox
from crawler.store.queries.urls import LATER, Role
from crawler.store.shards import ALL_SHARDS, holds, shard_of, shards_in

_READ_BUNDLES = 100
_BUNDLE_LETTERS = 100


class _Letter(Struct, tag=True, array_like=True, gc=False):
    crawl_key: int


class Edges(_Letter):
    """Links or a redirect from one URL, with the rank that they give their targets."""

    found_on: str
    depth: int
    hops: int
    targets: list[str]
    role: Role = "page"
    priority: int = LATER
    preferred: frozenset[str] = frozenset()
    redirect: bool = False
    """Fresh news of a redirect, which may close a loop."""


class NewSeeds(_Letter):
    roles: dict[str, Role]


class CrawlChanged(_Letter):
    review: bool = False
    """Judge every URL again."""


class LoopFound(_Letter):
    url: str


class SteeringChanged(_Letter):
    pass


class WordsWanted(_Letter):
    """The crawl ends once all its word counts are merged."""


class EmailForgotten(_Letter):
    email: str


class RobotsErrand(_Letter):
    """A robots.txt has redirected to another scheduler's host. With an `outcome`, this is the answer."""

    origin: str
    url: str
    hops: int
    outcome: Outcome | None = None


Letter = Edges | NewSeeds | CrawlChanged | LoopFound | SteeringChanged | WordsWanted | EmailForgotten | RobotsErrand

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(list[Letter]).decode


class Post:
    def __init__(self, db: Database, shards: int) -> None:
        self._db = db
        self.shards = shards
        self.alone = shards == ALL_SHARDS
        self.desk = shards_in(shards)[0]
        self.leads = self.desk == 0
        """The owner of the first shard also takes commands and ends crawls."""
        self.arrived: deque[Letter] = deque()
        self._outgoing: dict[int, list[tuple[int, list[Letter]]]] = {}
        """For each shard, bundles with the key of their crawl."""

    def owns(self, host: str) -> bool:
        return self.alone or holds(self.shards, shard_of(host))

    def send(self, shard: int, letter: Letter) -> None:
        if holds(self.shards, shard):
            self.arrived.append(letter)
            return
        bundles = self._outgoing.setdefault(shard, [])
        if bundles and bundles[-1][0] == letter.crawl_key and len(bundles[-1][1]) < _BUNDLE_LETTERS:
            bundles[-1][1].append(letter)
        else:
            bundles.append((letter.crawl_key, [letter]))

    def tell_all(self, letter: Letter) -> None:
        for shard in (self.desk, *shards_in(ALL_SHARDS & ~self.shards)):
            self.send(shard, letter)

    def collect(self) -> None:
        try:
            for bundle in inbox.take_shard_messages(self._db, self.shards, _READ_BUNDLES):
                self.arrived += _decode(bundle)
        except msgspec.DecodeError as error:
            raise StoreError(f"a newer scheduler has written to the store ({error}): upgrade rabbit-crawler") from None

    def flush(self) -> None:
        if self._outgoing:
            rows = [(shard, key, _encode(each)) for shard, bundles in self._outgoing.items() for key, each in bundles]
            inbox.send_shard_messages(self._db, rows)
            self._outgoing.clear()
