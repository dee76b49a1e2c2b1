"""A stamp is a digest of all that a kept result rests on, by which a later reader knows that it still holds."""

from functools import cache
from hashlib import blake2b
from pathlib import Path

import msgspec

import crawler


def stamp_of(*values: object) -> int:
    return int.from_bytes(blake2b(msgspec.msgpack.encode(values), digest_size=7, key=_code()).digest())


@cache
def _code() -> bytes:
    """Changes with the code and the model that read pages, also between releases."""
    digest, package = blake2b(crawler.__version__.encode()), Path(crawler.__file__).parent
    for path in sorted(path for folder in ("parse", "web", "results") for path in (package / folder).rglob("*")):
        digest.update(path.read_bytes() if path.suffix in (".py", ".json") else b"")
    return digest.digest()
