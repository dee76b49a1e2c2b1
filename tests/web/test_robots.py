import ast
import re
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.web.robots import MAX_ROBOTS_BYTES, Robots
from tests.support.parts import shared_data

SITE = "http://site.example"


@pytest.mark.parametrize(
    ("agent", "is_ours"),
    [
        *[(agent, True) for agent in ["rabbit-crawler", "Rabbit-Crawler/1.0", "rabbit-crawler*", "*", "* # all"]],
        *[(agent, False) for agent in ["rabbit", "crawler", "rabbit-crawler2", "rabbit*", "us", "*bot", ""]],
    ],
)
def test_a_group_is_ours_only_by_our_whole_token(agent, is_ours):
    assert Robots(f"User-agent: {agent}\nDisallow: /".encode()).allows(SITE + "/a") != is_ours


def test_our_groups_are_merged_and_replace_the_general_one():
    robots = Robots(
        b"User-agent: rabbit-crawler/1\nDisallow: /a\nUser-agent: *\nDisallow: /\nCrawl-delay: 9\n"
        b"User-agent: rabbit-crawler\nUnknown: line\nUser-agent: other\nDisallow: /b\nCrawl-delay: 1.5\n"
    )
    assert [robots.allows(SITE + path) for path in ("/a", "/b", "/c")] == [False, False, True]
    assert robots.crawl_delay_s == 1.5


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_files_as_people_save_them(encoding, line_end):
    lines = ["User-agent: *", "Disallow: /新闻", "# a\u2028Disallow: /open", "Sitemap: /Map.xml # all"]
    robots = Robots(line_end.join(lines).encode(encoding))
    assert not robots.allows(SITE + "/%E6%96%B0%E9%97%BB/1")
    assert robots.allows(SITE + "/open")
    assert robots.sitemaps == ["/Map.xml"]


@pytest.mark.parametrize("delay", ["soon", "-1", "nan", "inf", ""])
def test_a_meaningless_delay_is_none(delay):
    assert Robots(f"User-agent: *\nCrawl-delay: {delay}".encode()).crawl_delay_s == 0


@pytest.mark.parametrize("rest", [b"", b"public\n"])
def test_a_rule_cut_by_the_size_limit_is_dropped(rest):
    last = b"\nAllow: /"
    body = b"User-agent: *\nDisallow: /\n".ljust(MAX_ROBOTS_BYTES - len(last), b"#") + last + rest
    assert not Robots(body).allows(SITE + "/private")


def test_an_empty_file_allows_all_without_loading_protego():
    code = "import sys, crawler.web.robots as r; print(r.Robots(b'').allows('http://a/'), 'protego' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["True", "False"]


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from([b"\nUser-agent:*", b"\nDisallow:", b"\nCrawl-delay:", b"/*$%", b"<meta"]) | st.binary())
)
def test_any_bytes_are_read(pieces):
    robots = Robots(b"".join(pieces))
    assert robots.allows(SITE + "/a?%ff") in (True, False)
    assert robots.crawl_delay_s >= 0


def standard_expectations(path):
    """Yields (robots.txt, URL, agent, allowed) from a file of Google's robotstxt-spec-test."""
    fields = re.findall(r'(\w+):\s*((?:"(?:[^"\\]|\\.)*"\s*)+|[A-Z_]+)|(\})', path.read_text(encoding="latin-1"))
    case = {}
    for name, value, closes in fields:
        if not closes:
            strings = re.findall(r'"(?:[^"\\]|\\.)*"', value)
            case[name] = "".join(map(ast.literal_eval, strings)).encode("latin-1") if strings else value
        elif "testurl" in case:
            if case.get("test_type") != "GOOGLE_SPECIFIC":
                url, agent = case["testurl"].decode(), case["useragent"].decode()
                yield case["robotstxt"], url, agent, case["expected_outcome"] == "ALLOWED"
            case = {"robotstxt": case["robotstxt"]}


DEPARTURES = [
    # A byte order mark in mid-file comes from joining two files. The owner still means the rule, so we obey it.
    (b"\xef\xbb\xbfDisallow: /AnyValue", "http://example.com/AnyValue"),
    # These expect an unescaped URL to match nothing. Ours are always escaped, and RFC 9309, 2.2.2, has them match.
    ("Allow: /foo/bar/ツ".encode(), "http://foo.bar/foo/bar/ツ"),
    (b"Allow: /foo/bar/%E3%83%84", "http://foo.bar/foo/bar/ツ"),
    # The table in the same section gives this very pair as a match.
    (b"Allow: /foo/bar/%62%61%7A", "http://foo.bar/foo/bar/baz"),
]


def test_standard_expectations():
    cases = [case for path in shared_data("robots").glob("*.textproto") for case in standard_expectations(path)]
    wrong = [case for case in cases if Robots(case[0], case[2]).allows(case[1]) != case[3]]
    assert len(cases) == 124
    assert sorted((body.splitlines()[-1], url) for body, url, _, _ in wrong) == sorted(DEPARTURES)


def test_a_delay_does_not_split_a_group_and_is_for_the_agents_above_it():
    body = b"User-agent: rabbit-crawler\nCrawl-delay: 2\nUser-agent: other\nCrawl-delay: 30\nDisallow: /a"
    assert (Robots(body).allows(SITE + "/a"), Robots(body).crawl_delay_s) == (False, 2)


@pytest.mark.parametrize(
    ("delay", "seconds"), [("10s", 10), ("3 seconds", 3), ("0,5", 0.5), ("500ms", 0.5), ("1m", 60)]
)
def test_a_delay_with_a_unit(delay, seconds):
    assert Robots(f"User-agent: *\nCrawl-delay: {delay}".encode()).crawl_delay_s == seconds


@pytest.mark.parametrize("written", [b"%D0%C2%ce%c5", "新闻".encode("gbk")])
def test_escapes_that_are_not_utf8_do_not_collide(written):
    robots = Robots(b"User-agent: *\nDisallow: /" + written)
    assert [robots.allows(SITE + path) for path in ("/%D0%C2%CE%C5/1", "/%D1%C3%CF%C6/1")] == [False, True]
