"""The JSON in a response or an element: the whole body, JSON-LD, data scripts, and values that scripts assign."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from crawler.parse.tree import Element

# Sites put raw line ends in strings, and Python's own NaN must not reach a table.
_decoder = json.JSONDecoder(strict=False, parse_constant=lambda _: None)
_OPENING = re.compile(
    r"\s*+(?:\)\]\}',?|(?:/\*\*/\s*+)?[\w$.]{1,200}\s*+\(|<!--|(?://|/\*)?\s*+<!\[CDATA\[(?:\s*+\*/)?)?\s*+"
)
_ASSIGNED = re.compile(r"""[=(:]\s*+(?=\{\s*+"|\[\s*+\{\s*+")|JSON\.parse\(\s*+(?=["'])""")
_SINGLE_QUOTED = re.compile(r"'((?:[^'\\]|\\.)*+)'", re.DOTALL)
_JS_ESCAPE = re.compile(r"\\x([0-9a-fA-F]{2})|\\.|\"", re.DOTALL)
_MAX_FAILURES = 200
"""A failed try may have read to the end of its script."""


def json_in_text(text: str) -> list[Any]:
    """The values of a JSON text: one, or one a line. A JSONP call around it is passed over."""
    text, values = text.removeprefix("\ufeff"), []
    opening = _OPENING.match(text)
    at = opening.end() if opening else 0
    with suppress(ValueError, RecursionError):
        while text[at : at + 1] in ("{", "["):
            value, at = _decoder.raw_decode(text, at)
            values.append(value)
            while text[at : at + 1].isspace():
                at += 1
    return values


def json_in_element(element: Element) -> list[Any]:
    values: list[Any] = []
    for script in element.iter_elements("script", True):
        is_data = "json" in (script.attr("type") or "").lower()
        values += json_in_text(script.text) if is_data else _assigned(script.text)
    return values


def linked_nodes(values: list[Any]) -> list[Any]:
    """JSON-LD's things in one list, whether each has a block of its own, or they share a list or a `@graph`."""
    nodes = []
    for value in values:
        for member in value if isinstance(value, list) else [value]:
            if isinstance(member, dict) and isinstance(graph := member.get("@graph"), list):
                nodes += graph
            elif isinstance(member, dict) and "@type" in member:
                nodes.append(member)
    return nodes


def _assigned(script: str) -> Iterator[Any]:
    at = failures = 0
    while failures < _MAX_FAILURES and (found := _ASSIGNED.search(script, at)):
        at = found.end()
        try:
            if quoted := _SINGLE_QUOTED.match(script, at):
                value, at = _decoder.decode(f'"{_JS_ESCAPE.sub(_as_json_escape, quoted[1])}"'), quoted.end()
            else:
                value, at = _decoder.raw_decode(script, at)
        except (ValueError, RecursionError):
            failures += 1
            continue
        yield from json_in_text(value) if isinstance(value, str) else [value]


def _as_json_escape(found: re.Match[str]) -> str:
    return f"\\u00{found[1]}" if found[1] else {"\\'": "'", '"': '\\"'}.get(found[0], found[0])
