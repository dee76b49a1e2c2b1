"""Hosts fall into a fixed number of shards, and each shard has one scheduler at a time."""

import zlib
from functools import lru_cache

SHARDS = 16
ALL_SHARDS = (1 << SHARDS) - 1
"""A set of shards is a mask of bits."""

_GENERIC_LABELS = frozenset({"ac", "co", "com", "edu", "go", "gov", "ne", "net", "or", "org"})


@lru_cache(maxsize=4096)
def shard_of(host: str) -> int:
    """A site's hosts share a shard, as they share cookies and scope.

    Stored rows depend on this, so it must never change: that is why it does not use the public suffix list.
    """
    labels = host.rstrip(".").split(".")
    if not labels[-1].isdigit():
        under_country = len(labels) > 2 and len(labels[-1]) == 2 and labels[-2] in _GENERIC_LABELS
        labels = labels[-3 if under_country else -2 :]
    return zlib.crc32(".".join(labels).encode()) % SHARDS


def holds(mask: int, shard: int) -> bool:
    return bool(mask >> shard & 1)


def holds_sql(mask: int) -> str:
    """The same as a condition on a row's `shard`."""
    return f"({mask} >> shard) & 1 = 1"


def shards_in(mask: int) -> list[int]:
    return [shard for shard in range(SHARDS) if holds(mask, shard)]


def fair_share(rank: int, schedulers: int) -> int:
    return sum(1 << shard for shard in range(rank, SHARDS, schedulers))
