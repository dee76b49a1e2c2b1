"""Cron expressions, as `--every` takes them."""

from contextlib import suppress
from datetime import datetime
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from crawler.errors import UsageError

_NAMED = {"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@weekly": "0 0 * * 0", "@monthly": "0 0 1 * *"}


def seconds_to_next(expression: str, after: float) -> float:
    """It is read in this machine's time zone, unless it starts as `CRON_TZ=Asia/Shanghai` does."""
    words, cause = expression.split(), "it never comes"
    try:
        zone = ZoneInfo(words.pop(0).partition("=")[2]) if words and words[0].startswith("CRON_TZ=") else None
        times = CronSim(_NAMED.get(fields := " ".join(words).lower(), fields), datetime.fromtimestamp(after, zone))
        with suppress(StopIteration):
            # The hour that a clock repeats in autumn may give a time that is past.
            return next(wait_s for each in times if (wait_s := each.timestamp() - after) > 0)
    except CronSimError as error:
        cause = f"{str(error).lower()} for a cron expression, such as '0 8 * * mon-fri'"
    except (KeyError, ValueError, OSError):
        cause = "there is no such time zone"
    raise UsageError(f"--every cannot be {expression[:200]!r}: {cause}")
