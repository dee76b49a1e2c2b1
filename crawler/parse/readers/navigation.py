"""Where a page's scripts and drop-down menus plainly lead. No other string in a script is guessed at."""

import re

from crawler.parse.tree import Element

MAX_SCRIPT_CHARS = 10_000
"""A longer script is a library or data."""

_LITERAL = r"""\\?(?P<quote>["'`])(?P<target>(?:[^"'`\\\s<>{}]|\\/){1,2000}+)\\?(?P=quote)"""
_NO_MORE = r"(?!\s*+[+.\[])"
_SET_LOCATION = r"location(?<![\w$-]location)(?:(?:\.href)?\s*+=|\.(?:replace|assign)\s*+\()\s*+"
_OPEN = r"window\.open\s*+\(\s*+"
# Each starts with plain letters, which are found much faster than one of two.
_GOES_TO = re.compile(_SET_LOCATION + _LITERAL + _NO_MORE)
_OPENS = re.compile(_OPEN + _LITERAL + _NO_MORE)
_GOES_TO_CHOICE = re.compile(rf"(?:{_SET_LOCATION}|{_OPEN})(?:{_LITERAL}\s*+\+\s*+)?[^;+]{{0,80}}\bvalue\b(?!\s*\+)")
# `var location = "Paris"` and `shop.location = "Leeds"` go nowhere.
_is_not_ours = re.compile(r"(?:\b(?:var|let|const)\s+|(?<!window)(?<!document)(?<!top)(?<!self)(?<!parent)\.)\Z").search
_COMMENT = re.compile(r"(?<![^\s;{}])(?://[^\n]*|/\*.*?(?:\*/|\Z))", re.DOTALL)
_waits_for_reader = re.compile(r"click|submit|change|key(?:up|down|press)", re.IGNORECASE).search
_FUNCTION_NAME = re.compile(r"\bfunction\s+([\w$]+)")
_CALL = re.compile(r"""(?<![\w$])[\w$]++""")
_may_be_url = re.compile(r"[/?]|\.[a-zA-Z]").search
_is_plainly_url = re.compile(r"https?://|\.{0,2}/\w|[\w/-]++\.(?:s?html?|php|aspx?|jsp)\b").match

is_program = re.compile(r"\s*|\s*module\s*|.{0,20}?(?:java|ecma)script.*", re.IGNORECASE).fullmatch
"""Of a script's type."""


def may_navigate(script: str) -> bool:
    """A cheap test that most scripts fail."""
    return len(script) <= MAX_SCRIPT_CHARS and ("location" in script or "window.open" in script)


def script_targets(script: str) -> list[str]:
    """Literal URLs that a script or a handler sets as the location, or opens."""
    if not (may_navigate(script) and (_GOES_TO.search(script) or _OPENS.search(script))):
        return []
    script = _COMMENT.sub("", script)
    return _locations(script) + [found["target"].replace("\\/", "/") for found in _OPENS.finditer(script)]


def departure(script: str, on_load: str) -> str | None:
    """Where a script leaves for without being asked. Of several places, the last is the one for everybody else."""
    script = _COMMENT.sub("", f"{script}\n{on_load}")
    if _waits_for_reader(script) or not (targets := _locations(script)):
        return None
    names = _CALL.findall(_FUNCTION_NAME.sub("", script))
    return targets[-1] if set(names).issuperset(_FUNCTION_NAME.findall(script)) else None


def menu_targets(select: Element) -> list[str]:
    """The choices of a drop-down menu that leads somewhere, as opposed to a field of a form."""
    handler = (select.attr("onchange") or "")[:MAX_SCRIPT_CHARS]
    if select.attr("name") and not handler:
        return []
    values = [value for option in select.iter_elements("option") if (value := (option.attr("value") or "").strip())]
    if (goes := _GOES_TO_CHOICE.search(handler)) and (start := goes["target"]):
        return [start + value for value in values[:MAX_SCRIPT_CHARS]]
    return list(filter(_may_be_url if goes else _is_plainly_url, values))


def _locations(script: str) -> list[str]:
    found = (
        each for each in _GOES_TO.finditer(script) if not _is_not_ours(script, max(each.start() - 16, 0), each.start())
    )
    return [each["target"].replace("\\/", "/") for each in found]
