"""One lease's pace, on a clock that the test owns."""

import asyncio
import itertools
import selectors

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.download.fetcher import Failure
from crawler.download.profiles import SiteProfile
from crawler.download.run import LeaseRun
from crawler.messages import LEASE_WORK_S, CrawlRef, FetchRules, Lease, Outcome, Task
from crawler.reasons import Fault

AGAIN = Failure(Fault.BAD_RESPONSE, ask_again=True)


class SkippingClock(selectors.SelectSelector):
    """Jumps to the next timer instead of waiting for it."""

    now = 0.0

    def select(self, timeout=None):
        assert timeout is not None, "the run waits for nothing"
        self.now += timeout
        return []


class Rig:
    """The fetcher and the downloader. Each request takes the next of `script`: (connecting, answering, answer)."""

    def __init__(self, script, urls=20, interval_s=0.0, slots=1, wait_s=0.0, stop_at=None):
        self._script = itertools.cycle(script)
        self.sent, self.reports, self.turns, self.most_turns = [], [], 0, 0
        clock = SkippingClock()
        self._loop = asyncio.SelectorEventLoop(clock)
        self._loop.time = lambda: clock.now
        tasks = [Task(f"http://example.org/{number}", 1000) for number in range(urls)]
        lease = Lease(1, CrawlRef("", 0, 0, 0), "example.org", tasks, wait_s, interval_s, slots, FetchRules(), 1000)

        async def work():
            acknowledged = self._loop.create_future()
            run = LeaseRun(lease, SiteProfile(self, (), False), self, lambda: acknowledged.set_result(None))
            run.pump()
            if stop_at is not None:
                self._loop.call_at(stop_at, run.stop)
            await acknowledged

        self._loop.run_until_complete(work())
        self._loop.close()
        self.outcomes = [outcome for report in self.reports for outcome in report.outcomes]

    def start(self, request, on_sent, on_done):
        connecting_s, answering_s, answer = next(self._script)

        def send():
            self.sent.append(self._loop.time())
            on_sent()
            self._loop.call_later(answering_s, on_done, answer)

        self._loop.call_later(connecting_s, send)
        return self

    def take_turn(self, run):
        self.turns += 1
        self.most_turns = max(self.most_turns, self.turns)
        return True

    def give_up_turn(self, run):
        self.turns -= 1

    def deliver(self, run, task, answer):
        self.give_up_turn(run)
        run.settle(Outcome(task.url, answer))

    def report(self, run, report):
        self.reports.append(report)
        if run.ended:
            run.confirmed()


delays_s = st.sampled_from([0, 0.001, 0.03, 0.3, 2.5])


@given(
    script=st.lists(st.tuples(delays_s, delays_s, st.sampled_from([200, 200, 404, 500, 429, AGAIN])), min_size=1),
    interval_s=st.sampled_from([0.01, 0.1, 0.5]),
    slots=st.integers(1, 4),
    wait_s=delays_s,
    stop_at=st.none() | delays_s,
)
def test_no_delay_causes_a_burst_and_every_run_ends(script, interval_s, slots, wait_s, stop_at):
    rig = Rig(script, interval_s=interval_s, slots=slots, wait_s=wait_s, stop_at=stop_at)
    assert all(later - earlier >= interval_s - 0.0021 for earlier, later in itertools.pairwise(rig.sent))
    assert all(at >= wait_s - 1e-6 for at in rig.sent)
    assert rig.most_turns <= slots
    assert (rig.turns, rig.reports[-1].open) == (0, [])
    assert len({outcome.url for outcome in rig.outcomes}) == len(rig.outcomes)


def test_a_run_uses_its_whole_pace_and_closes_in_time():
    assert Rig([(0, 0.01, 200)], interval_s=0.25).sent == pytest.approx([0, 0.25, 0.5, 0.75])
    assert LEASE_WORK_S < 1


@pytest.mark.parametrize(("status", "requests"), [(429, 1), (500, 3), (404, 20)])
def test_what_ends_a_run_early(status, requests):
    assert len(Rig([(0, 0.001, status)]).sent) == requests


def test_a_request_that_must_be_asked_again_waits_its_turn():
    rig = Rig([(0, 0.01, AGAIN), (0, 0.01, 200)], urls=1, interval_s=0.5)
    assert rig.sent == pytest.approx([0, 0.5])
    assert [outcome.status for outcome in rig.outcomes] == [200]


def test_or_goes_back_to_the_scheduler_with_no_outcome():
    rig = Rig([(0, 0.01, AGAIN)], urls=1, interval_s=5)
    assert (rig.sent, rig.outcomes) == ([0], [])
    assert rig.reports[-1].idle_s == pytest.approx(0.01)


@pytest.mark.parametrize(("answering_s", "open_at_first_report"), [(0.01, 0), (0.2, 1), (0.3, 0)])
def test_a_host_is_handed_back_early_only_where_that_gains_time(answering_s, open_at_first_report):
    rig = Rig([(0, answering_s, 200)], urls=4, interval_s=0.25, slots=2)
    assert (len(rig.reports[0].open), len(rig.outcomes)) == (open_at_first_report, 4)
