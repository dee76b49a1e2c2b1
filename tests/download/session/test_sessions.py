"""The requests fetcher with the user's own Session."""

import gzip
import runpy
import ssl
import threading
import time
from contextlib import ExitStack, closing
from pathlib import Path
from urllib.parse import parse_qsl

import pytest
import requests
from requests.auth import HTTPDigestAuth

from crawler.download.fetcher import Failure, Pacing
from crawler.download.session import login
from crawler.download.session.fetcher import RequestsFetcher
from crawler.reasons import Fault
from tests.support import proxies
from tests.support.parts import free_port
from tests.support.wire import Driver, drip, reply

FORM = b"""<form method=post action=/session><input type=hidden name=csrf value=t0ken>
<input name=username><input name=password type=password></form>"""
CHALLENGE = reply(status=401, head=b'WWW-Authenticate: Digest realm="r", nonce="n", qop="auth"\r\n')


@pytest.fixture
def using():
    with ExitStack() as stack:
        yield lambda factory: stack.enter_context(closing(Driver(RequestsFetcher(factory))))


@pytest.fixture
def form_login():
    return runpy.run_path(str(Path(__file__).parents[3] / "examples/form_login.py"))["log_in"]


@pytest.fixture
def members(serve, monkeypatch):
    def answer(heard):
        if heard.method == "POST":
            if dict(parse_qsl(heard.body.decode())) == {"csrf": "t0ken", "username": "me", "password": "hunter2"}:
                return reply(b"", 303, b"Location: /home\r\nSet-Cookie: id=in; Path=/\r\n")
        elif "id=in" in heard.headers.get("cookie", ""):
            return reply(b"<p>welcome")
        return reply(FORM)

    site = serve(answer)
    monkeypatch.setenv("LOGIN_URL", site.url + "login")
    monkeypatch.setenv("LOGIN_USER", "me")
    monkeypatch.setenv("LOGIN_PASSWORD", "hunter2")
    return site


def with_digest():
    session = requests.Session()
    session.auth = HTTPDigestAuth("me", "secret")
    return session


def test_the_example_logs_in_once_and_through_the_proxy(using, members, form_login, tmp_path):
    headers = (("User-Agent", "rabbit"), ("Cookie", "id=stale; other=1"))
    with proxies.tinyproxy(tmp_path) as proxy:
        responses = using(form_login).get_all([members.url + "page"] * 8, proxy=proxy.url, headers=headers)
    assert [response.body.take() for response in responses] == [b"<p>welcome"] * 8
    assert [heard.target for heard in members.heard] == ["/login", "/session", "/home"] + ["/page"] * 8
    assert all("tinyproxy" in heard.headers["via"] for heard in members.heard)
    assert {heard.headers["user-agent"] for heard in members.heard} == {"rabbit"}
    assert members.heard[-1].headers["cookie"] == "id=in; other=1"


def test_a_failed_login_is_not_tried_for_each_request(using, members, form_login, monkeypatch):
    monkeypatch.setenv("LOGIN_PASSWORD", "wrong")
    monkeypatch.setattr(login, "FIRST_RETRY_S", 1000)
    failures = using(form_login).get_all([members.url] * 5)
    assert {(failure.fault, failure.detail) for failure in failures} == {
        (Fault.LOGIN, "RuntimeError: the site asked for the password again")
    }
    assert len(members.heard) == 2


def test_a_failed_login_is_tried_later(using, members, form_login, monkeypatch):
    monkeypatch.setattr(login, "FIRST_RETRY_S", 0)
    driver = using(form_login)
    refused = driver.get(members.url, allowed_networks=())
    assert (refused.fault, members.accepted) == (Fault.LOGIN, 0)
    assert "--allow-network" in refused.detail
    assert driver.get(members.url).body.take() == b"<p>welcome"


