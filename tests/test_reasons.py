import pytest

from crawler.reasons import REASONS, Fault, Reason, reason_of

RELEASED = """timeout; too large; host not found; could not connect; connection lost; body cut short; login failed;
not an http response; tls handshake failed; tls certificate not trusted; private address (see --allow-network);
request could not be made; proxy failed; browser failed; bad redirect; redirect loop; too many redirects; host given up;
robots.txt unreachable; disallowed by robots.txt; body could not be unpacked; parser timed out; parser crashed;
parser failed; depth limit; page limit; host page limit; excluded; not included; media file; cancelled;
trap: url too long; trap: repeating path; trap: path too deep; trap: ever-growing query; trap: url nested in itself;
no https, tried http; no sitemap there"""


def test_the_codes_in_old_stores_are_still_known():
    assert {code.strip() for code in RELEASED.split(";")} <= set(REASONS)


def test_no_code_is_declared_twice():
    assert len(REASONS) == len(Fault.__members__) + len(Reason.__members__)


def test_each_reason_has_text_and_advice_in_both_languages():
    for reason in REASONS.values():
        assert all(reason.text) and reason.advice[0] and not reason.advice[1].isascii(), reason
        assert reason_of(reason.value) is reason


@pytest.mark.parametrize(
    ("reason", "particular", "stored"),
    [
        (Reason.HTTP, 404, "http 404"),
        (Reason.ROBOTS_UNREACHABLE, Fault.TIMEOUT, "robots.txt unreachable: timeout"),
        (Reason.ROBOTS_UNREACHABLE, None, "robots.txt unreachable"),
    ],
)
def test_a_code_with_a_particular(reason, particular, stored):
    assert reason.of(particular) == stored
    assert reason_of(stored) is reason


def test_what_is_no_reason():
    assert [reason_of(stored) for stored in (None, "", "trap: of a later release")] == [None] * 3
