"""The options of a crawl, as people write them: one table for flags, the settings file and the Python API."""

import ipaddress
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import msgspec

from crawler.errors import UsageError
from crawler.inputs.lists import read_list
from crawler.settings import MAX_PAGE_BYTES, CrawlOptions, Rate

MAX_OPTIONS_BYTES = 8 * 2**20
MAX_KEYWORD_CHARS = 500

_NO_LIMIT = ("unlimited", "none", "inf")
_SIZE = re.compile(r"(\d+(?:\.\d+)?)\s*(?:([kmg])(i?)b?|b|bytes)?")
_NAME = re.compile(r"\w[\w .-]{0,63}(?<! )")


def _text(value: Any) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ValueError("it must be some text")
    if "\0" in value or not _is_unicode(value):
        raise ValueError("it holds a character that is not text")
    return value


def _is_unicode(text: str) -> bool:
    return not any("\ud800" <= char <= "\udfff" for char in text)


def _number(value: Any) -> float:
    try:
        if isinstance(value, bool):
            raise TypeError
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        raise ValueError("it must be a number, such as 2 or 0.5") from None
    return int(number) if number.is_integer() else number


def _limit(value: Any) -> float | None:
    if value is None or str(value).strip().lower() in _NO_LIMIT:
        return None
    try:
        return _number(value)
    except ValueError:
        raise ValueError("it must be a number, such as 2, or `unlimited`") from None


def _switch(value: Any) -> bool:
    if not isinstance(value, bool):
        raise ValueError("it must be true or false")
    return value


def _choice(*choices: str) -> Callable[[Any], str]:
    def choose(value: Any) -> str:
        if (word := str(value).strip().lower()) not in choices:
            raise ValueError(f"it must be one of {', '.join(choices)}")
        return word

    return choose


def _size(value: Any) -> int:
    if not (match := _SIZE.fullmatch(str(value).strip().lower())):
        raise ValueError("it must be a size, such as 500KB or 5MiB")
    size = int(float(match[1]) * (1024 if match[3] else 1000) ** (" kmg".index(match[2] or " ")))
    if size > MAX_PAGE_BYTES:
        raise ValueError(f"a page travels as one broker message, so the most is {MAX_PAGE_BYTES // 2**20} MiB")
    return size


def _network(value: Any) -> str:
    try:
        return str(ipaddress.ip_network(_text(value).strip(), strict=False))
    except ValueError:
        raise ValueError("it must be a network, such as 10.0.0.0/8, or an address") from None


def _render(value: Any) -> str:
    from crawler.web.hosts import parse_pattern

    return parse_pattern(_text(value))  # `auto` passes as a host's name.


def _keyword(value: Any) -> str:
    if len(_text(value)) > MAX_KEYWORD_CHARS:
        raise ValueError(f"a keyword has at most {MAX_KEYWORD_CHARS} characters")
    return str(value).strip()


def _keywords_file(value: Any) -> list[str]:
    return [_keyword(line) for line in read_list(Path(value))]


def _dictionary(value: Any) -> list[str]:
    # jieba's own dictionaries add a frequency and a part of speech.
    return [re.sub(r"\s+\d+(\s+[a-z]+)?$", "", line) for line in read_list(Path(value))]


def _fields(value: Any) -> dict[str, str]:
    if isinstance(value, Mapping):
        return {_text(name): _text(rule) for name, rule in value.items()}
    name, equals, rule = _text(value).partition("=")
    if not equals:
        raise ValueError("it must be NAME=css:SELECTOR or NAME=xpath:EXPRESSION")
    return {name.strip(): rule.strip()}


