"""What every fetcher does on a direct route."""

import asyncio
import errno
import gzip
import os
import socket
import threading

import pytest
import trustme

from crawler.download.curl import body
from crawler.download.fetcher import Failure
from crawler.reasons import Fault
from tests.support.parts import free_port, wait_for
from tests.support.wire import CLOSE, drip, reply

OK = b"HTTP/1.1 200 OK\r\n"
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"
CHUNKS = b"2;x=y\r\nhe\r\n3\r\nllo\r\n0\r\n\r\n"


def test_a_page_comes_as_it_was_sent_on_a_kept_connection(driver, serve):
    packed = gzip.compress(b"hello")
    sent = reply(packed, 404, b"Content-Encoding: gzip\r\nSet-Cookie: a=1\r\nX: \xe4\xb8\xad\r\n")
    site = serve(sent)
    for _ in range(3):
        response = driver.get(site.url)
        assert (response.status, response.head + response.body.take()) == (404, sent)
    assert site.accepted == 1
    assert [heard.headers for heard in site.heard] == [{"host": f"127.0.0.1:{site.port}"}] * 3


def test_headers_are_sent_as_given_and_only_once(driver, serve):
    site = serve(reply())
    driver.get(site.url, headers=(("User-Agent", "me"), ("Cookie", "a=\xe9; b=2"), ("X-Empty", ""), ("X-Name", "中")))
    driver.get(site.url)
    host = {"host": f"127.0.0.1:{site.port}"}
    assert [heard.headers for heard in site.heard] == [
        host | {"user-agent": "me", "cookie": "a=\xe9; b=2", "x-empty": "", "x-name": "\xe4\xb8\xad"},
        host,
    ]


@pytest.mark.parametrize("target", ["/a?", "/%7e%2f%zz%", "//a/../b/./", "/[1-3]|^?q={a,b}`\\", "/" + "a" * 9000])
def test_the_url_is_sent_as_it_is(driver, serve, target):
    site = serve(reply())
    driver.get(site.url[:-1] + target)
    assert site.heard[0].target == target


def test_a_request_that_cannot_be_made_is_not(driver, serve):
    site = serve(reply())
    for url in [
        "file:///nothing",
        site.url.replace("http", "ftp"),
        site.url + "a b",
        site.url + "\r\nX: 1",
        "http://[",
    ]:
        assert driver.get(url).fault is Fault.BAD_REQUEST
    for header in [("X", "secret\r\nY: 1"), ("X: 1", "secret")]:
        failure = driver.get(site.url, headers=(header,))
        assert failure.fault is Fault.BAD_REQUEST
        assert "secret" not in failure.detail
    assert site.accepted == 0


def test_proxy_variables_and_netrc_are_ignored(driver, serve, monkeypatch, tmp_path):
    site, proxy = serve(reply(b"direct")), serve(reply(b"proxied"))
    (tmp_path / ".netrc").write_text("default login me password secret\n")
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("http_proxy", "all_proxy", "HTTP_PROXY"):
        monkeypatch.setenv(name, proxy.url)
    monkeypatch.setenv("no_proxy", "")
    assert driver.get(site.url).body.take() == b"direct"
    assert "authorization" not in site.heard[0].headers
    monkeypatch.setenv("no_proxy", "*")
    assert driver.get(site.url, proxy=proxy.url).body.take() == b"proxied"
    assert driver.get(site.url).body.take() == b"direct"


