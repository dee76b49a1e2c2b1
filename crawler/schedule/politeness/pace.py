"""When a host may next be asked, and when a URL may be tried again. The caller brings the clock."""

from datetime import UTC
from email.utils import parsedate_to_datetime

from msgspec import Struct

LOOKAHEAD_S = 0.15
"""A lease goes out this long before its first request is due, so that the trip costs the host no time."""
MAX_REST_S = 86400.0
MAX_BACKOFF_S = 60.0
MAX_SLOWDOWN_S = 5.0

_FREE_STRAIN = 2
_MAX_STRAIN = 8
_FIRST_SLOWDOWN_S = 0.125


def backoff_s(failures: int) -> float:
    """1, 2, 4 … seconds."""
    return min(MAX_BACKOFF_S, 2.0 ** min(failures - 1, 10))


def retry_after_s(header: str | None, now: float) -> float | None:
    """RFC 9110 §10.2.3: a number of seconds, or a date."""
    if header is None:
        return None
    text = header.strip()
    if text.isascii() and text.replace(".", "", 1).isdigit():
        return min(float(text), MAX_REST_S)
    try:
        date = parsedate_to_datetime(text)
        return min(max(0.0, date.replace(tzinfo=date.tzinfo or UTC).timestamp() - now), MAX_REST_S)
    except (ValueError, OverflowError):
        return None


class Clock(Struct):
    """The scheduler's time never jumps. What others read is a date, by the machine's clock, which may be set."""

    skew_s: float = 0.0

    def date(self, at: float) -> float:
        return at + self.skew_s


class Pace(Struct, gc=False):
    """One host's last request, and how far errors and rests have slowed it."""

    last_request_at: float
    rest_until: float = 0.0
    strain: int = 0
    """Rises by one with each error and falls by one with each success."""
    rests_in_a_row: int = 0
    owed_s: float = 0.0
    """For requests that came on top of the pace. The next lease waits so much longer."""

    def interval_s(self, set_interval_s: float) -> float:
        """The gap between requests: never less than what was set."""
        if self.strain <= _FREE_STRAIN:
            return set_interval_s
        slowed_s = max(set_interval_s, _FIRST_SLOWDOWN_S) * 2.0 ** (self.strain - _FREE_STRAIN)
        return max(set_interval_s, min(slowed_s, MAX_SLOWDOWN_S))

    def next_at(self, set_interval_s: float) -> float:
        return max(self.last_request_at + self.interval_s(set_interval_s) + self.owed_s, self.rest_until)

    def requested(self, at: float) -> None:
        self.last_request_at = max(self.last_request_at, at)

    def succeeded(self) -> None:
        self.strain = max(0, self.strain - 1)
        self.rests_in_a_row = 0

    def failed(self) -> None:
        self.strain = min(_MAX_STRAIN, self.strain + 1)

    def rest(self, retry_after: str | None, now: float, skew_s: float = 0.0) -> None:
        # Requests that were in flight together bring the same news: it counts once.
        if now >= self.rest_until:
            self.rests_in_a_row += 1
            self.failed()
        asked_s = retry_after_s(retry_after, now + skew_s)
        rest_s = backoff_s(self.rests_in_a_row + 1) if asked_s is None else max(1.0, asked_s)
        self.rest_until = max(self.rest_until, now + rest_s)
