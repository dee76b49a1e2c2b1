"""How many cores this process may really use."""

import math
import os
from contextlib import suppress
from pathlib import Path


def usable_cores() -> int:
    """A container sees all of its host's cores, whatever its quota."""
    seen = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([seen, *quotas(Path("/proc/self/cgroup"), Path("/sys/fs/cgroup"))])


def quotas(membership: Path, mount: Path) -> list[int]:
    """In whole cores, of the process's control groups and those above them, in version 2 or 1."""
    found = []
    with suppress(OSError):
        for line in membership.read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            files = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if "cpu" in controllers.split(",") else ("cpu.max",)
            below = Path(group.lstrip("/"))
            for folder in (below, *below.parents):
                # No limit is written "max" or -1.
                with suppress(OSError, ValueError):
                    text = " ".join((mount / controllers / folder / name).read_text() for name in files)
                    quota, period = text.split()
                    found += [math.ceil(int(quota) / int(period))] * (int(quota) > 0)
    return found