SLOPPY = {
    "bare LF": b"HTTP/1.1 200 OK\nContent-Length: 5\n\nhello",
    "no reason": b"HTTP/1.1 200\r\nContent-Length: 5\r\n\r\nhello",
    "1xx": b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Hints\r\nLink: </a>\r\n\r\n" + reply(),
    "two lengths": reply(head=b"Content-Length: 5\r\n"),
    "a list of lengths": OK + b"Content-Length: 5, 5\r\n\r\nhello",
    "spaces": OK + b"Bad Name: 1\r\nContent-Length :   5  \r\n\r\nhello",
    "long header": reply(head=b"X: " + b"a" * 90_000 + b"\r\n"),
    "huge header": reply(head=b"X: " + b"a" * 250_000 + b"\r\n"),
    "many headers": reply(head=b"X: a\r\n" * 500),
    "excess": reply() + b"more",
    "chunks": CHUNKED + CHUNKS,
    "trailers": CHUNKED + CHUNKS[:-2] + b"X: 1\r\n\r\n",
    "chunks and a length": OK + b"Content-Length: 2\r\nTransfer-Encoding: Chunked\r\n\r\n" + CHUNKS,
    "chunked twice": OK + b"Transfer-Encoding: chunked\r\n" * 2 + b"\r\n" + CHUNKS,
    "identity, chunked": OK + b"Transfer-Encoding: identity, chunked\r\n\r\n" + CHUNKS,
    "unknown transfer coding": reply(head=b"Transfer-Encoding: none\r\n"),
    "unknown content coding": reply(head=b"Content-Encoding: utf-8\r\n"),
    "ends at close": [b"HTTP/1.0 200 OK\r\n\r\nhello", CLOSE],
    "no last line": [CHUNKED + CHUNKS[:-2], CLOSE],
    "byte by byte": [bytes([byte]) for byte in CHUNKED + CHUNKS],
    "no colon": reply(head=b"just words\r\n"),
    "a length that is no number": [OK + b"Content-Length: five\r\n\r\nhello", CLOSE],
}


@pytest.mark.parametrize("name", SLOPPY)
def test_what_browsers_forgive(driver, serve, name):
    site = serve(SLOPPY[name])
    for _ in range(2):
        response = driver.get(site.url, timeout_s=3)
        assert not isinstance(response, Failure)
        assert (response.status, response.body.take()) == (200, b"hello")
        assert response.head.startswith(b"HTTP/1.1 200" if name != "ends at close" else b"HTTP/1.0 200")
        assert response.head.count(b"\n") == response.head.count(b"\r\n")


def test_a_sloppy_site_is_asked_twice_at_most_once(driver, serve):
    site = serve(SLOPPY["no colon"])
    assert [driver.get(site.url).status for _ in range(5)] == [200] * 5
    assert len(site.heard) <= 6


@pytest.mark.parametrize("head", [b"", b"just words\r\n"], ids=["tidy", "sloppy"])
def test_a_method_and_a_body_go_with_their_own_request_only(driver, serve, certificate, ca_pem, head):
    site = serve(lambda heard: reply(heard.body, head=head), certificate)
    driver.get(site.url, ca_pem=ca_pem)
    site.heard.clear()
    large, as_json = os.urandom(3_000_000), (("Content-Type", "application/json"),)
    asked = [("POST", large, ()), ("PUT", b'{"a":\0}', as_json), ("POST", b"", ()), ("GET", b"", ())]
    for method, sent, headers in asked:
        answer = driver.get(site.url, method=method, body=sent, headers=headers, ca_pem=ca_pem, max_bytes=2**22)
        assert answer.body.take() == sent
    assert [(heard.method, sorted(heard.headers)) for heard in site.heard] == [
        ("POST", ["content-length", "host"]),
        ("PUT", ["content-length", "content-type", "host"]),
        ("POST", ["content-length", "host"]),
        ("GET", ["host"]),
    ]
    assert driver.get(site.url, method="GET / HTTP/1.1\r\nX:", ca_pem=ca_pem).fault is Fault.BAD_REQUEST


