"""Crawls through tinyproxy and microsocks."""

import json
from contextlib import ExitStack, closing

import pytest
import trustme

from tests.e2e.rig import assert_paced, fates, status, wait_for_status
from tests.support import proxies
from tests.support.command import FLAT_OUT
from tests.support.parts import free_port, wait_for
from tests.support.site import linking
from tests.support.wire import WireServer, reply


@pytest.fixture
def tinyproxy(tmp_path_factory):
    """Starts one, and returns it with a function that counts the requests it was asked to pass on."""

    def start():
        folder = tmp_path_factory.mktemp("tinyproxy")
        proxy = stack.enter_context(proxies.tinyproxy(folder))
        return proxy, lambda: (folder / "tinyproxy.log").read_text().count("Request (file descriptor")

    with ExitStack() as stack:
        yield start


def came_by_tinyproxy(site):
    return ["tinyproxy" in visit.headers.get("via", "") for visit in site.visits]


def test_http_and_https_go_through_a_rotating_pool(every_way, cli, site, tinyproxy):
    (first, first_count), (second, second_count) = tinyproxy(), tinyproxy()
    authority = trustme.CA()
    authority.cert_pem.write_to_path(cli.folder / "ca.pem")
    with closing(WireServer(reply(b"<html>safe"), authority.issue_cert("127.0.0.1"))) as secure:
        words = ("--proxy", first.url, "--proxy", second.url, "--ca-file", "ca.pem", "--rate", 20)
        every_way.crawl(site.grow(15).url, secure.url, *words)
    assert status(cli).pages == 16
    assert all(came_by_tinyproxy(site))
    assert min(first_count(), second_count()) > 0
    assert first_count() + second_count() > len(site.visits)
    assert not any("proxy-authorization" in each.headers for each in site.visits + secure.heard)
    assert_paced(site.visits, 20)


def test_socks_with_a_wrong_password_waits_until_it_is_put_right(either_fetcher, cli, site):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(cli.folder / "ca.pem")
    answer = reply(b"<html>safe")
    with proxies.microsocks() as socks, closing(WireServer(answer, authority.issue_cert("127.0.0.1"))) as secure:
        wrong = f"socks5://{proxies.USER}:wrong-pw@127.0.0.1:{socks.port}"
        process = either_fetcher.start(site.grow(5).url, secure.url, "--proxy", wrong, "--ca-file", "ca.pem", *FLAT_OUT)
        wait_for_status(cli, lambda now: now.warnings)
        assert not site.visits
        assert not secure.accepted
        cli.run("proxy", "add", socks.url)
        assert process.wait(30) == 0
    assert status(cli).pages == 6
    assert "wrong-pw" not in cli.log


def test_with_no_working_proxy_the_crawl_waits_and_keeps_its_secret(either_bus, cli, site, tinyproxy):
    dead = f"http://me:hunter2@127.0.0.1:{free_port()}"
    process = either_bus.start(site.grow(8).url, "--proxy", dead, "--retries", 0, *FLAT_OUT)
    now = wait_for_status(cli, lambda now: any("no working proxy" in warning for warning in now.warnings))
    assert (now.pending, now.failed, site.visits) == (1, 0, [])
    wait_for(lambda: "no working proxy" in cli.log)
    said = [cli.run(*words) for words in (("status",), ("status", "--json"), ("proxy", "list"), ("why", site.url))]
    listed = json.loads(cli.run("proxy", "list", "--json").stdout)
    assert [(each["url"], each["state"] != "ready") for each in listed] == [(dead.replace("hunter2", "***"), True)]

    cli.run("proxy", "add", tinyproxy()[0].url)
    assert process.wait(30) == 0
    assert set(fates(cli, site.url).values()) == {200}
    assert all(came_by_tinyproxy(site))
    said.append(cli.run("export", "urls"))
    assert "hunter2" not in cli.log + "".join(done.stdout + done.stderr for done in said)


