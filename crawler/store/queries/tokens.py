"""The admin's named tokens. Only their digests are kept."""

import hashlib

import msgspec
from msgspec import Struct

from crawler.store.database import Database

KEY = "tokens"


class NamedToken(Struct, frozen=True):
    """Who may call the admin, and whether only to read."""

    name: str
    read_only: bool = False
    created_at: float = 0.0


def digest_of(token: bytes) -> str:
    """Tokens are long and random, so a fast hash is enough."""
    return hashlib.sha256(token).hexdigest()


def load_tokens(db: Database) -> dict[str, NamedToken]:
    """By digest."""
    return msgspec.json.decode(db.meta(KEY) or "{}", type=dict[str, NamedToken])


def save_tokens(db: Database, tokens: dict[str, NamedToken]) -> None:
    db.set_meta(KEY, msgspec.json.encode(tokens).decode())