@pytest.mark.parametrize("options", [{"method": "HEAD"}, {"head_only": True}], ids=str)
@pytest.mark.parametrize("head", [b"", b"just words\r\n"], ids=["tidy", "sloppy"])
def test_it_can_stop_after_the_headers(driver, serve, options, head):
    site = serve(OK + head + b"Content-Length: 999999999\r\n\r\n")
    for _ in range(2):
        response = driver.get(site.url, **options)
        assert (response.status, response.body.take()) == (200, b"")
        assert response.headers() == [("Content-Length", "999999999")]
    assert {heard.method for heard in site.heard} == {options.get("method", "GET")}


def test_folded_lines_are_joined(driver, serve):
    assert b"\r\nX: a b\r\n" in driver.get(serve(reply(head=b"X: a\r\n\t b\r\n")).url).head


@pytest.mark.parametrize("status", [204, 304])
def test_some_statuses_have_no_body(driver, serve, status):
    response = driver.get(serve(b"HTTP/1.1 %d X\r\nContent-Length: 99999999\r\n\r\n" % status).url)
    assert (response.status, response.body.take()) == (status, b"")


BROKEN = {
    "silent close": ([CLOSE], Fault.DROPPED),
    "cut head": ([OK + b"X: 1\r\n", CLOSE], Fault.DROPPED),
    "cut body": ([reply()[:-1], CLOSE], Fault.CUT_BODY),
    "no body": ([reply()[:-5], CLOSE], Fault.CUT_BODY),
    "cut chunks": ([CHUNKED + b"5\r\nhello\r\n", CLOSE], Fault.CUT_BODY),
    "bad chunks": (CHUNKED + b"zz\r\nhello\r\n", Fault.CUT_BODY),
    "not http": (b"SSH-2.0-OpenSSH\r\n", Fault.BAD_RESPONSE),
    "lengths disagree": (reply(head=b"Content-Length: 4\r\n"), Fault.BAD_RESPONSE),
    "endless head": (OK + (b"X: " + b"a" * 1000 + b"\r\n") * 400, Fault.BAD_RESPONSE),
    "endless line": (OK + b"X: " + b"a" * 400_000, Fault.BAD_RESPONSE),
    "announced too large": (OK + b"Content-Length: 101\r\n\r\n", Fault.TOO_LARGE),
    "too large": (OK + b"\r\n" + b"x" * 101, Fault.TOO_LARGE),
    "too many chunks": (CHUNKED + b"1\r\nx\r\n" * 101, Fault.TOO_LARGE),
}


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_response_has_its_reason(driver, serve, name):
    answer, fault = BROKEN[name]
    assert driver.get(serve(answer).url, max_bytes=100, timeout_s=3).fault is fault
    assert driver.get(serve(reply()).url).body.take() == b"hello"


def test_the_limit_counts_the_body_alone_and_may_truncate(driver, serve):
    for answer in (reply(), CHUNKED + CHUNKS):
        site = serve(answer)
        assert driver.get(site.url, max_bytes=5).body.take() == b"hello"
        assert driver.get(site.url, max_bytes=4, truncate=True).body.take() == b"hell"
    assert driver.get(serve(drip(OK + b"\r\n")).url, max_bytes=3, truncate=True).body.take() == b"xxx"


@pytest.mark.parametrize("location", [b"/next", b"http://[\xff"])
def test_a_redirect_is_neither_followed_nor_read(driver, serve, location):
    site = serve(drip(b"HTTP/1.1 302 Found\r\nLocation: %b\r\n\r\n" % location))
    response = driver.get(site.url)
    assert (response.status, response.body.take(), len(site.heard)) == (302, b"", 1)
    assert location in response.head


def test_a_redirect_with_a_cut_body_still_counts(driver, serve):
    assert driver.get(serve([reply(status=301, head=b"Location: /next\r\n")[:-1], CLOSE]).url).status == 301


@pytest.mark.parametrize("start", [None, OK + b"X: ", OK + b"\r\n"], ids=["silence", "head", "body"])
def test_the_deadline_is_total(driver, serve, start):
    site = serve(drip(start) if start else b"")
    assert driver.get(site.url, timeout_s=0.3).fault is Fault.TIMEOUT
    wait_for(lambda: site.ended or not site.accepted)


