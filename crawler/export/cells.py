"""What the writers share: the shape of a table, and its values as text."""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime
from typing import Any

import msgspec

Columns = dict[str, type]
"""Names, each with `str`, `int`, `float`, `bool`, `list` (of str), `object` (any JSON), or
`datetime.date`, whose values are ISO 8601 text, with or without a time. Any value may be None."""

Rows = Iterable[Sequence[Any]]

# Some spreadsheets trim a cell first, and East Asian ones read the full-width signs as their own.
CELL_UNITS = 32_767
"""The most that a cell of Excel holds, in UTF-16 code units."""
FORMULA_START = re.compile(r"[\t\r\n]|[\s\x00\ufeff]*[=+\-@＝＋－＠]")


def as_text(value: Any, kind: type) -> str:
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    return "; ".join(value) if kind is list else as_json(value)


def as_json(value: Any) -> str:
    return msgspec.json.encode(value).decode()


def iso_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def as_date(text: Any) -> date | None:
    """A date, or a time without a zone: in UTC if the text names one. None for what is neither."""
    try:
        if len(text) <= len("2000-01-01"):
            return date.fromisoformat(text)
        moment = datetime.fromisoformat(text)
        return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
    except (TypeError, ValueError, OverflowError):
        return None
