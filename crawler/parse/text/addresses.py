"""Finding email addresses in plain text, by looking outward from each `@`."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import regex

from crawler.messages import MAX_ADDRESS_CHARS
from crawler.web.hosts import is_public_suffix

MAX_LOCAL_CHARS = 64  # RFC 5321, 4.5.3.1.
_LOOK_BACK_CHARS = 300

# Only Latin letters: in other scripts the neighbouring text often touches an address.
_LETTER = "A-Za-z0-9À-ÖØ-öø-ɏḀ-ỿ"
_LOCAL_BACKWARDS = re.compile(rf"[{_LETTER}._+&'’-]*")
_LOCAL_START = re.compile(rf"(?:.*\.\.)?[.+&'’-]*(?=[{_LETTER}_])")
_LABEL = rf"[{_LETTER}](?:[{_LETTER}-]{{0,61}}[{_LETTER}])?"
_DOMAIN = re.compile(rf"{_LABEL}(?:\.{_LABEL})+")
_GLUED_LABEL = re.compile(r"([a-z]+)(?:[A-Z-].*|[0-9-]+)")
_GENERIC_TOP_LEVELS = frozenset({"Com", "Org", "Net", "Edu", "Gov"})
_RESERVED_TOP_LEVELS = frozenset({"example", "test"})  # RFC 2606

_NO_ADDRESS_BEFORE = regex.compile(
    r"""(?r)(?:
        ://[!-~--["<>|,;()]]*              # inside a URL
      | ://[!-~--[/@:]]*:[!-~--[/@]]*      # inside a URL's password
      | (?<![a-z0-9])@                     # @name@host, a handle on the fediverse
      | [a-z0-9](?:\*+|•+|…) | %           # the end of a masked or escaped name
      | \b(?:ssh|sftp)(?:\ -\w+(?:\ [!-~]+)?){0,4}\  # a login
    )""",
    regex.V1 | regex.VERBOSE,
)
_NO_ADDRESS_AFTER = re.compile(r":\d{2,5}(?![\d-]| \d)|:[\w.-]*(?:/(?!/)|~|\.git\b)|_\w", re.ASCII)
_NO_DOMAIN = re.compile(r"v?\d+\.\d+[.-]|\d(?:\.\d+)?x\.(?:ai|mov|ps|zip)$")  # A version, or an image's scale.


class Span(NamedTuple):
    """Where an address stands in a text, and its `@`."""

    start: int
    at: int
    end: int


def find_addresses(text: str) -> Iterator[Span]:
    at = done = 0
    while (at := text.find("@", at + 1)) > 0:
        if (end := _domain_end(text, at)) is None or (start := _local_start(text, at)) is None:
            continue
        if start < done or end - start > MAX_ADDRESS_CHARS:
            continue
        if _NO_ADDRESS_BEFORE.match(text, max(start - _LOOK_BACK_CHARS, 0), start):
            continue
        if not _NO_ADDRESS_AFTER.match(text, end, end + MAX_ADDRESS_CHARS):
            done = end
            yield Span(start, at, end)


def address_at(text: str, span: Span) -> str:
    return text[span.start : span.end].lower().replace("’", "'")


def _local_start(text: str, at: int) -> int | None:
    backwards = _LOCAL_BACKWARDS.match(text[max(at - _LOOK_BACK_CHARS, 0) : at][::-1])
    run = backwards[0][::-1] if backwards else ""
    lead = _LOCAL_START.match(run)
    if lead is None or run[-1] in ".'’&":
        return None
    length = len(run) - lead.end()
    masked = ".." in run and length < 3  # jo...n@example.org
    return None if masked or length > MAX_LOCAL_CHARS else at - length


def _domain_end(text: str, at: int) -> int | None:
    found = _DOMAIN.match(text, at + 1, at + MAX_ADDRESS_CHARS + 1)
    length = _domain_length(found[0]) if found else 0
    return at + 1 + length if length else None


@lru_cache(maxsize=4096)
def _domain_length(written: str) -> int:
    """How much of a dotted name is a mail domain, or 0. The rest is text that touches it."""
    head, _, last = written.rpartition(".")
    if not head or _NO_DOMAIN.match(written):
        return 0
    if _is_top_level(last):
        # In "example.org.Next week", the last label starts a sentence. In "Example.Co.Uk" it does not.
        ending = f"{head.rpartition('.')[2]}.{last}"
        starts_sentence = last.istitle() and last not in _GENERIC_TOP_LEVELS and not is_public_suffix(ending)
        return (starts_sentence and _domain_length(head)) or len(written)
    if last.istitle() or last[0].isdigit():
        return _domain_length(head)
    glued = _GLUED_LABEL.fullmatch(last)  # "example.orgPhone", "example.org--or", "example.org0123"
    return len(head) + 1 + glued.end(1) if glued and _is_top_level(glued[1]) else 0


def _is_top_level(label: str) -> bool:
    label = label.lower()
    return label in _RESERVED_TOP_LEVELS or label.startswith("xn--") or is_public_suffix(label)