def test_a_connection_that_the_server_dropped_is_replaced(driver, serve):
    answers = iter([reply(), [CLOSE], reply(b"again")])
    site = serve(lambda _: next(answers))
    assert [driver.get(site.url).body.take() for _ in range(2)] == [b"hello", b"again"]


def test_nobody_listening(driver):
    assert driver.get(f"http://127.0.0.1:{free_port()}/").fault is Fault.CONNECT
    assert driver.sent == 0


def test_names(driver, serve, dns):
    site = serve(reply())
    dns["site.test"] = dns["a_b.test."] = ["127.0.0.2", "127.0.0.1"]
    for host in ("site.test", "a_b.test.", "localhost", "app.localhost"):
        assert driver.get(f"http://{host}:{site.port}/").status == 200
        assert site.heard[-1].headers["host"] == f"{host}:{site.port}"
    assert driver.get(f"http://missing.test:{site.port}/").fault is Fault.DNS


def test_ipv6(driver, serve):
    try:
        site = serve(reply(), host="::1")
    except OSError:
        pytest.skip("no IPv6 on loopback")
    assert driver.get(site.url).status == 200
    assert driver.get(site.url, allowed_networks=()) == Failure(Fault.PRIVATE_ADDRESS, "::1")


def test_slow_names_hold_up_nothing(driver, serve, dns):
    site, answer = serve(reply()), threading.Event()
    slow = [f"slow{number}.test" for number in range(30)]
    dns.update(dict.fromkeys(slow, lambda: answer.wait(60) and ["127.0.0.1"]), **{"site.test": ["127.0.0.1"]})
    failures = driver.get_all([f"http://{host}:{site.port}/" for host in slow], timeout_s=0.2)
    assert {failure.fault for failure in failures} == {Fault.TIMEOUT}
    assert driver.get(f"http://site.test:{site.port}/").status == 200
    answer.set()
    assert driver.get(f"http://slow0.test:{site.port}/").status == 200
    assert len(site.heard) == 2


def test_cancel_drops_the_connection_and_calls_nothing(driver, serve):
    site, calls = serve(b""), []

    async def cancel():
        driver.start(serve(b"").url, lambda: calls.append("sent"), calls.append).cancel()
        driver.start("nonsense", lambda: calls.append("sent"), calls.append).cancel()
        transfer = driver.start(site.url, lambda: None, calls.append)
        while not site.heard:
            await asyncio.sleep(0.01)
        transfer.cancel()
        transfer.cancel()

    driver.run(cancel())
    assert driver.get(serve(reply()).url).status == 200
    wait_for(lambda: site.ended)
    assert not calls


def test_callbacks_may_start_and_cancel_and_raise(driver, serve):
    site, stalled = serve(reply()), serve(b"")

    async def chain():
        done = asyncio.Future()

        def on_sent():
            first.cancel()
            driver.start(site.url, lambda: 1 / 0, done.set_result)

        first = driver.start(stalled.url, on_sent, done.set_result)
        return await done

    assert driver.run(chain()).status == 200
    assert isinstance(driver.errors.pop()["exception"], ZeroDivisionError)


def test_many_at_once_get_their_own_answers(driver, serve):
    site = serve(lambda heard: reply(heard.target.encode()))
    responses = driver.get_all([f"{site.url}{number}" for number in range(60)])
    assert [response.body.take() for response in responses] == [b"/%d" % number for number in range(60)]


def test_bodies_past_the_budget_wait_on_disk_and_a_full_disk_passes(driver, serve, monkeypatch):
    monkeypatch.setattr(body, "shared_spool", body.Spool(2 * body.BLOCK_BYTES))
    content = os.urandom(700_000)
    site = serve(reply(content))
    responses = driver.get_all([site.url] * 4)
    assert body.shared_spool.free_bytes == 0
    assert [response.body.take() for response in responses] == [content] * 4
    assert body.shared_spool.free_bytes == 2 * body.BLOCK_BYTES

    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "pwrite", full)
        failure = driver.get(site.url)
    assert failure.fault is Fault.CUT_BODY
    assert "No space" in failure.detail
    assert driver.get(site.url).body.take() == content


