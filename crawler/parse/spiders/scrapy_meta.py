"""A Scrapy request's `meta` and `cb_kwargs` as JSON. A half-filled item in them must come back as one."""

import sys
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from itemadapter import ItemAdapter
from itemloaders import ItemLoader

_TAG = "$type"
_AS_TEXT: dict[str, Any] = {"datetime": datetime.fromisoformat, "date": date.fromisoformat, "Decimal": Decimal}
_AS_LIST: dict[str, Any] = {"tuple": tuple, "set": set, "frozenset": frozenset, "bytes": bytes, "dict": dict}


def to_json(value: Any) -> Any:
    kind = type(value)
    if value is None or kind in (str, int, float, bool):
        return value
    if isinstance(value, list):
        return list(map(to_json, value))
    if isinstance(value, dict):
        if _TAG not in value and all(isinstance(key, str) for key in value):
            return {key: to_json(each) for key, each in value.items()}
        return {_TAG: "dict", "value": [to_json([*pair]) for pair in value.items()]}
    if kind in (datetime, date, Decimal):
        return {_TAG: kind.__name__, "value": str(value)}
    if kind in (tuple, set, frozenset, bytes):
        members = list(map(to_json, value))
        return {_TAG: kind.__name__, "value": sorted(members, key=repr) if kind in (set, frozenset) else members}
    if isinstance(value, ItemLoader):
        collected = {name: value.get_collected_values(name) for name in ItemAdapter(value.load_item())}
        return {_TAG: _name_of(kind), "item": _name_of(type(value.item)), "value": to_json(collected)}
    if ItemAdapter.is_item(value):
        return {_TAG: _name_of(kind), "value": to_json(dict(ItemAdapter(value)))}
    if isinstance(value, str):
        return str(value)
    raise TypeError(f"meta and cb_kwargs may hold JSON, items and loaders, but not {kind.__name__}")


def from_json(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(from_json, value))
    if not isinstance(value, dict):
        return value
    if (kind := value.get(_TAG)) is None:
        return {key: from_json(each) for key, each in value.items()}
    content = from_json(value["value"])
    if make := _AS_TEXT.get(kind) or _AS_LIST.get(kind):
        return make(content)
    if "item" in value:
        return _find(kind)(item=_find(value["item"])(**content))
    return _find(kind)(**content)


def _name_of(kind: type) -> str:
    return f"{kind.__module__}:{kind.__qualname__}"


def _find(name: str) -> Any:
    """Only a class of items or loaders that the spider has already imported, so that a message can run nothing else."""
    module, _, qualified = name.partition(":")
    found: Any = sys.modules.get(module)
    for part in qualified.split("."):
        found = getattr(found, part, None)
    if not _holds_items(found):
        # A class that came from a notebook is in no module.
        import scrapy

        found = next((each for each in _subclasses(scrapy.Item, ItemLoader) if _name_of(each) == name), None)
    if found is None:
        raise TypeError(f"meta holds a {qualified}, which the spider no longer has")
    return found


def _holds_items(kind: Any) -> bool:
    return isinstance(kind, type) and (issubclass(kind, ItemLoader) or ItemAdapter.is_item_class(kind))


def _subclasses(*bases: Any) -> list[type]:
    return [each for base in bases for child in base.__subclasses__() for each in (child, *_subclasses(child))]
