"""What URLs have in common: a family is one shape of path with one set of parameter names."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_MAX_DEPTH = 4
_MAX_SLOTS = 4

_has_digit = re.compile(r"\d").search
_VARIABLE = re.compile(r"(?:%..)+|(?<![a-zA-Z])(?=[a-zA-Z]*\d+[a-zA-Z]+\d)[a-zA-Z\d]{8,}|\d+")
# As in /shop/colour-3/size-2, and in /a/b/a, which relative links make.
_has_parts_in_any_mix = re.compile(r"/[a-z]++[-_:=]\d++/[a-z]++[-_:=]\d|(/[^/\d]++)(?=/).{0,300}?\1/").search
_NAME = re.compile(r"(?:^|[&;])([^=&;]*)=")
_SLOT = re.compile(r"[?&;]([^=&;/?]++)=((?=[^&;/]*\d)[^&;/?]{6,}+|[\w-]{16,}+)|/((?=[^/]*\d)[a-zA-Z\d]{12,}+)(?=/)")
is_dated = re.compile(
    r"(?<![\da-f])(?:(?:19|20)\d\d(?:(?:[-/_.]|%2F)(?:0?[1-9]|1[0-2])|(?:0[1-9]|1[0-2])(?:[0-3]\d)?)"
    r"|\d\d?[-/_.]\d\d?[-/_.]\d{4})(?![\da-f])|[?&/](?:year|month|week|day|date)[=/]",
    re.IGNORECASE,
).search
"""Whether a URL, or a part of one, names a month or a day."""
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?:(?:0[1-9]|1[0-2])(?:[0-3]\d)?)?(?!\d)")
_has_id = re.compile(r"\d{3}").search


class Family(NamedTuple):
    """`shape` has a `*` wherever its members differ, so it is also a pattern for `--exclude` and the like."""

    shape: str
    names: frozenset[str]


def family_of(url: str) -> Family:
    path, _, query = url[url.index("/", 8) :].partition("?")
    names = frozenset(_NAME.findall(_VARIABLE.sub("*", query)) or [""]) if query else frozenset[str]()
    depth = path.count("/", 0, -1) or 1
    if not _has_digit(path):
        # Pages that are known by their names.
        is_unnamed = depth >= _MAX_DEPTH if query else path != "/"
    else:
        is_unnamed = depth > 2 and _has_parts_in_any_mix(path) is not None
        depth = 3  # One more part makes no other kind of page.
    path = "/*" * min(depth, _MAX_DEPTH) if is_unnamed else _VARIABLE.sub("*", path)
    return Family(path + "?*" if query else path, names)


def is_calendar_page(url: str) -> bool:
    """Whether a date, and no id beside it, says which page this is."""
    target = url[url.index("/", 8) :]
    return bool(is_dated(target)) and not _has_id(_YEAR.sub("", target))


def token_slots(url: str) -> Iterator[tuple[str, str]]:
    """For each place that holds what might be a session id: the place's name, and the URL without that value."""
    start = url.index("/", 8)
    for count, slot in enumerate(_SLOT.finditer(url, start)):
        part = 2 if slot[1] else 3
        if count < _MAX_SLOTS and not is_dated(slot[part]):
            name = f"{slot[1]}=*" if slot[1] else "/*" * url.count("/", start, slot.end()) + "/"
            yield name, f"{url[: slot.start(part)]}*{url[slot.end(part) :]}"
