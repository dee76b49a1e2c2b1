"""One lease being worked through at its pace.

The gap to the next request is counted from when the last one really went out, so nothing that held a request up can
cause a burst. No request starts later than `LEASE_WORK_S` after the first was due, or after the first report.
"""

import asyncio
import random
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Protocol

from crawler.download.fetcher import Failure, Pacing, Request, Response, Transfer
from crawler.download.profiles import SiteProfile
from crawler.messages import LEASE_WORK_S, Lease, Outcome, Report, Task
from crawler.reasons import Fault
from crawler.request import merged_headers, url_of

REPORT_EVERY_S = 1.0

_LINGER_S = 0.5
"""Open requests get this long to end before the host is handed back without their slots."""
_TIMER_SLACK_S = 0.002
"""A timer that fires this late does not put off the requests after it."""
_FAILURES_THAT_END_A_RUN = 3
_BODY_TYPES = {"status": rb"(?!)", "links": rb"^$|html|text/css|[/+]xml"}


class RunOwner(Protocol):
    """What a run needs of its downloader."""

    def take_turn(self, run: "LeaseRun") -> bool:
        """Whether the run may start a request now. If not, it is pumped when it may."""

    def deliver(self, run: "LeaseRun", task: Task, answer: Response | Failure) -> None:
        """Pass an answer on, and then call `run.settle`."""

    def give_up_turn(self, run: "LeaseRun") -> None:
        """A request was dropped without an answer."""

    def look_up(self, request: Request, on_done: Callable[[Response | Failure], None]) -> Transfer:
        """As `CurlFetcher.look_up`."""

    def report(self, run: "LeaseRun", report: Report) -> None: ...