def test_a_dead_proxy_is_not_a_failed_login(using, members, form_login):
    driver = using(form_login)
    assert driver.get(members.url, proxy=f"http://127.0.0.1:{free_port()}").fault is Fault.PROXY
    assert members.accepted == 0
    assert driver.get(members.url).body.take() == b"<p>welcome"


def test_a_factory_that_could_go_direct_is_not_called_behind_a_proxy(using, serve):
    calls, site = [], serve(reply())
    assert using(lambda: calls.append(1)).get(site.url, proxy=site.url).fault is Fault.LOGIN
    assert not calls


def test_factories_that_misbehave(using, serve):
    site, wake = serve(reply()), threading.Event()

    def leaky():
        raise ValueError("no luck at https://me:hunter2@site.test/in?password=hunter2")

    assert using(leaky).get(site.url).detail == "ValueError: no luck at https://site.test/in"
    assert "not a Session" in using(lambda: None).get(site.url).detail
    assert using(lambda: wake.wait(60)).get(site.url, timeout_s=0.2).fault is Fault.LOGIN
    wake.set()


def test_an_auth_plug_in_resends_and_signs_the_url_as_it_is(using, serve):
    site = serve(lambda heard: reply() if "authorization" in heard.headers else CHALLENGE)
    assert using(with_digest).get(site.url + "%7e").body.take() == b"hello"
    assert [heard.target for heard in site.heard] == ["/%7e"] * 2
    assert 'uri="/%7e"' in site.heard[1].headers["authorization"]


def test_limits_hold_for_what_a_plug_in_resends(using, serve):
    for answer, fault in [(drip(b"HTTP/1.1 200 OK\r\n\r\n"), Fault.TIMEOUT), (reply(bytes(999)), Fault.TOO_LARGE)]:
        site = serve(lambda heard, answer=answer: answer if "authorization" in heard.headers else CHALLENGE)
        assert using(with_digest).get(site.url, timeout_s=1, max_bytes=900).fault is fault


def test_a_hook_may_read_the_body_within_the_limit(using, serve):
    seen = []

    def factory(session):
        session.hooks["response"].append(lambda response, **_: seen.append(response.content))
        session.headers["User-Agent"] = "mine"
        return session

    packed = gzip.compress(bytes(5000))
    chunked = b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%b\r\n0\r\n\r\n" % (len(packed), packed)
    site, driver = serve(b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n" + chunked), using(factory)
    assert driver.get(site.url, headers=(("User-Agent", "rabbit"),)).body.take() == packed
    assert (seen, site.heard[0].headers["user-agent"]) == ([bytes(5000)], "mine")
    assert driver.get(site.url, max_bytes=1000).fault is Fault.TOO_LARGE


def test_a_session_cannot_turn_verification_off(using, serve, certificate):
    def careless():
        session = requests.Session()
        session.verify = False
        session.mount("https://127.0.0.1", requests.adapters.HTTPAdapter())
        return session

    assert using(careless).get(serve(reply(), certificate).url).fault is Fault.CERTIFICATE


def test_a_session_presents_its_client_certificate(using, serve, authority, certificate, ca_pem, tmp_path):
    site = serve(reply(), certificate)
    site.tls.verify_mode = ssl.CERT_REQUIRED
    authority.configure_trust(site.tls)
    authority.issue_cert("me.test").private_key_and_cert_chain_pem.write_to_path(tmp_path / "me.pem")

    def factory(session):
        session.cert = str(tmp_path / "me.pem")
        return session

    assert using(factory).get(site.url, ca_pem=ca_pem).status == 200
    assert isinstance(using(None).get(site.url, ca_pem=ca_pem), Failure)


def test_a_login_and_the_page_after_it_keep_the_hosts_pace(using, members, form_login):
    started_at = time.monotonic()
    assert using(form_login).get(members.url + "page", pacing=Pacing(host_gap_s=0.1)).status == 200
    assert [heard.target for heard in members.heard] == ["/login", "/session", "/home", "/page"]
    assert all(at - started_at > 0.099 * number for number, at in enumerate(members.heard_at))
