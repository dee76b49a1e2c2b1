"""What every fetcher does through a proxy."""

import base64
import threading
from dataclasses import replace

import pytest

from crawler.reasons import Fault
from tests.support import proxies
from tests.support.parts import free_port
from tests.support.wire import CLOSE, reply

SOCKS_HELLO = b"\5\0"


@pytest.fixture(scope="module", params=["http", "https", "socks5", "socks5h"])
def proxy(request, tmp_path_factory, authority):
    if request.param.startswith("socks"):
        with proxies.microsocks() as running:
            yield replace(running, scheme=request.param)
    else:
        with proxies.tinyproxy(tmp_path_factory.mktemp("proxy")) as plain, proxies.https_proxy(plain, authority) as tls:
            yield tls if request.param == "https" else plain


@pytest.fixture(params=["http", "https"])
def site(request, serve, certificate):
    return serve(reply(), certificate if request.param == "https" else None)


def test_a_page_comes_through_and_the_password_stays_behind(driver, proxy, site, ca_pem):
    for _ in range(2):
        response = driver.get(site.url + "a%7e?", proxy=proxy.url, ca_pem=ca_pem)
        assert (response.status, response.body.take()) == (200, b"hello")
        assert response.head.count(b"HTTP/1.") == 1
    driver.get(site.url + "a%7e?", ca_pem=ca_pem)
    assert [heard.target for heard in site.heard] == ["/a%7e?"] * 3
    assert not any("authorization" in name for heard in site.heard for name in heard.headers)


def test_a_site_that_holds_the_connection_open_gets_no_password_and_no_other_sites_request(
    driver, proxy, serve, ca_pem
):
    sites = [serve(reply(b"")), serve(reply(b""))]
    for site in sites * 2:
        assert driver.get(site.url, proxy=proxy.url, ca_pem=ca_pem).status == 200
    for site in sites:
        assert [(heard.target, "proxy-authorization" in heard.headers) for heard in site.heard] == [("/", False)] * 2


def test_a_sloppy_site_is_read_through_the_proxy_too(driver, proxy, site, ca_pem):
    site.answer = [b"HTTP/1.1 200 OK\r\nContent-Length: five\r\njust words\r\n\r\nhello", CLOSE]
    for _ in range(2):
        assert driver.get(site.url + "a", proxy=proxy.url, ca_pem=ca_pem).body.take() == b"hello"
    assert {(heard.target, "proxy-authorization" in heard.headers) for heard in site.heard} == {("/a", False)}


def test_a_wrong_password_is_the_proxys_fault(driver, proxy, site, ca_pem):
    assert driver.get(site.url, proxy=proxy.url, ca_pem=ca_pem).status == 200
    for url in (replace(proxy, password="hunter2").url, f"{proxy.scheme}://127.0.0.1:{proxy.port}"):
        failure = driver.get(site.url, proxy=url, ca_pem=ca_pem)
        assert failure.fault is Fault.PROXY
        assert "hunter2" not in failure.detail
    assert len(site.heard) == 1


def test_the_sites_faults_stay_its_own(driver, proxy, serve, authority, certificate, ca_pem):
    def get(url):
        return driver.get(url, proxy=proxy.url, ca_pem=ca_pem)

    assert get(f"https://127.0.0.1:{free_port()}/").fault is Fault.CONNECT
    assert get(serve(reply(), authority.issue_cert("other.test")).url).fault is Fault.CERTIFICATE
    assert get(serve([reply(), CLOSE]).url.replace("http", "https")).fault is Fault.TLS
    assert get(serve(reply(status=407), certificate).url).status == 407


def test_the_guard_checks_what_it_can(driver, proxy, site, ca_pem):
    options = {"proxy": proxy.url, "ca_pem": ca_pem, "allowed_networks": ()}
    for url in (site.url, site.url.replace("127.0.0.1", "localhost")):
        assert driver.get(url, **options).fault is Fault.PRIVATE_ADDRESS
    assert site.accepted == 0
    assert driver.get(site.url, allowed_endpoints=(("127.0.0.1", site.port),), **options).status == 200


@pytest.mark.parametrize("scheme", ["http", "https", "socks5"])
def test_a_proxy_that_is_not_there_never_means_direct(driver, site, serve, dns, scheme):
    answer = threading.Event()
    dns["slow.test"] = lambda: answer.wait(60) and ["127.0.0.1"]
    for address in (f"127.0.0.1:{free_port()}", "missing.test:1", f"slow.test:{free_port()}", "[broken"):
        failure = driver.get(site.url, proxy=f"{scheme}://me:hunter2@{address}", timeout_s=0.5)
        assert failure.fault is Fault.PROXY
        assert "hunter2" not in failure.detail
    answer.set()
    assert site.accepted == 0


def test_an_untrusted_proxy(driver, site, serve, certificate):
    assert driver.get(site.url, proxy=serve(reply(), certificate).url).fault is Fault.PROXY


@pytest.mark.parametrize(
    ("scheme", "answers", "fault"),
    [
        ("http", [[CLOSE]], Fault.PROXY),
        ("http", [[b"not http\r\n\r\n", CLOSE]], Fault.PROXY),
        ("http", [reply(status=407)], Fault.PROXY),
        ("http", [reply(status=403)], Fault.CONNECT),
        ("http", [reply(status=502)], Fault.CONNECT),
        ("http", [b""], Fault.TIMEOUT),
        ("https", [b""], Fault.PROXY),
        ("https", [reply()], Fault.PROXY),
        ("socks5", [b""], Fault.PROXY),
        ("socks5", [[CLOSE]], Fault.PROXY),
        ("socks5", [reply()], Fault.PROXY),
        ("socks5", [SOCKS_HELLO, [CLOSE]], Fault.PROXY),
        ("socks5", [SOCKS_HELLO, b""], Fault.TIMEOUT),
        ("socks5", [SOCKS_HELLO, b"\5\4\0\1" + bytes(6)], Fault.CONNECT),
        ("socks5", [SOCKS_HELLO, b"\5\7\0\1" + bytes(6)], Fault.PROXY),
    ],
)
def test_whose_fault_a_failed_tunnel_is(driver, serve, scheme, answers, fault):
    script = iter(answers)
    fake = serve(lambda _: next(script, [CLOSE]))
    assert driver.get("https://site.test/", proxy=f"{scheme}://127.0.0.1:{fake.port}", timeout_s=1).fault is fault


def test_names_resolve_at_the_proxy(driver, serve, dns):
    dns["proxy.test"] = ["127.0.0.1"]
    fake = serve(reply())
    url = f"http://m%40e:p%3A%2F%25@proxy.test:{fake.port}"
    assert driver.get("http://site.test/a", proxy=url, allowed_networks=()).status == 200
    assert fake.heard[0].target == "http://site.test/a"
    assert fake.heard[0].headers["proxy-authorization"] == "Basic " + base64.b64encode(b"m@e:p:/%").decode()
    script = iter([SOCKS_HELLO, b"\5\0\0\1" + bytes(6), reply()])
    socks = serve(lambda _: next(script))
    assert driver.get("http://site.test/a", proxy=f"socks5://127.0.0.1:{socks.port}").status == 200
