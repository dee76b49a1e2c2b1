from email.utils import formatdate

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from crawler.schedule.politeness.pace import MAX_BACKOFF_S, MAX_REST_S, MAX_SLOWDOWN_S, Pace, backoff_s, retry_after_s

NOW = 1_700_000_000.0


def test_backoff_doubles_up_to_a_ceiling():
    assert [backoff_s(failures) for failures in (1, 2, 3, 10**6)] == [1, 2, 4, MAX_BACKOFF_S]


@pytest.mark.parametrize(
    ("header", "seconds"),
    [
        (" 120 ", 120),
        ("1.5", 1.5),
        ("9" * 400, MAX_REST_S),
        (formatdate(NOW + 90, usegmt=True), 90),
        (formatdate(NOW - 90, usegmt=True), 0),
        ("Tuesday, 14-Nov-23 22:14:20 GMT", 60),
        ("Tue Nov 14 22:14:20 2023", 60),
        *((header, None) for header in (None, "", "-5", "soon", "nan", "²")),
    ],
)
def test_retry_after(header, seconds):
    assert retry_after_s(header, NOW) == seconds


@given(st.text() | st.from_regex(r"Tue, \d{1,9} Nov \d{1,30} \d{1,9}:\d\d:\d\d [+-]\d{1,30}", fullmatch=True))
@example("Fri, 31 Dec 9999 23:59:59 -2359")
def test_no_header_asks_for_more_than_a_day(header):
    assert 0 <= (retry_after_s(header, NOW) or 0) <= MAX_REST_S


@given(st.lists(st.booleans()), st.floats(0, 100))
def test_errors_only_slow_a_host_and_successes_undo_it(successes, set_s):
    pace = Pace(NOW)
    for success in successes:
        (pace.succeeded if success else pace.failed)()
        assert set_s <= pace.interval_s(set_s) <= max(set_s, MAX_SLOWDOWN_S)
    for _ in range(10):
        pace.succeeded()
    assert pace.next_at(set_s) == NOW + set_s


def test_late_news_of_a_request_does_not_turn_the_clock_back():
    pace = Pace(NOW)
    pace.requested(NOW - 5)
    assert pace.next_at(1) == NOW + 1


def test_refusals_in_flight_together_count_once_and_later_ones_double_the_rest():
    pace = Pace(NOW)
    for _ in range(5):
        pace.rest(None, NOW)
    assert pace.next_at(0) == NOW + 2
    pace.rest(None, NOW + 2)
    assert pace.next_at(0) == NOW + 6


def test_a_shorter_rest_does_not_end_a_longer_one():
    pace = Pace(NOW)
    pace.rest("60", NOW)
    pace.rest("1", NOW + 1)
    assert pace.next_at(0) == NOW + 60
