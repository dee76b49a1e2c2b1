"""Spacing the requests that a fetcher makes of its own accord: those of a login, and those of a rendered page."""

import time
from collections.abc import Hashable

_MAX_IDLE_KEYS = 1000


class Pacer:
    """Keeps a gap between the requests under each key. It is for the loop's thread."""

    def __init__(self) -> None:
        self._next_at: dict[Hashable, float] = {}

    def book(self, gap_s: float, *keys: Hashable) -> float:
        """Take the next turn under all the keys, and return the seconds until it."""
        if not gap_s:
            return 0.0
        now = time.monotonic()
        if len(self._next_at) > _MAX_IDLE_KEYS:
            self._next_at = {key: at for key, at in self._next_at.items() if at > now}
        starts_at = max(now, *(self._next_at.get(key, 0.0) for key in keys))
        self._next_at.update(dict.fromkeys(keys, starts_at + gap_s))
        return starts_at - now

    def sent(self, gap_s: float, key: Hashable) -> None:
        """A request has only now gone out, as after a slow handshake."""
        if gap_s:
            self._next_at[key] = max(self._next_at.get(key, 0.0), time.monotonic() + gap_s)
