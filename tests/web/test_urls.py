import json
from urllib.parse import urlsplit

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.web.urls import host_of, normalize, origin_of, path_of, port_of, redirect_target, resolve
from tests.support.parts import shared_data

BASE = "http://site.example/a/b?q=1"
SESSION = "lit3py55t21z5v55vlm25s55"
PIECES = [
    *"/\\?#&=;@:.% \t\n\0é新\ud800'[]",
    *["..", "%2e", "a", "80", "//", "utm_source=x", "gclid", ";jsessionid=1", f"/(S({SESSION}))", "http:", "::1"],
]
hrefs = st.lists(st.sampled_from(PIECES), max_size=12).map("".join) | st.text()


@pytest.mark.parametrize(
    ("written", "normal"),
    [
        ("HTTP://Site.Example:80", "http://site.example/"),
        (" https://site.example:443/x/../a\n/./b#top ", "https://site.example/a/b"),
        ("http://bücher.example/é b?é", "http://xn--bcher-kva.example/%C3%A9%20b?%C3%A9"),
        ("http://0x7f.1/", "http://127.0.0.1/"),
        ("http://ann:p@ss@site.example/@ann?to=a@b", "http://site.example/@ann?to=a@b"),
        ("http://site.example/?utm_source=a&id=1&fbclid=b&utm_medium", "http://site.example/?id=1"),
        ("http://site.example/?utm_source=a&", "http://site.example/"),
        ("http://site.example/a;JSESSIONID=1.n2;v=2/b?c", "http://site.example/a;v=2/b?c"),
        ("http://site.example/a?PHPSESSID=1f&b=2", "http://site.example/a?b=2"),
        (f"http://site.example/a;sid={SESSION}", "http://site.example/a"),
        (f"http://site.example/(S({SESSION}))/a.aspx", "http://site.example/a.aspx"),
        ("http://site.example/a/b/..;jsessionid=1", "http://site.example/a/"),
        ("http://site.example/a\ud800\0b", "http://site.example/a%EF%BF%BD%00b"),
    ],
)
def test_spellings_of_one_url(written, normal):
    assert normalize(written) == normal


@pytest.mark.parametrize(
    "rest",
    [
        *["/?b=1&a=2", "/a%26b", "/%7e%2F", "/a//b/", "/A/index.html", "/?", "/?a=&&b", "/?a+b%20c", "/a;sid=12"],
        *["/?ref=x&_gallery=1", "/?next=/a?utm_source=b", "/?utm_source=a;id=5", "/?q=;jsessionid=1", "/a&gclid=1?b"],
    ],
)
def test_urls_that_a_server_may_tell_apart_are_kept(rest):
    assert normalize("http://site.example" + rest) == "http://site.example" + rest


@pytest.mark.parametrize("url", ["", "#a", "/a", "site.example", "http://[x", "ftp://a/", "file:///a", "http://a b/"])
def test_only_valid_http_urls_are_normalised(url):
    assert normalize(url) is None


@pytest.mark.parametrize(
    ("encoding", "href", "rest"),
    [
        ("cp1252", "/é?q=é#é", "/%C3%A9?q=%E9"),
        ("gbk", "/?q=新闻 ", "/?q=%D0%C2%CE%C5"),
        ("cp932", "/?q=表", "/?q=%95\\"),
        ("cp1252", "/?q=é新", "/?q=%E9%26%2326032%3B"),
        ("utf-16-le", "/?q=é", "/?q=%C3%A9"),
        ("x-user-defined", "/?q=é", "/?q=%C3%A9"),
    ],
)
def test_only_the_query_is_in_the_page_encoding(encoding, href, rest):
    assert resolve(BASE, href, encoding) == "http://site.example" + rest


@pytest.mark.parametrize(
    ("location", "target"),
    [
        ("/新闻".encode(), "http://site.example/%E6%96%B0%E9%97%BB"),
        (b"caf\xe9 x?\xe9=%41", "http://site.example/a/caf%E9%20x?%E9=%41"),
        ("//bücher.example".encode(), "http://xn--bcher-kva.example/"),
        (b"file:///a", None),
    ],
)
def test_raw_bytes_in_location(location, target):
    assert redirect_target(BASE, location) == target


@pytest.mark.parametrize(
    ("url", "parts"),
    [
        ("http://a/", ("http://a", "a", 80, "/")),
        ("https://a.example:8443/b:1/c?d/e", ("https://a.example:8443", "a.example", 8443, "/b:1/c")),
        ("https://[::1]/?", ("https://[::1]", "::1", 443, "/")),
        ("http://[::1]:81/a", ("http://[::1]:81", "::1", 81, "/a")),
    ],
)
def test_parts(url, parts):
    assert (origin_of(url), host_of(url), port_of(url), path_of(url)) == parts


@settings(derandomize=True, max_examples=600, deadline=None)
@given(hrefs, st.sampled_from(["utf-8", "cp1252", "gbk", "iso2022_jp", "replacement"]))
def test_a_resolved_url_is_normal_and_stays_so(href, encoding):
    if url := resolve(BASE, href, encoding):
        assert normalize(url) == url
        assert all("!" <= char <= "~" and char != "#" for char in url)
        parts = urlsplit(url)
        assert (parts.username, parts.hostname, parts.path) == (None, host_of(url), path_of(url))


def expected_of(case):
    """The standard's answer, without the credentials and the fragment that we drop on purpose."""
    if case.get("failure") or case["protocol"] not in ("http:", "https:"):
        return None
    has_query = "?" in case["href"].partition("#")[0]
    return f"{case['protocol']}//{case['host']}{case['pathname']}{case['search'] or '?' * has_query}"


def test_web_platform_cases():
    cases = json.loads((shared_data("urls") / "urltestdata.json").read_text(encoding="utf-8"))
    cases = [case for case in cases if isinstance(case, dict)]
    wrong = {
        case["input"]: (found, expected_of(case))
        for case in cases
        if (found := resolve(case["base"], case["input"]) if case["base"] else normalize(case["input"]))
        != expected_of(case)
    }
    assert len(cases) > 800
    assert wrong == {}


HOST_PIECES = st.sampled_from(["a", "b.", "0", "0x", ".", "-", "xn--", "A", "_", "org"])
PATH_PIECES = st.sampled_from([*"/.aA0_~-;(^é?", "..", "%2e"])


@settings(derandomize=True, max_examples=2000, deadline=None)
@given(st.lists(HOST_PIECES, max_size=5).map("".join), st.lists(PATH_PIECES, max_size=5).map("".join))
def test_a_url_that_looks_normal_is_so(host, path):
    assert normalize(f"https://{host}/{path}") == normalize(f"HTTPS://{host}/{path}")
