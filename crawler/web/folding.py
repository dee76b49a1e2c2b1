"""Comparing text as people read it: blind to case, and with an address as a browser shows it."""

import re
import unicodedata
from collections.abc import Callable
from urllib.parse import unquote

_PUNYCODE = re.compile(r"\bxn--([a-z0-9-]+)")
_ACCENTS = re.compile("[\u0300-\u036f]")


def folded(text: str) -> str:
    return text.lower() if text.isascii() else unicodedata.normalize("NFC", text.casefold())


def sort_text(text: str) -> str:
    """École stands between eau and Edam."""
    return text.lower() if text.isascii() else _ACCENTS.sub("", unicodedata.normalize("NFD", text.casefold()))


def as_shown(text: str) -> str:
    """A URL, a host or an email address without its escapes. Other text stays as it is."""
    if "xn--" in text and " " not in text:
        text = _PUNYCODE.sub(_label, text)
    return unquote(text) if text.startswith(("http://", "https://")) else text


def holder_of(wanted: str) -> Callable[[str], bool]:
    """A test of whether a text holds `wanted`, as it is stored or as it is shown."""
    wanted = folded(wanted)
    return lambda text: wanted in folded(text) or ((shown := as_shown(text)) != text and wanted in folded(shown))


def _label(found: re.Match[str]) -> str:
    try:
        return found[1].encode().decode("punycode")
    except UnicodeError:
        return found[0]
