"""What one site's answers add up to. No I/O: the caller brings the answers, sends the probes and keeps the clock.

One answer cannot say whether a page is gone or the site is away, so a doubtful one is held, and its URL stays pending.
It is believed once a request that went out after it brings a good page. After a run of doubtful answers, or before
the last of them costs anything, a page that worked is asked for again. If it works, they are believed. If it does
not, the site is away: they are void, and only probes go out until one works.

Requests are ordered by their turn, which is the count of the crawl's requests that were leased before them.
"""

import math
from collections.abc import Callable

from msgspec import Struct, field

from crawler.schedule.health.likeness import Sample, alike

RUN = 5
"""So many doubtful answers in a row are not believed without a probe."""

NO_ANSWER = "none"
"""How a fault looks, and any status that asks for another try."""

BELIEVED_AFTER_S = 86400.0
MAX_PROBE_GAP_S = 300.0

_MAX_RUN = 256
_MAX_HELD = 1000
_USUAL_PAGES = 4


class Doubt(Struct, eq=False):
    """An answer that is held, and what to do with it either way."""

    url: str
    turn: float
    look: Sample | str
    """A page, or a word that is equal for like answers."""
    cause: str
    believe: Callable[[], object]
    void: Callable[[], object]
    costly: bool = False
    """To believe it would lose a stored page, or end a URL that a block may have refused."""
    retry: bool = False
    """To believe it only uses up a try."""
    blocked: bool = False
    gone: bool = False
    """It is what a site that has closed would say."""
    size: int = 0
    heard: int = 0
    """The turn of the first request to be leased after it came."""

    def is_like(self, look: Sample | str) -> bool:
        if isinstance(look, Sample) and isinstance(self.look, Sample):
            return alike(look, self.look)
        return look == self.look


class SiteHealth(Struct, eq=False):
    """One crawl's view of one origin."""

    wary: bool = False
    """The store says that it was away, and it has not worked since."""
    answered: bool = False
    held: dict[str, Doubt] = field(default_factory=dict)
    alarm: Doubt | None = None
    """The answer that calls for a probe. While it is set, only probes go out."""
    witness: Doubt | None = None
    """One that is held. It is asked for again once the site works, in case the spell ended before the probe came."""
    asked_twice: Sample | str | None = None
    """How the last run looked that no probe could witness. If it comes again, it is believed."""
    canary: str | None = None
    """The page that last served to show that the site works."""
    canary_worked: bool = False
    probe: str | None = None
    probe_turn: int = 0
    probe_at: float = 0.0
    """When the next probe is due, or the one that is out counts as lost."""
    failed_probes: int = 0
    away_since: float = 0.0
    believed_round: int = -1
    """The round in which it had been away for so long that its answers were taken as they came."""
    last_page: Sample | None = None
    _usual: list[Sample] = field(default_factory=list)
    """Pages that this site really has many of."""
    _last_redirect: str | None = None
    _failures: int = 0
    _like_pages: int = 0
    _tolerated: int = RUN
    """Doubles with each run that proves true, so that a site with many dead links costs few probes."""
    _good_turn: float = -1
    _reported_turn: float = -1
    _void_from: float = math.inf
    _void_until: float = 0

    @property
    def away(self) -> bool:
        return self.failed_probes > 0

    def note_success(self, turn: int) -> None:
        """A report says that a request of this turn, or of the lease with this turn, was answered."""
        self.answered, self._failures, self._last_redirect, self._reported_turn = True, 0, None, turn
        self._vouch()

    def repeats(self, page: Sample, turn: float) -> bool:
        """Note a page, and return whether it is like the one before. If it is not, it is good."""
        before, self.last_page = self.last_page, page
        like = before is not None and before.url != page.url and alike(page, before)
        if not like and self.held:
            like = any(each.is_like(page) for each in list(self.held.values())[-RUN:])
        if like and not any(alike(page, each) for each in self._usual):
            self._like_pages += 1
            return True
        self.note_good(turn)
        return False

    def note_redirect(self, look: str, turn: float) -> None:
        """Redirects to different places are a site at work."""
        if self._last_redirect not in (None, look):
            self._failures, self._reported_turn = 0, turn
            self.note_good(turn)
        self._last_redirect = look

    def note_good(self, turn: float) -> None:
        self._like_pages = 0
        if turn > self._good_turn:
            self._good_turn = turn
        self._vouch()

    def _vouch(self) -> None:
        """A page may overtake the report of the failures before it, which might make a run: so both must have come."""
        if self.held and not self.alarm:
            self.believe(min(self._good_turn, self._reported_turn))

    def is_void(self, turn: float, *, doubtful: bool) -> bool:
        """Whether an answer that has just come was given during a spell."""
        return turn < self._void_until and (doubtful or turn >= self._void_from)

    def hold(self, doubt: Doubt, turn: int) -> None:
        doubt.heard, self.held[doubt.url] = turn, doubt
        if isinstance(doubt.look, Sample):
            is_run = self._like_pages + 1 >= RUN
        else:
            self._failures += 1
            is_run = self._failures >= (self._tolerated if doubt.gone else RUN)
        if not self.alarm and (is_run or self.wary or len(self.held) >= _MAX_HELD):
            self.alarm, self.witness = doubt, None if doubt.retry else doubt

    def run_dry(self) -> None:
        """No later answer will speak for those that are held."""
        last = [each for each in self.held.values() if each.turn >= self._good_turn]
        if len(last) >= RUN:
            self.alarm, self.witness = last[-1], None if last[-1].retry else last[-1]
        else:
            self.alarm = next((each for each in reversed(last) if each.costly), None)
            # One that has used up its tries has been asked for often enough.
            self.witness = self.alarm if self.alarm and self.alarm.look != NO_ANSWER else None
        if not self.alarm:
            self.believe(math.inf)

    def believe(self, turn: float) -> None:
        """All that had come before the request with this turn went out."""
        while self.held and (doubt := next(iter(self.held.values()))).heard <= turn:
            self.held.pop(doubt.url).believe()

    def void(self) -> None:
        while self.held:
            self.held.popitem()[1].void()

    def works(self, turn: int) -> None:
        """The site is there. What is still held and came before the probe is true."""
        if self.witness and isinstance(self.witness.look, Sample):
            self._usual = [self.witness.look, *self._usual[: _USUAL_PAGES - 1]]
        elif self.witness:
            self._tolerated = min(_MAX_RUN, 2 * self._tolerated)
        self._void_until = min(self._void_until, turn)
        self.alarm = self.witness = self.probe = None
        self.failed_probes = self._failures = self._like_pages = 0
        self.canary_worked, self.probe_at = False, 0.0
        self.believe(turn)

    def fails(self, now: float) -> None:
        """The site is away. The longer it stays so, the rarer the probes."""
        if not self.away:
            self.away_since, self._tolerated = now, RUN
            self._void_from = min((each.turn for each in self.held.values()), default=self.probe_turn)
        self._void_until, self.witness, self.probe, self.canary_worked = math.inf, None, None, False
        self.failed_probes, self.canary = self.failed_probes + 1, None
        self.probe_at = now + min(max(1.0, (now - self.away_since) / 2), MAX_PROBE_GAP_S)
        self.void()
