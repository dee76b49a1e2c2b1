from itertools import count
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.web.traps import MAX_URL_CHARS, is_media, trap_reason
from crawler.web.urls import normalize

SITE = "http://site.example"


@pytest.mark.parametrize(
    ("start", "grow", "most_pages", "reason"),
    [
        ("/", lambda path, n: path + "more/", 7, "repeating path"),
        ("/", lambda path, n: path + "a/b/c/", 3, "repeating path"),
        ("/", lambda path, n: path + "ab"[n.bit_count() % 2] + "/", 8, "repeating path"),
        ("/", lambda path, n: path + "1/", 11, "repeating path"),
        ("/", lambda path, n: path + "/", 7, "repeating path"),
        ("/", lambda path, n: path + f"p{n}/", 40, "too deep"),
        ("/", lambda path, n: path + "x", 180, "repeating path"),
        ("/?a=1", lambda path, n: path + "&sort=up", 7, "query"),
        ("/?a=1", lambda path, n: path + f"&page={n}", 21, "query"),
        ("/?a=1", lambda path, n: path + f"&p{n}=1", 200, "query"),
        ("/?a=1", lambda path, n: path + "&tag[]=red", 20, "query"),
        ("/?q=", lambda path, n: path + "x", 180, "query"),
        ("/?a=1&b=2", lambda path, n: path.replace("&", "&amp;"), 45, "query"),
        ("/", lambda path, n: "/login?next=" + path, 7, "query"),
        ("/", lambda path, n: "/login?next=" + quote(path, safe=""), 5, "nested"),
    ],
)
def test_an_endless_series_ends(start, grow, most_pages, reason):
    path = start
    for pages in count():
        assert pages <= most_pages
        if found := trap_reason(SITE + path):
            break
        path = grow(path, pages)
    assert pages >= 2
    assert reason in found


@pytest.mark.parametrize(
    "rest",
    [
        "/2001/01/01/01/01/01/news",
        "/cache/0/0/0/0/0/0/0/1/page",
        "/apache/commons/blob/main/commons/src/main/java/org/apache/commons/lang/Range.java",
        "/" + "/".join(f"level{n}" for n in range(25)),
        "/list?page=1000000",
        "/compare?" + "&".join(f"id={n}" for n in range(15)),
        "/issues?" + "&".join(f"f%5B%5D=field{n}&op%5B%5D=and" for n in range(30)),
        "/search?" + "&".join(f"field{n}=" for n in range(80)),
        "/sso?to=" + quote("/auth?to=" + quote("/app?q=" + quote("新闻"))),
        "/wiki/" + quote("".join(map(chr, range(0x4E00, 0x4F00)))),
    ],
)
def test_honest_urls_pass(rest):
    assert trap_reason(SITE + rest) is None


def test_the_length_limit():
    url = (SITE + "/" + "-".join(map(str, range(3000))))[:MAX_URL_CHARS]
    assert trap_reason(url) is None
    assert "too long" in trap_reason(url + "0")


@pytest.mark.parametrize("rest", ["/a.JPG", "/a.tar.gz", "/a.pdf?download=1", "/v1.2/setup.exe"])
def test_media(rest):
    assert is_media(SITE + rest)


@pytest.mark.parametrize(
    "rest", ["/", "/png", "/a.png/", "/view?file=a.png", "/wiki/Node.js", "/wiki/File:Map.png", "/sitemap-1.xml.gz"]
)
def test_not_media(rest):
    assert not is_media("http://site.zip" + rest)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text("abc", min_size=1, max_size=6), max_size=12, unique=True), st.integers(0))
def test_a_path_of_distinct_segments_is_no_trap(segments, page):
    assert trap_reason(normalize(f"{SITE}/{'/'.join(segments)}?page={page}")) is None
