"""Folders and URL patterns, from which a crawl's scope is made."""

import fnmatch
import re
from collections.abc import Callable, Container, Sequence
from urllib.parse import quote

from crawler.errors import UsageError
from crawler.web.urls import origin_of, path_of

_REGEX_PREFIX = "re:"
_FILE_NAME = re.compile(r".*\.\d*[a-zA-Z][^.]+")
"""Not a version, such as 3.11 or 2.x."""
_HOME_NAME = re.compile(r"(?i)(index|default|home|homepage|main|start|welcome)(\.\w+)?|[a-z]{2}([-_][a-z]{2,4})?")
_is_front_door = re.compile(rf"(?i)(/({_HOME_NAME.pattern[4:]}))+/?").fullmatch
"""A path such as `/en/` or `/zh-cn/index.html`, where a whole site starts."""


def folder_of(url: str) -> str:
    """The path below which a URL's own pages lie. A last segment with no file ending is taken as a folder."""
    parent, _, name = path_of(url).rpartition("/")
    return f"{parent}/{name}/" if name and not _FILE_NAME.fullmatch(name) else f"{parent}/"


def folder_moved_to(url: str, seed: str) -> str:
    """The part of another site that a seed has moved to: all of a new home, but only one profile of many."""
    if path_of(seed) == "/" and _is_front_door(path_of(url)):
        return "/"
    parent, _, name = path_of(url).rpartition("/")
    if _HOME_NAME.fullmatch(name) or path_of(url) == path_of(seed):
        return f"{parent}/"
    if "." in name and ("?" in url or not name.endswith((".html", ".htm", ".php", ".asp", ".aspx", ".jsp"))):
        # `/profile.php?id=7` and `/jane.doe` have neighbours that belong to others.
        return _target_of(url) if "?" in url else f"{parent}/{name}/"
    return folder_of(url)


def in_folders(url: str, folders: Container[str]) -> bool:
    if "/" in folders or _target_of(url) in folders:
        return True
    path = path_of(url) + "/"
    return any(path[: at + 1] in folders for at, char in enumerate(path) if char == "/")


def _target_of(url: str) -> str:
    return url[len(origin_of(url)) :]


def url_matcher(patterns: Sequence[str]) -> Callable[[str], bool]:
    """A pattern is text found anywhere in the URL, with `*` for any run and a last `$` for the end; or `re:REGEX`."""
    tests = [_compile(pattern) for pattern in patterns]
    return lambda url: any(test(url) for test in tests)


def _compile(pattern: str) -> Callable[[str], object]:
    if pattern.startswith(_REGEX_PREFIX):
        try:
            return re.compile(pattern.removeprefix(_REGEX_PREFIX)).search
        except (re.error, RecursionError, OverflowError) as error:
            raise UsageError(f"{pattern!r} is not a valid regular expression: {error}") from None
    if not pattern.strip("$"):
        raise UsageError("a URL pattern cannot be empty")
    if re.search(r"\\|^\^|\(.*\|.*\)|/\.[*+]|^\.[*+]", pattern):
        raise UsageError(f"{pattern!r} looks like a regular expression: write it as {_REGEX_PREFIX + pattern!r}")
    text = re.sub(r"[^!-~]+", lambda match: quote(match[0]), pattern)
    glob = re.sub(r"[?\[]", r"[\g<0>]", text[:-1] if text.endswith("$") else text + "*")
    # fnmatch builds a regular expression that cannot backtrack without bound.
    return re.compile(fnmatch.translate("*" + glob)).match
