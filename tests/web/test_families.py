import pytest

from crawler.web.families import family_of, is_calendar_page, is_dated, token_slots

SITE = "http://site.example"


@pytest.mark.parametrize(
    ("target", "shape", "names"),
    [
        ("/", "/", ""),
        ("/about/", "/*", ""),
        ("/cal/2031/03", "/cal/*/*", ""),
        ("/a/b/c/d/e", "/*/*/*/*", ""),
        ("/list.php?sort=a&page=2&sort=b", "/list.php?*", "page sort"),
        ("/s/9f3ab2c47e/p5.html", "/s/*/p*.html", ""),
    ],
)
def test_families(target, shape, names):
    assert family_of(SITE + target) == (shape, frozenset(names.split()))


def test_what_might_be_a_session_id():
    assert list(token_slots(SITE + "/a?page=2&on=2026-03-01&word=walrus&k=ab12cd")) == [
        ("k=*", SITE + "/a?page=2&on=2026-03-01&word=walrus&k=*")
    ]


def test_dates():
    assert all(map(is_dated, ["/2031/3", "?d=20310301", "/1.3.2031", "?month=7"]))
    assert not any(map(is_dated, ["/item/20017", "/item/2031", "/item/203177", "/monthly"]))


def test_an_id_beside_a_date_makes_no_calendar():
    targets = ["/2026/03/7", "/?d=20260307&view=2", "/2026/03/20004", "/2026/03/202091"]
    assert [is_calendar_page(SITE + target) for target in targets] == [True, True, False, False]
