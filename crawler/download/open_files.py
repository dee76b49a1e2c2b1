"""How the process's limit on open files is shared between the fetchers."""

import resource
from contextlib import suppress

_WANTED = 10_240
"""More than the fetchers can use, and the most that macOS grants."""

_RESERVED = 128
"""For the bus, logs, the spool and look-ups."""


def _available() -> int:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY:
        return _WANTED
    wanted = _WANTED if hard == resource.RLIM_INFINITY else min(hard, _WANTED)
    if soft < wanted:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
            soft = wanted
    return soft - _RESERVED


def curl_capacity() -> int:
    """Three quarters of the files, at three a request: an IPv4 and an IPv6 attempt, and an idle connection."""
    return max(1, min(2048, _available() // 4))


def thread_capacity() -> int:
    """The other quarter, at three a request: its connection and two idle ones."""
    return max(1, min(128, _available() // 12))
