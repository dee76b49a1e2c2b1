"""Named tokens. The API does not offer these calls, so no token can make another."""

import re
import secrets
import time

from crawler.errors import UsageError
from crawler.store.database import Database
from crawler.store.queries.tokens import NamedToken, digest_of, load_tokens, save_tokens

OWNER = NamedToken("admin")
"""Whoever has the admin's own token."""


def add_token(db: Database, name: str, *, read_only: bool) -> str:
    if not re.fullmatch(r"\w[\w.@-]{0,63}", name):
        raise UsageError("a token's name takes up to 64 letters, digits and . @ - _")
    token = secrets.token_urlsafe(32)
    with db.transaction(durable=True):
        db.guard("tokens")
        tokens = load_tokens(db)
        if name.casefold() in {each.name.casefold() for each in (OWNER, *tokens.values())} | {Database.actor, "broker"}:
            raise UsageError(f"there is a token named {name!r}: choose another name, or revoke that one")
        save_tokens(db, tokens | {digest_of(token.encode()): NamedToken(name, read_only, time.time())})
    return token


def revoke_token(db: Database, name: str) -> None:
    with db.transaction(durable=True):
        db.guard("tokens")
        tokens = load_tokens(db)
        kept = {digest: each for digest, each in tokens.items() if each.name.casefold() != name.casefold()}
        if kept == tokens:
            raise UsageError(f"there is no named token {name!r}: see `crawler token list`")
        save_tokens(db, kept)


def find_token(db: Database, token: bytes) -> NamedToken | None:
    return load_tokens(db).get(digest_of(token))
