import pytest

from crawler.schedule.health.likeness import SAMPLE_CHARS, Sample, alike, redirect_likeness

A = "http://a.test"
FRAME = "Home Products About us Contact " * 40


def sample(path, text):
    return Sample(A + path, len(text), text[:SAMPLE_CHARS])


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Access denied. Reference #18.6f2d1002.1", "Access denied. Reference #18.99aa.77"),
        ("Zugriff verweigert. Vorgang kXbQzTr", "Zugriff verweigert. Vorgang pLmNaaW"),
        ("请求被拦截，编号：9。", "请求被拦截，编号：10。"),
        ("Доступ к /1 запрещён в 12:01:02", "Доступ к /2 запрещён в 12:01:03"),
        (f"{FRAME} Sign in, visitor 7 {FRAME * 9}", f"{FRAME} Sign in, visitor 100 {FRAME * 9}"),
    ],
)
def test_a_wall_is_known_whatever_its_ticket(one, other):
    assert alike(sample("/1", one), sample("/2", other))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Item 1", "Item 2"),
        ("How a CAPTCHA works", "Why a CAPTCHA fails"),
        (f"{FRAME} herons {FRAME}", f"{FRAME} storks {FRAME}"),
        ("苍鹭", "白鹭"),
    ],
)
def test_pages_with_words_of_their_own_differ(one, other):
    assert not alike(sample("/1", one), sample("/2", other))


@pytest.mark.parametrize(
    ("status", "target", "same"),
    [
        (302, A + "/login?next=/page{}", True),
        (302, "http://status.example/page{}", True),
        (301, "http://parked.example/", True),
        (301, "http://new.example/page{}", False),
        (302, "https://a.test/page{}", False),
        (302, A + "/articles/article-number-{}", False),
    ],
)
def test_redirects_to_one_place(status, target, same):
    looks = {redirect_likeness(f"{A}/page{number}", status, target.format(number)) for number in (1, 2)}
    assert (len(looks) == 1) == same
