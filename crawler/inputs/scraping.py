"""The options for rules and spiders, as people write them."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

FIELD_TYPES = ("text", "number", "url", "date", "list")

_TYPES_MEANT = {"int": "number", "integer": "number", "float": "number", "str": "text", "string": "text"}
_SPIDER_NAME = re.compile(r"[\w-]{1,100}(?:\.[\w-]{1,100}){0,10}(?::[\w.-]{1,100})?")


def typed_field(name: str, rule: str) -> tuple[str, str]:
    """`price:number` and `css:b` are stored as `price` and `number:css:b`, so a name given again replaces both."""
    import difflib

    bare, colon, kind = (part.strip() for part in name.rpartition(":"))
    if not colon:
        return name, rule
    if kind.lower() in FIELD_TYPES:
        return bare, f"{kind.lower()}:{rule}"
    if meant := _TYPES_MEANT.get(kind) or "".join(difflib.get_close_matches(kind, FIELD_TYPES, 1, 0.75)):
        raise ValueError(f"{kind!r} is no type: did you mean {meant!r}?")
    return name, rule  # Such as og:title.


def split_field_rule(stored: str) -> tuple[str | None, str]:
    kind, _, rule = stored.partition(":")
    return (kind, rule) if kind in FIELD_TYPES else (None, stored)


def spider_file(written: Path) -> str:
    """The whole path, and `:Class` if that was given."""
    path, chosen = split_spider_file(os.path.abspath(written))
    if not path.is_file():
        raise ValueError("there is no such file")
    return f"{path}:{chosen}" if chosen else str(path)


def split_spider_file(written: str) -> tuple[Path, str]:
    path, colon, chosen = written.rpartition(".py:")
    return (Path(f"{path}.py"), chosen) if colon else (Path(written), "")


def module_name(path: Path) -> str:
    """With the packages that it lies in, as in a Scrapy project."""
    names, folder = [re.sub(r"[^\w-]", "_", path.stem)], path.parent
    while (folder / "__init__.py").is_file() and folder.name.isidentifier():
        names.insert(0, folder.name)
        folder = folder.parent
    return ".".join(names)


def with_spider_named(changes: dict[str, Any]) -> dict[str, Any]:
    """A spider's file gives its name, by which the service knows it. A name alone is of one that is deployed."""
    if not changes.get("spider_file"):
        return changes | {"spider_file": ""}
    path, chosen = split_spider_file(changes["spider_file"])
    return changes | {"spider": module_name(path) + (f":{chosen}" if chosen else "")}


def spider_name(written: Any) -> str:
    name = re.sub(r"\.py(?=:|$)", "", str(written).strip())
    if not _SPIDER_NAME.fullmatch(name):
        raise ValueError("it must name a module beside the settings file, as shop or shop:Class")
    return name


def spider_args(written: Any) -> dict[str, str]:
    if isinstance(written, Mapping):
        return {str(name): str(value) for name, value in written.items()}
    name, equals, value = str(written).partition("=")
    if not equals or not name.strip():
        raise ValueError("it must be NAME=VALUE")
    return {name.strip(): value}