def test_routes_choose_a_pool_or_none_and_an_emptied_pool_is_not_direct(cli, new_site, tinyproxy):
    routed, direct = new_site(), new_site().grow(3)
    routed.fallback = lambda visit: linking(f"/{len(routed.visits)}", says=visit.path)
    proxy, _ = tinyproxy()
    cli.run("proxy", "add", proxy.url, "--pool", "abroad")
    cli.run("proxy", "route", "*", "abroad")
    cli.run("proxy", "route", direct.host, "direct")
    cli.start("crawl", routed.url, direct.url, "--rate", 20)
    wait_for(lambda: len(routed.visits) > 3 and len(direct.visits) == 4)
    cli.run("proxy", "remove", f"http://127.0.0.1:{proxy.port}", "--pool", "abroad")
    wait_for_status(cli, lambda now: any("is empty" in warning for warning in now.warnings))
    assert all(came_by_tinyproxy(routed))
    assert not any(came_by_tinyproxy(direct))


def test_names_resolve_at_the_proxy(either_fetcher, cli):
    with closing(WireServer(reply(b"<html>from afar"))) as proxy:
        either_fetcher.crawl("http://blocked.localhost/", "http://only-the-proxy-knows.invalid/", "--proxy", proxy.url)
    # Through a proxy the guard still knows a localhost name for what it is.
    assert [heard.target for heard in proxy.heard] == [
        "http://only-the-proxy-knows.invalid/robots.txt",
        "http://only-the-proxy-knows.invalid/",
    ]


def test_proxy_variables_and_netrc_are_ignored(either_fetcher, cli, site, new_site):
    decoy = new_site()
    (cli.folder / ".netrc").write_text(f"machine {site.host} login me password hunter2")
    cli.env |= {"http_proxy": decoy.url, "ALL_PROXY": decoy.url, "no_proxy": "", "HOME": str(cli.folder)}
    either_fetcher.crawl(site.grow(1).url, *FLAT_OUT)
    assert not decoy.visits
    assert not any("authorization" in visit.headers for visit in site.visits)


def test_a_crawl_follows_the_proxy_variables_and_stores_none(cli, site):
    with closing(WireServer(reply(b"<p>by proxy", head=b"Content-Type: text/html\r\n"))) as proxy:
        cli.env["http_proxy"] = proxy.url.replace("//", "//s3cret@")
        done = cli.run("crawl", "http://far.test/", site.grow(2).url, *FLAT_OUT)
    assert [heard.target for heard in proxy.heard] == ["http://far.test/robots.txt", "http://far.test/"]
    assert site.paths == ["/", "/p1"]
    assert "$http_proxy" in done.stderr
    assert not any(b"s3cret" in path.read_bytes() for path in cli.data.rglob("*") if path.is_file())


def test_a_dead_proxy_in_a_variable_makes_the_crawl_wait(cli):
    cli.env["all_proxy"] = f"http://s3cret@127.0.0.1:{free_port()}"
    cli.start("crawl", "https://far.test/")
    wait_for(lambda: "no working proxy in the pool '$all_proxy'" in cli.log)
    assert (cli.status()["pending"], "s3cret" in cli.log) == (1, False)


def test_seed_says_that_the_service_ignores_the_variables(cli, broker_url):
    cli.env["https_proxy"] = f"http://127.0.0.1:{free_port()}"
    assert "does not follow $https_proxy" in cli.run("seed", "https://far.test/").stderr


def test_a_deleted_crawls_proxy_is_not_the_next_ones(cli, site, tinyproxy):
    proxy, _ = tinyproxy()
    cli.run("crawl", site.grow(1).url, "--proxy", proxy.url, *FLAT_OUT)
    cli.run("proxy", "route", "*.example.org", "default")
    cli.run("delete", "--yes")
    cli.run("crawl", site.url, *FLAT_OUT)
    assert came_by_tinyproxy(site) == [True, True, False, False]
    listed = json.loads(cli.run("proxy", "list", "--json").stdout)
    assert [(each["pool"], each["hosts"]) for each in listed] == [("default-routes-1", ["*.example.org"])]
