"""Options as people write them, in flags, the settings file, Python or the API, to changes of `CrawlOptions`."""

import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import msgspec

from crawler.errors import UsageError, about
from crawler.options import BY_NAME, CrawlOptions, Option
from crawler.settings import Rate

MAX_OPTIONS_BYTES = 8 * 2**20

_NAME = re.compile(r"\w[\w .-]{0,63}(?<! )")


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
            with about(option.name):
                value = _parse_one(option, each, folder or Path())
            if isinstance(value, dict):
                changes[option.field] = changes.get(option.field, {}) | value
            elif option.repeats:
                changes.setdefault(option.field, []).extend(value if isinstance(value, list) else [value])
            else:
                changes[option.field] = value
    if changes.get("spider") or changes.get("spider_file"):
        from crawler.inputs.scraping import with_spider_named

        changes = with_spider_named(changes)
    check_options(CrawlOptions().changed({key: value for key, value in changes.items() if key != "proxies"}))
    return changes


def parser_of(option: Option) -> Callable[[Any], Any]:
    module, _, function = option.kind.parser.rpartition(":")
    parser: Callable[[Any], Any] = getattr(import_module(module or "crawler.inputs.values"), function)
    return parser


def _parse_one(option: Option, written: Any, folder: Path) -> Any:
    try:
        value = parser_of(option)(folder / Path(written).expanduser() if option.reads_file else written)
        if option.kind.choices and value not in dict(option.kind.choices):
            raise ValueError(f"it must be one of {', '.join(dict(option.kind.choices))}")
        if not option.repeats:
            msgspec.convert({option.field: value}, CrawlOptions)
    except (ValueError, TypeError, msgspec.ValidationError) as error:
        cause = _in_plain_words(error) if isinstance(error, msgspec.ValidationError) else error
        shown = "that" if option.secret else repr(written if isinstance(written, int | float) else str(written)[:200])
        raise UsageError(f"{option.flag} cannot be {shown}: {cause}") from None
    return value


def _in_plain_words(error: msgspec.ValidationError) -> str:
    if bound := re.search(r"([<>]=?) (\S+)", str(error)):
        words = {">=": "at least", "<=": "at most", ">": "more than"}[bound[1]]
        return f"it must be {words} {float(bound[2]):g}"
    return "it must be a whole number"


def parse_rate(written: Any) -> Rate:
    with about("rate"):
        rate: Rate = _parse_one(BY_NAME["rate"], written, Path())
    return rate


def parse_period(written: str) -> float | None:
    """Seconds, from such as `90s`, `30m`, `6h`, `7d` or `2 weeks`. None for `off`."""
    from crawler.inputs.values import duration, word

    if word(written) in ("off", "never"):
        return None
    with suppress(ValueError):
        if word(written)[-1:].isalpha() and (seconds := duration(written) or 0) >= 1:
            return seconds
    raise UsageError(f"--every cannot be {written!r}: it must be a time of a second or more, such as 30m, 6h or 7d")


def check_options(options: CrawlOptions) -> None:
    from crawler.web.scope import url_matcher

    for name in ("include", "exclude"):
        with about(name):
            url_matcher(getattr(options, name))
    for network in options.allow_network:
        _parse_one(BY_NAME["allow_network"], network, Path())
    if len(msgspec.msgpack.encode(options)) > MAX_OPTIONS_BYTES:
        raise UsageError(f"a crawl's keywords, dictionaries and other options may take {MAX_OPTIONS_BYTES >> 20} MiB")


def check_name(name: str, what: str = "crawl") -> str:
    if not _NAME.fullmatch(name):
        raise UsageError(f"{name!r} cannot name a {what}: use up to 64 letters, digits, spaces, dots and dashes")
    return name
