"""Blanking forgotten values out of text, markup and data, however they are escaped."""

import hashlib
import html
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

from msgspec import Struct, structs

from crawler.web.personal import ENDING_CHARS, KINDS, Span
from crawler.web.widths import narrow

MARK = "[forgotten]"

# It starts with a plain set of characters, which `re` skips to several times as fast as it tries a pattern.
_ESCAPES = (
    r"[&%\\\xad\u200b-\u200d\u2060\ufeff](?i:(?<=&)#?\w{1,8};"
    r"|(?<=%)(?:[c-f][0-9a-f](?:%[89ab][0-9a-f]){1,3}|(?:25)?[0-7][0-9a-f])"
    r"|(?<=\\)(?:u[0-9a-f]{4}|x[0-9a-f]{2}|[nrt])|(?<![&%\\]))"
)
_INLINE = "a|b|i|u|s|em|strong|span|font|small|big|wbr|bdo|bdi|code|tt|mark|ins|abbr|sub|sup"
_TAGS = rf"</?(?:{_INLINE})\b[^<>]*>|<!--[^<>]*>"
_ESCAPE = re.compile(_ESCAPES)
_ESCAPE_OR_TAG = re.compile(f"{_ESCAPES}|{_TAGS}", re.IGNORECASE)
_TAG = re.compile(_TAGS, re.IGNORECASE)
_SHORTEST_PART = 3

Fingerprint = tuple[bytes, str, str]
"""The digest of a normal form, its kind and its ending."""


def fingerprints(value: str) -> set[Fingerprint]:
    forms = ((name, form) for name, kind in KINDS.items() for form in kind.forms(value))
    return {(_digest(form), name, form[-ENDING_CHARS:]) for name, form in forms}


def _digest(form: str) -> bytes:
    return hashlib.sha256(form.encode("utf-8", "replace")).digest()


class Redactor:
    """Knows values by their fingerprints. What it has met since `start_page` is in `digests` and `pieces`."""

    def __init__(self, known: Iterable[Fingerprint]) -> None:
        self._known: set[bytes] = set()
        self._endings: dict[str, set[str]] = {}
        for digest, kind, ending in known:
            self._known.add(digest)
            self._endings.setdefault(kind, set()).add(ending)
        self.start_page()

    def start_page(self) -> None:
        self.digests: set[bytes] = set()
        self.pieces: list[str] = []
        """Each as it was written."""

    def holds(self, text: str) -> bool:
        """A value, or the mark of one."""
        return MARK in text or any(self._spans(text, _ESCAPE))

    def text(self, text: str, *, across_tags: bool = False) -> str:
        spans = [*self._spans(text, _ESCAPE), *(self._spans(text, _ESCAPE_OR_TAG) if across_tags else ())]
        parts, done = [], 0
        for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
            if start >= done:
                self.pieces.append(text[start:end])
                # The tags stay, so that the page keeps its shape. They may hold the value themselves.
                parts += [text[done:start], MARK, *map(self.text, _TAG.findall(text, start, end))]
            done = max(done, end)
        return "".join(parts) + text[done:]

    def excerpt(self, text: str) -> str:
        """For a part of the page's text, which may start or end in the middle of a value."""
        text = self.text(text)
        for piece in set(self.pieces):
            for size in range(len(piece) - 1, _SHORTEST_PART - 1, -1):
                if text.startswith(piece[-size:]) and not _is_in_word(text[size : size + 1]):
                    text = MARK + text[size:]
                if text.endswith(piece[:size]) and not _is_in_word(text[-size - 1 : -size]):
                    text = text[:-size] + MARK
        return text

    def data(self, value: Any) -> Any:
        """The same value with every text in it blanked."""
        if isinstance(value, str):
            return value if (blanked := self.text(value)) == value else blanked
        if isinstance(value, bytes):
            return self.text(value.decode("utf-8", "surrogateescape")).encode("utf-8", "surrogateescape")
        if isinstance(value, list | tuple):
            return (list if isinstance(value, list) else tuple)(map(self.data, value))
        if isinstance(value, dict):
            return {self.data(key): self.data(each) for key, each in value.items()}
        if isinstance(value, Struct):
            return structs.replace(value, **{name: self.data(each) for name, each in structs.asdict(value).items()})
        return value

    def _spans(self, text: str, escape: re.Pattern[str]) -> Iterator[Span]:
        if not self._known:
            return
        if spans := list(self._find(plain := escape.sub(_unescaped, text))):
            yield from _in_source(spans, text, escape)
        if plain != text and escape is _ESCAPE:
            yield from self._find(text)  # What looks like an escape may be none.

    def _find(self, text: str) -> Iterator[Span]:
        text = text if text.isascii() else narrow(text)
        for kind, endings in self._endings.items():
            yield from KINDS[kind].find(text, self._is_forgotten, endings)

    def _is_forgotten(self, form: str) -> bool:
        if found := (digest := _digest(form)) in self._known:
            self.digests.add(digest)
        return found


def _is_in_word(char: str) -> bool:
    return char.isascii() and char.isalnum()


def _unescaped(found: re.Match[str]) -> str:
    return "" if found[0][0] == "<" else _meaning(found[0])


@lru_cache(4096)
def _meaning(written: str) -> str:
    if written[0] == "&":
        return html.unescape(written).strip("\xad\u200b\u200c\u200d\u2060")
    if written[0] == "%":
        return unquote(unquote(written))
    if written[0] == "\\":
        return chr(int(written[2:], 16)) if written[2:] else " "
    return ""


def _in_source(spans: list[Span], text: str, escape: re.Pattern[str]) -> Iterator[Span]:
    """From places in the unescaped text to places in the text."""
    starts, escapes, saved = [-1], [(0, 0, 0)], 0
    for found in escape.finditer(text):
        size = len(_unescaped(found))
        starts.append(found.start() - saved)
        escapes.append((starts[-1] + size, *found.span()))
        saved += len(found[0]) - size

    def char_at(place: int) -> Span:
        plain_end, start, end = escapes[bisect_right(starts, place) - 1]
        return (start, end) if place < plain_end else (end + place - plain_end, end + place - plain_end + 1)

    return ((char_at(start)[0], char_at(end - 1)[1]) for start, end in spans)
