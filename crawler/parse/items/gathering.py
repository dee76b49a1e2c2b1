"""Gathering what one page gives, within what a result can carry."""

import json
from collections.abc import Mapping
from typing import Any

import msgspec

from crawler.messages import Content
from crawler.parse.plugins import describe
from crawler.request import RequestDetails

MAX_ITEM_BYTES = 2**20
MAX_SCRAPED_BYTES = 64 * 2**20
"""All the items and requests of one page. It also ends a callback that yields for ever."""
MAX_PROBLEMS = 20
"""Kinds of problem on one page."""

_OVERHEAD_BYTES = 100
_encode = msgspec.json.Encoder(decimal_format="number").encode


class TooMuch(Exception):
    """A page has given all that it may."""


class Gatherer:
    """Adds items, requests and problems to a page's content."""

    def __init__(self, content: Content) -> None:
        self._content = content
        self._room = MAX_SCRAPED_BYTES

    def item(self, fields: Mapping[str, Any]) -> None:
        fields = fields if isinstance(fields, dict) else dict(fields)
        try:
            encoded = _encode(fields)
        except UnicodeError:
            # A site that cuts a text in the middle of an emoji leaves half of it in its JSON.
            encoded = _encode(json.loads(json.dumps(fields, ensure_ascii=False, default=str).encode(errors="replace")))
        if len(encoded) > MAX_ITEM_BYTES:
            raise ValueError(f"an item is over {MAX_ITEM_BYTES // 2**20} MiB")
        self._spend(len(encoded))
        items = self._content.findings.setdefault("items", [])
        items.append((len(items), encoded.decode()))

    def request(self, url: str, details: RequestDetails) -> None:
        self._spend(len(url) + len(details.body) + details.size)
        self._content.requests.append((url, details))

    def problem(self, what: str, example: str = "") -> None:
        """`what` is the same on every page that has the problem, so that they can be counted."""
        what, example, content = _one_line(what), _one_line(example), self._content
        problems = content.findings.setdefault("problems", [])
        if len(problems) < MAX_PROBLEMS and all(what != each[0] for each in problems):
            problems.append((what, example))
            content.note = "; ".join(filter(None, [content.note, f"{what}: {example}" if example else what]))

    def error(self, place: str, error: BaseException) -> None:
        kind, _, message = describe(error).partition(": ")
        self.problem(place + kind, message)

    def _spend(self, size: int) -> None:
        self._room -= size + _OVERHEAD_BYTES
        if self._room < 0:
            raise TooMuch(
                f"a page gave over {MAX_SCRAPED_BYTES // 2**20} MiB of items and requests: the rest is left out"
            )


def _one_line(text: str) -> str:
    return "".join(filter(str.isprintable, " ".join(text[:300].split())))
