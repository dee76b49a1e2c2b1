"""The jars, whose short cuts must change no header."""

import itertools
import time
from email.message import Message
from http.cookiejar import CookieJar
from types import SimpleNamespace
from urllib.request import Request

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.schedule.leasing.cookies import MAX_PAGE_COOKIE_CHARS, Jars
from crawler.settings import Settings
from crawler.store import open_store

CRAWLS = itertools.count(1)
PATHS = st.sampled_from(["/", "/a", "/a/", "/a/b", "/ab", "/a/b/c", "/%61/b"])
URLS = st.builds("{}://site.test{}".format, st.sampled_from(["http", "https"]), PATHS)
ENDINGS = st.sampled_from(["", "; Path=/", "; path=/a", "; Path=/a/", "; Path=/; Secure", "; Path=/; Max-Age=0"])
LINES = st.builds("{}={}{}".format, st.sampled_from("xy"), st.integers(0, 9), ENDINGS)


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    with open_store(Settings(data=str(tmp_path_factory.mktemp("jars"))), create=True) as store:
        yield store


def pairs(header):
    return sorted((header or "").split("; "))


@settings(max_examples=60)
@given(st.lists(st.tuples(URLS, st.none() | LINES), max_size=25))
def test_the_header_is_the_one_that_a_plain_jar_gives(db, steps):
    jars, plain, crawl_id = Jars(db, ()), CookieJar(), next(CRAWLS)
    for url, line in steps:
        request, headers = Request(url), Message()
        if line:
            headers["Set-Cookie"] = line
            plain.extract_cookies(SimpleNamespace(info=lambda headers=headers: headers), request)
            jars.take(crawl_id, url, [line], on_redirect=False)
        else:
            plain.add_cookie_header(request)
            assert pairs(jars.header(crawl_id, url)) == pairs(request.get_header("Cookie"))


def test_a_cookie_expires(db, monkeypatch):
    jars, crawl_id, now = Jars(db, ()), next(CRAWLS), time.time()
    jars.take(crawl_id, "http://site.test/", ["brief=1; Max-Age=500", "lasting=1"], on_redirect=False)
    assert pairs(jars.header(crawl_id, "http://site.test/")) == ["brief=1", "lasting=1"]
    monkeypatch.setattr(time, "time", lambda: now + 1000)
    assert jars.header(crawl_id, "http://site.test/") == "lasting=1"


def test_a_new_cookie_on_every_page_does_not_outgrow_a_header_or_push_the_login_out(db):
    jars, crawl_id, url = Jars(db, ()), next(CRAWLS), "http://site.test/"
    jars.take(crawl_id, url, ["login=1"], on_redirect=True)
    for number in range(30):
        jars.take(crawl_id, url, [f"a{number}={'x' * 500}"], on_redirect=False)
    jars.take(crawl_id, url, ["login=2"], on_redirect=False)
    jars.flush()
    header = Jars(db, ()).header(crawl_id, url)
    assert "login=2" in pairs(header)
    assert MAX_PAGE_COOKIE_CHARS - 600 < len(header) <= MAX_PAGE_COOKIE_CHARS
