"""A field: a rule, and the type that its matches are read as."""

import json
import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from crawler.inputs.scraping import split_field_rule
from crawler.parse.items.dates import read_date
from crawler.parse.items.gathering import MAX_ITEM_BYTES
from crawler.parse.items.numbers import read_machine_number, read_number
from crawler.parse.items.rules import Region, Rule
from crawler.parse.text.visible import visible_text
from crawler.parse.tree import Element, Node, RootNode
from crawler.web.urls import absolute

_UNSHOWN_TAGS = frozenset({"script", "style", "title"})
_URL_ATTRIBUTES = ("href", "data-src", "src", "content")


class Locale(NamedTuple):
    """What a page's values are relative to."""

    base: str
    encoding: str
    language: str


class Unreadable(ValueError):
    """A rule matched some text, which is not of its field's type."""


class Field:
    """One column of the user's own. `written` is its rule, after its type if it has one: `number:css:.price`."""

    def __init__(self, name: str, written: str, *, in_item: bool = False) -> None:
        self.name = name
        self.type, rule = split_field_rule(written)
        self._rule = Rule(f"field {name!r}", rule, in_item=in_item)

    def read(self, region: Region, locale: Locale) -> Any:
        if not (matches := self._rule.select(region)):
            return None
        if self.type is None and len(matches) == 1 and not isinstance(matches[0], str | Node):
            return _simplest(matches[0])
        if self._rule.is_json:
            matches = spread(matches)
            if self.type == "list" or (self.type is None and not all(isinstance(each, str) for each in matches)):
                return matches
        if self.type in (None, "text", "list"):
            texts = _bounded(filter(None, map(text_of, matches)))
            return (texts if self.type == "list" else "\n".join(texts)) or None
        for match in matches:
            if (value := _READERS[self.type](match, locale, self._rule.is_json)) is not None:
                return value
        if shown := next(filter(None, map(text_of, matches)), None):
            raise Unreadable(shown)
        return None


def _bounded(texts: Iterable[str]) -> list[str]:
    """Nested matches repeat a page's text. Once a value is too long to be kept, no more of it is gathered."""
    kept, room = [], MAX_ITEM_BYTES
    for text in texts:
        kept.append(text)
        if (room := room - len(text)) < 0:
            break
    return kept


def spread(matches: list[Any]) -> list[Any]:
    """The members of the matches that are lists, and the other matches."""
    return [each for match in matches for each in (match if isinstance(match, list) else [match]) if each is not None]


def text_of(match: Any) -> str:
    if isinstance(match, str):
        return match.strip()
    if not isinstance(match, Node):
        return "" if (value := _simplest(match)) is None else json.dumps(value, ensure_ascii=False)
    if isinstance(match, RootNode) and match.root is not None:
        match = match.root
    return visible_text(match) if isinstance(match, Element) and match.tag not in _UNSHOWN_TAGS else match.text.strip()


def _simplest(value: Any) -> Any:
    if not isinstance(value, float):
        return value
    return None if not math.isfinite(value) else int(value) if value.is_integer() and abs(value) < 2**53 else value


def _attribute(match: Any, *names: str) -> str | None:
    return next(filter(None, map(match.attr, names)), None) if isinstance(match, Element) else None


def _number(match: Any, locale: Locale, is_json: bool) -> Any:
    if isinstance(match, int | float) and not isinstance(match, bool):
        return _simplest(match)
    if isinstance(match, dict | list):
        return None
    if stated := _attribute(match, "content"):
        return read_machine_number(stated.strip(), locale.language)
    return (read_machine_number if is_json else read_number)(text_of(match), locale.language)


def _date(match: Any, locale: Locale, _is_json: bool) -> str | None:
    stated = _attribute(match, "datetime", "content")
    return (stated and read_date(stated, locale.language)) or read_date(text_of(match), locale.language)


def _url(match: Any, locale: Locale, _is_json: bool) -> str | None:
    if isinstance(match, Element):
        # The element's own link, or the first inside it.
        inside = (_attribute(each, *_URL_ATTRIBUTES) for each in match.iter_elements(None, True))
        match = next(filter(None, inside), None) or (text if "://" in (text := text_of(match)) else "")
    return absolute(locale.base, match, locale.encoding) if isinstance(match, str) and match.strip() else None


_READERS: dict[str | None, Callable[[Any, Locale, bool], Any]] = {"number": _number, "date": _date, "url": _url}