def test_the_guard_refuses_before_connecting(driver, serve, dns):
    site = serve(reply())
    dns["site.test"] = ["127.0.0.1"]
    for host in ("127.0.0.1", "localhost", "site.test", "2130706433", "[::ffff:7f00:1]"):
        failure = driver.get(f"http://{host}:{site.port}/", allowed_networks=())
        assert failure.fault is Fault.PRIVATE_ADDRESS
        assert "127.0.0.1" in failure.detail or "7f00:1" in failure.detail
    assert site.accepted == 0


def test_the_guard_holds_for_each_address_of_a_name_and_for_pooled_connections(driver, serve, dns):
    site = serve(reply())
    dns["site.test"] = ["127.0.0.1", "127.0.0.2"]
    url = f"http://site.test:{site.port}/"
    assert driver.get(url, allowed_networks=("127.0.0.2",)).fault is Fault.CONNECT
    assert site.accepted == 0
    assert driver.get(url, allowed_networks=(), allowed_endpoints=(("localhost", site.port),)).status == 200
    assert driver.get(url, allowed_networks=("127.0.0.2",)).fault in (Fault.PRIVATE_ADDRESS, Fault.CONNECT)
    assert driver.get(url, allowed_networks=()).fault is Fault.PRIVATE_ADDRESS
    assert len(site.heard) == 1


def test_tls_is_verified_for_each_crawl(driver, serve, certificate, ca_pem, dns):
    site = serve(reply(), certificate)
    dns["other.test"] = dns["site.test."] = ["127.0.0.1"]
    assert driver.get(site.url).fault is Fault.CERTIFICATE
    assert driver.get(site.url, ca_pem="# 中文\r\n" + ca_pem).body.take() == b"hello"
    assert driver.get(site.url).fault is Fault.CERTIFICATE
    assert driver.get(site.url, ca_pem=trustme.CA().cert_pem.bytes().decode()).fault is Fault.CERTIFICATE
    assert driver.get(f"https://other.test:{site.port}/", ca_pem=ca_pem).fault is Fault.CERTIFICATE
    assert driver.get(f"https://site.test.:{site.port}/", ca_pem=ca_pem).status == 200


def test_ssl_cert_file_replaces_the_roots(driver, serve, authority, certificate, monkeypatch, tmp_path):
    authority.cert_pem.write_to_path(tmp_path / "roots.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "roots.pem"))
    site = serve(reply(), certificate)
    assert driver.get(site.url).status == 200
    assert driver.get(site.url, ca_pem=trustme.CA().cert_pem.bytes().decode()).status == 200


def test_tls_faults(driver, serve, certificate, ca_pem):
    assert driver.get(serve([reply(status=400), CLOSE]).url.replace("http", "https")).fault is Fault.TLS
    assert driver.get(serve([CLOSE]).url.replace("http", "https")).fault is Fault.TLS
    with socket.create_server(("127.0.0.1", 0)) as silent:
        assert driver.get(f"https://127.0.0.1:{silent.getsockname()[1]}/", timeout_s=0.2).fault is Fault.TIMEOUT
    assert driver.get(serve([reply()[:-1], CLOSE], certificate).url, ca_pem=ca_pem).fault is Fault.CUT_BODY


def test_tls_may_end_without_a_goodbye(driver, serve, certificate, ca_pem):
    response = driver.get(serve([OK + b"\r\nhello", CLOSE], certificate).url, ca_pem=ca_pem)
    assert not isinstance(response, Failure)
    assert response.body.take() == b"hello"
