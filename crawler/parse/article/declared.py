"""What a page says of itself for machines: meta tags and JSON-LD."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from crawler.parse.tree import Element

_ARTICLE_TYPES = ("article", "posting", "report", "review", "recipe")
_MAX_NESTING = 6


class Declared:
    """A page's meta tags by lower-case name, and its JSON-LD objects with those that describe an article first."""

    def __init__(self, root: Element, json_ld: Sequence[str]) -> None:
        self._meta: dict[str, list[str]] = {}
        for meta in root.iter_elements("meta"):
            if content := (meta.attr("content") or "").strip():
                for attribute in ("name", "property", "itemprop", "http-equiv"):
                    if name := meta.attr(attribute):
                        self._meta.setdefault(name.strip().lower(), []).append(content)
        self.objects = [found for block in json_ld for found in _objects_in(_load(block), _MAX_NESTING)]
        self.articles = [each for each in self.objects if any(kind in type_of(each) for kind in _ARTICLE_TYPES)]
        self.language = root.attr("lang") or root.attr("xml:lang") or ""
        link = root.select_one('link[rel~="canonical" i][href]')
        self.canonical = (link.attr("href") or "").strip() if link else ""

    def meta(self, *names: str) -> list[str]:
        """All the values of these tags, in the order of the names."""
        return [value for name in names for value in self._meta.get(name, ())]

    def meta_like(self, pattern: str) -> list[str]:
        """The values of the tags whose names hold a match."""
        return self.meta(*(name for name in self._meta if re.search(pattern, name)))

    def linked(self, key: str) -> list[Any]:
        """The values of a JSON-LD property of the article, and then those of the page."""
        pages = [each for each in self.objects if "page" in type_of(each)]
        return [each[key] for each in [*self.articles, *pages] if each.get(key)]


def type_of(thing: dict[str, Any]) -> str:
    return str(thing.get("@type", "")).lower()


def _load(block: str) -> Any:
    try:
        # Some sites wrap the JSON in a comment or a CDATA section, or end it with a semicolon.
        start = block.find("[" if block.lstrip().startswith("[") else "{")
        return json.JSONDecoder(strict=False).raw_decode(block, max(start, 0))[0]
    except (ValueError, RecursionError):
        return None


def _objects_in(value: Any, room: int) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
        value = [value.get("@graph"), value.get("mainEntity")]
    if isinstance(value, list) and room:
        for each in value:
            yield from _objects_in(each, room - 1)
