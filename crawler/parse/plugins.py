"""The user's own extractors, each of which fills a column of `pages`."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from crawler.errors import UsageError
from crawler.parse import handover
from crawler.parse.document import Document

ENTRY_POINT_GROUP = "rabbit_crawler.parsers"

BUILT_IN_COLUMNS = frozenset(
    {"url", "status", "title", "text", "fetched_at", "duplicate_of"}
    | {"depth", "content_type", "note", "top_words", "main_text", "markdown"}
)


class ParserBase(ABC):
    """Finds one thing in each page. A plug-in is made once in each parser process, with no arguments."""

    name: str
    """The column of `pages` that holds a plug-in's value."""

    @abstractmethod
    def parse(self, document: Document) -> Any:
        """Return a value that JSON can hold, or None. Leave the document as it is: other parsers read it too."""


def load_plugins(names: Sequence[str]) -> list[ParserBase]:
    """Make the plug-ins named as `module:Class`, then those that installed packages declare, each once."""
    from importlib.metadata import entry_points

    declared = sorted(f"{point.module}:{point.attr}" for point in entry_points(group=ENTRY_POINT_GROUP))
    classes = {_find_class(name): name for name in [*names, *declared]}
    plugins = [_make(plugin_class, name) for plugin_class, name in classes.items()]
    check_column_names(plugin.name for plugin in plugins)
    return plugins


def check_column_names(names: Iterable[str], *, of_pages: bool = True) -> None:
    """Refuse names that cannot be new columns of `pages`. Spreadsheets and SQL ignore case, so this does too."""
    seen = set()
    for name in names:
        key = name.strip().casefold()
        if not key or not name.isprintable():
            raise UsageError(f"{name!r} cannot be the name of a column")
        if of_pages and key in BUILT_IN_COLUMNS:
            raise UsageError(f"the pages table already has a column {name!r}: give the field or plug-in another name")
        if key in seen:
            raise UsageError(f"two fields or plug-ins are named {name!r}")
        seen.add(key)


def describe(error: BaseException) -> str:
    """One short line, safe to store whatever a plug-in put in its exception."""
    line = " ".join(f"{type(error).__name__}: {error}".split()).removesuffix(":")
    return "".join(filter(str.isprintable, line[:200]))


def _find_class(name: str) -> type[ParserBase]:
    is_handed_over = name.endswith(handover.ENDING)
    if ":" not in name and not is_handed_over:
        raise UsageError(f"plug-in {name!r} must be written as module:Class")
    try:
        found = handover.take_over(Path(name)) if is_handed_over else resolve_name(name)
    except (Exception, SystemExit) as error:
        raise UsageError(f"plug-in {name!r} could not be imported: {describe(error)}") from error
    if not (isinstance(found, type) and issubclass(found, ParserBase)):
        raise UsageError(f"plug-in {name!r} is not a subclass of crawler.parse.plugins.ParserBase")
    return found


def _make(plugin_class: type[ParserBase], name: str) -> ParserBase:
    try:
        plugin = plugin_class()
    except (Exception, SystemExit) as error:
        raise UsageError(f"plug-in {name!r} could not be made: {describe(error)}") from error
    if not isinstance(getattr(plugin, "name", None), str):
        raise UsageError(f"plug-in {name!r} needs a `name` for its column")
    return plugin