def _ca_file(value: Any) -> str:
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
    text = str(value).strip()
    try:
        parts = urlsplit(text if "://" in text else f"http://{text}")
        if not parts.hostname or parts.port == 0 or parts.path.strip("/") or parts.query or parts.fragment:
            raise ValueError
        if re.search(r"\s", text) or not _is_unicode(text):
            raise ValueError
    except ValueError:
        raise UsageError(
            "a proxy is written as scheme://[user:password@]host:port, with / ? # and spaces in a password escaped"
        ) from None
    if parts.scheme not in ("http", "https", "socks5", "socks5h"):
        raise UsageError("a proxy's scheme must be http, https, socks5 or socks5h")
    return f"{parts.scheme}://{parts.netloc}"


class Option(NamedTuple):
    name: str
    """With `-` for `_`, the flag."""
    metavar: str | None
    """None for a switch."""
    parse: Callable[[Any], Any]
    help: str
    repeats: bool = False
    sets: str | None = None
    """The field of `CrawlOptions`, where it has another name."""

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    @property
    def field(self) -> str:
        return self.sets or self.name

    @property
    def reads_file(self) -> bool:
        return self.metavar == "FILE"


OPTIONS = (
    Option(
        "scope",
        "prefix|host|domain|any",
        _choice("prefix", "host", "domain", "any"),
        "How far from its seeds the crawl goes. [default: host]",
    ),
    Option(
        "include",
        "PATTERN",
        _text,
        "Follow only links that match: text in the URL, with * and a last $, or re:REGEX.",
        repeats=True,
    ),
    Option("exclude", "PATTERN", _text, "Skip URLs that match.", repeats=True),
    Option("depth", "N", _limit, "Most links between a seed and a page."),
    Option("max_pages", "N", _limit, "Most pages in the crawl."),
    Option("max_pages_per_host", "N", _limit, "Most pages from one host."),
    Option("rate", "N|unlimited", _limit, "Requests a second to one host. [default: 2]"),
    Option("per_host", "N", _number, "Requests in flight to one host. [default: 2]"),
    Option("timeout", "SECONDS", _number, "Deadline for a whole fetch. [default: 30]"),
    Option("retries", "N", _number, "Further tries after a passing fault. [default: 3]"),
    Option("max_size", "SIZE", _size, "Largest page, packed or unpacked. [default: 10MiB]"),
    Option("sitemaps", None, _switch, "Also read the sitemaps that robots.txt names, else /sitemap.xml."),
    Option("ignore_robots", None, _switch, "Do not obey robots.txt. For your own site only."),
    Option("media", None, _switch, "Also fetch links to images, video, documents and archives."),
    Option(
        "render",
        "auto|HOST-PATTERN",
        _render,
        "Load these hosts' pages in Chromium, or with `auto` any page that is empty until its scripts run.",
        repeats=True,
    ),
    Option("keyword", "TEXT", _keyword, "A word or phrase to count on each page.", repeats=True, sets="keywords"),
    Option("keywords_file", "FILE", _keywords_file, "Keywords, one a line.", repeats=True, sets="keywords"),
    Option("focus", "contacts|keywords", _choice("contacts", "keywords"), "Which links to fetch first."),
    Option("text", "all|main", _choice("all", "main"), "Where words and keywords are counted. [default: all]"),
    Option(
        "field",
        "NAME=RULE",
        _fields,
        "A column of your own, by css:SELECTOR or xpath:EXPRESSION.",
        repeats=True,
        sets="fields",
    ),
    Option(
        "dictionary", "FILE", _dictionary, "Chinese words to keep whole, one a line.", repeats=True, sets="user_words"
    ),
    Option(
        "stop_words", "FILE", lambda value: read_list(Path(value)), "Words not to count, in place of the built-in list."
    ),
    Option("proxy", "URL", check_proxy, "Go through this http, https or socks5 proxy.", repeats=True, sets="proxies"),
    Option("ca_file", "FILE", _ca_file, "One more certificate authority to trust.", sets="ca_pem"),
    Option("allow_network", "CIDR", _network, "A private network that may be fetched from.", repeats=True),
)

BY_NAME = {option.name: option for option in OPTIONS}
BY_NAME |= {"keywords": BY_NAME["keyword"], "fields": BY_NAME["field"], "proxies": BY_NAME["proxy"]}