class LeaseRun:
    """Starts a lease's requests as they fall due, and reports what came of them."""

    def __init__(self, lease: Lease, profile: SiteProfile, owner: RunOwner, acknowledge: Callable[[], None]) -> None:
        self.lease = lease
        self.profile = profile
        self._owner = owner
        self._acknowledge = acknowledge
        self._loop = asyncio.get_running_loop()
        self._todo = deque(lease.tasks)
        self._open: dict[str, Transfer | None] = {}
        """None once the answer is in and waits to be published."""
        self._outcomes: list[Outcome] = []
        self._id = random.getrandbits(62)
        self._pacing = Pacing(lease.interval_s, lease.address_gap_s, lease.obeys_robots)
        self._next_at = self._loop.time() + (0 if lease.look_up else lease.wait_s)
        self._closes_at = self._next_at + LEASE_WORK_S
        self._last_request_at: float | None = None
        self._connecting: str | None = None
        self._failures = 0
        self._answer_s = 0.0
        """How long the host took over the last request that had it alone."""
        self._reported = False
        self._unconfirmed = 1  # The last report.
        self._pace_timer: asyncio.TimerHandle | None = None
        self._report_timer = self._loop.call_at(self._closes_at + _LINGER_S, self._report)
        self.ended = False

    def pump(self) -> None:
        """Start the requests that are due."""
        lease, todo = self.lease, self._todo
        while todo and len(self._open) < lease.slots and self._connecting is None:
            now = self._loop.time()
            if max(now, self._next_at) > self._closes_at:
                todo.clear()
            elif now < self._next_at:
                self._pace_timer = self._pace_timer or self._loop.call_at(self._next_at, self._on_pace_timer)
                return
            elif self._owner.take_turn(self):
                self._start(todo.popleft(), now)
            else:
                return
        if not (todo or self._open or self.ended):
            self._report()

    def stop(self, *, abort: bool = False) -> None:
        """Start no more requests, and say so now."""
        if abort:
            for url, transfer in list(self._open.items()):
                if transfer is not None:
                    transfer.cancel()
                    del self._open[url]
                    self._owner.give_up_turn(self)
            self._connecting = None
        if not self.ended and (abort or not self._reported):
            self._report()

    def settle(self, outcome: Outcome) -> None:
        del self._open[outcome.url]
        self._outcomes.append(outcome)
        self._failures = self._failures + 1 if outcome.transient or outcome.status in (401, 403) else 0
        if self._reported or outcome.asks_for_rest or outcome.fault is Fault.PROXY:
            self._report()
            return
        if self._failures >= _FAILURES_THAT_END_A_RUN or (outcome.transient and self.lease.interval_s):
            self._todo.clear()
        self.pump()

    def expect_confirm(self) -> None:
        self._unconfirmed += 1

    def confirmed(self) -> None:
        """The lease is acknowledged only when the bus has all that came of it."""
        self._unconfirmed -= 1
        if not self._unconfirmed:
            self._acknowledge()

    def _start(self, task: Task, now: float) -> None:
        lease, profile = self.lease, self.profile
        headers = profile.headers + task.conditions
        if task.cookie and not profile.keeps_own_cookies:
            headers += (("Cookie", task.cookie),)
        request = Request(task.url, headers, task.max_bytes, lease.rules, lease.proxy, task.expects == "robots")
        request.url = task.address or request.url
        request.body_types = _BODY_TYPES.get(task.expects)
        if details := task.request:
            request.url, request.headers = url_of(request.url), merged_headers(headers, details)
            request.method, request.body = details.method, details.body
        if lease.look_up:
            self._todo.clear()
            self._connecting = task.url
            self._open[task.url] = self._owner.look_up(request, partial(self._on_looked_up, task))
            return
        request.pacing = self._pacing
        self._last_request_at = now
        if lease.interval_s:
            self._connecting = task.url
        self._open[task.url] = profile.fetcher.start(request, self._on_sent, partial(self._on_done, task))

    def _on_sent(self) -> None:
        now = self._last_request_at = self._loop.time()
        if self._connecting is not None:
            self._connecting = None
            self._next_at = max(self._next_at, now - _TIMER_SLACK_S) + self.lease.interval_s
            # Not from inside the fetcher's own callback.
            self._loop.call_soon(self._report_again if self._reported or self._should_hand_over() else self.pump)

    def _should_hand_over(self) -> bool:
        """Whether waiting for the last answer would make the next lease late, though one slot is all that it needs."""
        interval_s = self.lease.interval_s
        return not self._todo and interval_s / 2 < self._answer_s < interval_s

    def _on_done(self, task: Task, answer: Response | Failure) -> None:
        if self._connecting == task.url:
            self._on_sent()
        elif len(self._open) == 1 and self._last_request_at is not None:
            self._answer_s = self._loop.time() - self._last_request_at
        if isinstance(answer, Failure) and answer.ask_again:
            # If the run ends first, the URL goes back to the scheduler with no outcome, and so with no try counted.
            del self._open[task.url]
            self._owner.give_up_turn(self)
            self._todo.appendleft(task)
            (self._report if self._reported or self.lease.look_up else self.pump)()
            return
        self._open[task.url] = None
        self._owner.deliver(self, task, answer)

    def _on_looked_up(self, task: Task, answer: Response | Failure) -> None:
        """A name that does not resolve is the URL's outcome. Otherwise the URL goes back, with the address."""
        self._connecting = None
        self._on_done(task, answer)

    def _on_pace_timer(self) -> None:
        self._pace_timer = None
        self.pump()

    def _report_again(self) -> None:
        if not self.ended:
            self._report()

    def _report(self) -> None:
        self._todo.clear()
        self._report_timer.cancel()
        self._reported, self.ended = True, not self._open
        if not self.ended:
            self._report_timer = self._loop.call_later(REPORT_EVERY_S, self._report)
        idle_s = None if self._last_request_at is None else self._loop.time() - self._last_request_at
        outcomes, self._outcomes = self._outcomes, []
        report = Report(self.lease.id, outcomes, list(self._open), idle_s, self._connecting is not None, self._id)
        report.further_requests = self._pacing.further_requests
        self._owner.report(self, report)
