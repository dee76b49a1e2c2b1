"""The parsers that options name. Each takes a value as people write it, or raises `ValueError` with what would do."""

import ipaddress
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from crawler.errors import UsageError
from crawler.inputs.lists import read_list
from crawler.inputs.scraping import typed_field
from crawler.settings import MAX_PAGE_BYTES

MAX_KEYWORD_CHARS = 500

_NO_LIMIT = ("unlimited", "none", "inf")
_SIZE = re.compile(r"(\d+(?:\.\d+)?)\s*(?:([kmg])(i?)b?|b|bytes)?")
_DURATION = re.compile(r"(\d{1,9}(?:\.\d+)?)\s*([smhdw]|(?:sec|second|min|minute|hr|hour|day|week)s?)?")


def text(value: Any) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ValueError("it must be some text")
    if "\0" in value or not _is_unicode(value):
        raise ValueError("it holds a character that is not text")
    return value


def _is_unicode(text: str) -> bool:
    return not any("\ud800" <= char <= "\udfff" for char in text)


def number(value: Any) -> float:
    try:
        if isinstance(value, bool):
            raise TypeError
        found = float(value)
    except (TypeError, ValueError, OverflowError):
        raise ValueError("it must be a number, such as 2 or 0.5") from None
    return int(found) if found.is_integer() else found


def limit(value: Any) -> float | None:
    if word(value) in _NO_LIMIT:
        return None
    try:
        return number(value)
    except ValueError:
        raise ValueError("it must be a number, such as 2, or `unlimited`") from None


def switch(value: Any) -> bool:
    if not isinstance(value, bool):
        raise ValueError("it must be true or false")
    return value


def word(value: Any) -> str:
    return str(value).strip().lower()


def size(value: Any) -> int:
    if not (match := _SIZE.fullmatch(word(value))):
        raise ValueError("it must be a size, such as 500KB or 5MiB")
    count = int(float(match[1]) * (1024 if match[3] else 1000) ** (" kmg".index(match[2] or " ")))
    if count > MAX_PAGE_BYTES:
        raise ValueError(f"a page travels as one broker message, so the most is {MAX_PAGE_BYTES // 2**20} MiB")
    return count


def duration(value: Any) -> float | None:
    """Seconds, from such as `90`, `30m`, `6h` or `2 weeks`. None for no limit."""
    if word(value) in _NO_LIMIT:
        return None
    if not (match := _DURATION.fullmatch(word(value))):
        raise ValueError("it must be a time, such as 90s, 30m, 6h or 7d")
    return float(match[1]) * {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}[(match[2] or "s")[0]]


def patience(value: Any) -> float | str:
    return "unlimited" if (seconds := duration(value)) is None else seconds


def network(value: Any) -> str:
    try:
        return str(ipaddress.ip_network(text(value).strip(), strict=False))
    except ValueError:
        raise ValueError("it must be a network, such as 10.0.0.0/8, or an address") from None


def host_pattern(value: Any) -> str:
    from crawler.web.hosts import parse_pattern

    return parse_pattern(text(value))  # `auto` passes as a host's name.


def keyword(value: Any) -> str:
    if len(text(value)) > MAX_KEYWORD_CHARS:
        raise ValueError(f"a keyword has at most {MAX_KEYWORD_CHARS} characters")
    return str(value).strip()


def lines(value: Any) -> list[str]:
    return read_list(Path(value))


def keywords_file(value: Any) -> list[str]:
    return [keyword(line) for line in lines(value)]


def dictionary(value: Any) -> list[str]:
    # jieba's own dictionaries add a frequency and a part of speech.
    return [re.sub(r"\s+\d+(\s+[a-z]+)?$", "", line) for line in lines(value)]


def fields(value: Any) -> dict[str, str]:
    if isinstance(value, Mapping):
        return dict(typed_field(text(name), text(rule)) for name, rule in value.items())
    name, equals, rule = text(value).partition("=")
    if not equals:
        raise ValueError("it must be NAME=css:SELECTOR, NAME=xpath:EXPRESSION or NAME=json:EXPRESSION")
    return dict([typed_field(name.strip(), rule.strip())])


def certificates(value: Any) -> str:
    import ssl

    try:
        data = Path(value).read_bytes()
    except OSError as error:
        raise ValueError(error.strerror) from None
    # Only the certificates: a key in the same file must not travel.
    blocks = re.findall(rb"-----BEGIN CERTIFICATE-----[\w+/=\s]+-----END CERTIFICATE-----", data)
    pem = b"\n".join(blocks).decode() if blocks else ssl.DER_cert_to_PEM_cert(data)
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=pem)
    except (ssl.SSLError, ValueError):
        raise ValueError("it holds no certificate") from None
    return pem


def check_proxy(value: Any) -> str:
    """The proxy's URL in one spelling. Errors do not quote it, as it may hold a password."""
    url = str(value).strip()
    try:
        parts = urlsplit(url if "://" in url else f"http://{url}")
        if not parts.hostname or parts.port == 0 or parts.path.strip("/") or parts.query or parts.fragment:
            raise ValueError
        if re.search(r"\s", url) or not _is_unicode(url):
            raise ValueError
    except ValueError:
        raise UsageError(
            "a proxy is written as scheme://[user:password@]host:port, with / ? # and spaces in a password escaped"
        ) from None
    if parts.scheme not in ("http", "https", "socks5", "socks5h"):
        raise UsageError("a proxy's scheme must be http, https, socks5 or socks5h")
    return f"{parts.scheme}://{parts.netloc}"
