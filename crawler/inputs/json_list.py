"""Seed files in JSON or JSON Lines, as rows of cells."""

import json
import re
from collections.abc import Iterator
from typing import IO, Any

from crawler.errors import UsageError
from crawler.inputs.table import Row, is_url

MAX_JSON_CHARS = 64 * 2**20
"""It is read whole."""

_OPENS_AS_JSON = re.compile(r'\s*(?:\[\s*(?:["{\[\]]|null)|\{\s*["}])')
_SPACE = re.compile(r"\s*")


def is_json(text: IO[str]) -> bool:
    start = text.tell()
    opening = text.read(1000)
    text.seek(start)
    return _OPENS_AS_JSON.match(opening) is not None


def json_rows(text: IO[str], name: str) -> Iterator[Row]:
    """From a list of URLs, records or rows; an object that holds such a list; or one from names to URLs or records."""
    if len(source := text.read(MAX_JSON_CHARS + 1)) > MAX_JSON_CHARS:
        raise UsageError(f"{name} is larger than {MAX_JSON_CHARS // 2**20} MiB, the limit for JSON; save it as CSV")
    try:
        values = list(_values(source))
        items = values if len(values) > 1 else _items(values[0])
        records = [_cells(item) for item in items] if any(isinstance(item, dict) for item in items) else None
    except json.JSONDecodeError as error:
        raise UsageError(f"{name}, line {error.lineno}: not valid JSON: {error.msg}") from None
    except (RecursionError, ValueError):
        raise UsageError(f"{name} is nested too deeply, or holds too long a number, to be a list of seeds") from None
    if records is None:
        return enumerate(([*map(_text, item)] if isinstance(item, list) else [_text(item)] for item in items), 1)
    header = list(dict.fromkeys(key for record in records for key in record))
    return enumerate([header, *([record.get(key, "") for key in header] for record in records)])


def _values(source: str) -> Iterator[Any]:
    at, decoder = 0, json.JSONDecoder(strict=False)
    while (space := _SPACE.match(source, at)) and space.end() < len(source):
        value, at = decoder.raw_decode(source, space.end())
        yield value


def _items(value: Any) -> list[Any]:
    if isinstance(value, list):
        return value
    lists = [inner for inner in value.values() if isinstance(inner, list) and inner]
    if lists and not any(isinstance(inner, str) and is_url(inner) for inner in value.values()):
        return [item for inner in lists for item in inner]
    if len(value) == 1 and isinstance(inner := next(iter(value.values())), dict):
        return _items(inner)
    if all(isinstance(inner, dict) for inner in value.values()):
        return [{"key": key} | inner for key, inner in value.items()]
    if len(value) > 1 and 2 * sum(is_url(_text(inner)) for inner in value.values()) > len(value):
        return [{"name": key, "url": inner} for key, inner in value.items()]
    return [value]


def _cells(item: Any, prefix: str = "") -> dict[str, str]:
    """A nested record's fields get headings such as `contact website`."""
    if not isinstance(item, dict):
        return {prefix.rstrip() or "url": _text(item)}
    return {
        key: cell for field, inner in item.items() for key, cell in _cells(inner, f"{prefix}{_text(field)} ").items()
    }


def _text(value: Any) -> str:
    if isinstance(value, list):
        return "; ".join(map(_text, value))
    text = "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text.encode(errors="replace").decode()  # An escape can name half a surrogate pair.
