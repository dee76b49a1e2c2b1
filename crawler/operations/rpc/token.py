"""The admin's token: from the environment, or from a file in the data folder."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from crawler.errors import CrawlerError, UsageError
from crawler.settings import Settings

TOKEN_VARIABLE = "CRAWLER_ADMIN_TOKEN"


def token_path(settings: Settings) -> Path:
    return Path(settings.data, "admin-token").absolute()


def token_from_environment() -> str | None:
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    return _checked(token, TOKEN_VARIABLE) if token else None


def client_token() -> str:
    """Never the data folder's, which belongs to another admin than the one that a mistyped URL may name."""
    if (token := token_from_environment()) is None:
        raise UsageError(f"set {TOKEN_VARIABLE} to the admin's token: it is in admin-token in the admin's data folder")
    return token


def admin_token(settings: Settings) -> str:
    """Made on first use. Processes that start together all get the same one."""
    if token := token_from_environment():
        return token
    path = token_path(settings)
    try:
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            # A link appears whole or not at all, and the draft is readable by its owner only.
            with tempfile.NamedTemporaryFile("w", dir=path.parent, prefix=".admin-token-") as draft:
                print(secrets.token_urlsafe(32), file=draft, flush=True)
                os.fsync(draft.fileno())
                with suppress(FileExistsError):
                    os.link(draft.name, path)
        return _checked(path.read_text("utf-8-sig", "replace").strip(), str(path))
    except OSError as error:
        raise CrawlerError(f"cannot keep the admin token in {path}: {error.strerror}; set {TOKEN_VARIABLE}") from None


def _checked(token: str, source: str) -> str:
    if not (token and token.isascii() and token.isprintable()):
        raise UsageError(f"the admin token in {source} must be one line of ASCII text")
    return token
