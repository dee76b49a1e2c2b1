"""Seeing that a spider keeps state between pages: in its code beforehand, and in its attributes as it runs."""

import dis
import inspect
from collections import deque
from collections.abc import Iterator
from types import CodeType
from typing import Any, NamedTuple

_SETTING_UP = frozenset({"__init__", "__post_init__", "from_crawler"})
_STARTING = frozenset({"start", "start_requests"})
_CHANGERS = frozenset({"append", "appendleft", "add", "extend", "insert", "update", "setdefault", "pop", "remove"})
_CONTAINERS = (list, dict, set, deque)

Snapshot = dict[str, tuple[Any, int]]


class KeptState(NamedTuple):
    """The attributes that a spider's own methods change."""

    by_start: set[str]
    by_callbacks: set[str]


def kept_state(spider_class: type) -> KeptState:
    kept = KeptState(set(), set())
    for owner in spider_class.__mro__:
        if owner.__module__.partition(".")[0] in ("builtins", "scrapy", "crawler"):
            continue
        for name, member in vars(owner).items():
            if inspect.isfunction(member) and name not in _SETTING_UP:
                changed = _changed_by(inspect.unwrap(member).__code__)
                (kept.by_start if name in _STARTING else kept.by_callbacks).update(changed)
    return kept


def snapshot(spider: Any) -> Snapshot:
    of_class = {name: value for name, value in vars(type(spider)).items() if isinstance(value, _CONTAINERS)}
    values = of_class | vars(spider)
    return {name: (value, len(value) if isinstance(value, _CONTAINERS) else 0) for name, value in values.items()}


def attributes_changed(spider: Any, before: Snapshot) -> list[str]:
    changed = [name for name, (value, size) in before.items() if isinstance(value, _CONTAINERS) and len(value) != size]
    for name, value in vars(spider).items():
        if name not in before:
            if not hasattr(type(getattr(type(spider), name, None)), "__get__"):  # A cached property is no state.
                changed.append(name)
        elif before[name][0] is not value:
            changed.append(name)
    return changed


def _changed_by(code: CodeType) -> Iterator[str]:
    """`self.x = …`, `self.x += …` and `self.x.append(…)`. It reads bytecode, as a notebook's class has no source."""
    steps = list(dis.get_instructions(code))
    for first, second, third in zip(steps, steps[1:], steps[2:], strict=False):
        loaded = first.argval[-1] if isinstance(first.argval, tuple) and first.argval else first.argval
        if not first.opname.startswith(("LOAD_FAST", "LOAD_DEREF", "STORE_FAST_LOAD")) or loaded != "self":
            continue
        if second.opname == "STORE_ATTR" or (
            second.opname == "LOAD_ATTR" and third.argval in _CHANGERS and third.opname in ("LOAD_ATTR", "LOAD_METHOD")
        ):
            yield second.argval
        elif second.opname == "COPY" and third.opname == "LOAD_ATTR":
            yield third.argval