def unknown_key(key: str, known: Iterable[str], what: str) -> UsageError:
    import difflib

    near = difflib.get_close_matches(key, list(known), 1, 0.5)
    return UsageError(f"unknown {what} {key!r}" + (f": did you mean {near[0]!r}?" if near else ""))


def spelled_as_key(name: str) -> str:
    return name.strip().lstrip("-").lower().replace("-", "_")


def find_option(name: str) -> Option:
    if (option := BY_NAME.get(spelled_as_key(name))) is None:
        raise unknown_key(name, BY_NAME, "option")
    return option


def parse_options(given: Mapping[str, Any], folder: Path | None = Path()) -> dict[str, Any]:
    """Changes to `CrawlOptions`, and under `proxies` any proxies. With no `folder`, no option may name a file."""
    changes: dict[str, Any] = {}
    for name, written in given.items():
        option = find_option(name)
        if option.reads_file and folder is None:
            raise UsageError(f"{option.flag} names a file, which is not allowed here")
        several = option.repeats and isinstance(written, list | tuple | set)
        for each in written if several else [written]:
            value = _parse_one(option, each, folder or Path())
            if isinstance(value, dict):
                changes[option.field] = changes.get(option.field, {}) | value
            elif option.repeats:
                changes.setdefault(option.field, []).extend(value if isinstance(value, list) else [value])
            else:
                changes[option.field] = value
    check_options(CrawlOptions().changed({key: value for key, value in changes.items() if key != "proxies"}))
    return changes


def _parse_one(option: Option, written: Any, folder: Path) -> Any:
    try:
        value = option.parse(folder / Path(written).expanduser() if option.reads_file else written)
        if not option.repeats:
            msgspec.convert({option.field: value}, CrawlOptions)
    except msgspec.ValidationError as error:
        raise UsageError(f"{option.flag} cannot be {written!r}: {_in_plain_words(error)}") from None
    except (ValueError, TypeError) as error:
        raise UsageError(f"{option.flag} cannot be {str(written)[:200]!r}: {error}") from None
    return value


def _in_plain_words(error: msgspec.ValidationError) -> str:
    if bound := re.search(r"([<>]=?) (\S+)", str(error)):
        words = {">=": "at least", "<=": "at most", ">": "more than"}[bound[1]]
        return f"it must be {words} {float(bound[2]):g}"
    return "it must be a whole number"


def parse_rate(written: Any) -> Rate:
    rate: Rate = _parse_one(BY_NAME["rate"], written, Path())
    return rate


def parse_period(written: str) -> float | None:
    """Seconds, from such as `90s`, `30m`, `6h`, `7d` or `2 weeks`. None for `off`."""
    if (text := written.strip().lower()) in ("off", "never"):
        return None
    match = re.fullmatch(r"(\d{1,6}(?:\.\d+)?)\s*(s|sec|second|m|min|minute|h|hr|hour|d|day|w|week)s?", text)
    seconds = float(match[1]) * {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}[match[2][0]] if match else 0
    if seconds < 1 or text.endswith("ms"):
        raise UsageError(f"--every cannot be {written!r}: it must be a time of a second or more, such as 30m, 6h or 7d")
    return seconds


def check_options(options: CrawlOptions) -> None:
    from crawler.web.scope import url_matcher

    url_matcher(options.include + options.exclude)
    for network in options.allow_network:
        _parse_one(BY_NAME["allow_network"], network, Path())
    if len(msgspec.msgpack.encode(options)) > MAX_OPTIONS_BYTES:
        raise UsageError(f"a crawl's keywords, dictionaries and other options may take {MAX_OPTIONS_BYTES >> 20} MiB")


def check_name(name: str, what: str = "crawl") -> str:
    if not _NAME.fullmatch(name):
        raise UsageError(f"{name!r} cannot name a {what}: use up to 64 letters, digits, spaces, dots and dashes")
    return name
