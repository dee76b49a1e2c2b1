"""A webhook's URL and secret, as options. No error quotes them."""

from base64 import b64decode
from typing import Any

from crawler.inputs.values import text
from crawler.web.urls import normalize

_ENCODED = "whsec_"


def url(value: Any) -> str:
    if normalize(written := text(value).strip()) is None:
        raise ValueError("it must be a whole http or https URL")
    return written


def secret(value: Any) -> str:
    key_of(written := text(value).strip())
    return written


def key_of(written: str) -> bytes:
    """The Standard Webhooks scheme writes a key in base64 after `whsec_`. Any other text is the key itself."""
    try:
        return b64decode(written.removeprefix(_ENCODED) + "==") if written.startswith(_ENCODED) else written.encode()
    except ValueError:
        raise ValueError(f"what follows {_ENCODED} must be base64") from None
