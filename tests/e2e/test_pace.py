"""Pace as the crawled server sees it, and steering a crawl while it runs."""

import time
from email.utils import formatdate

import pytest

from tests.e2e.rig import assert_paced, fates, status, stored, wait_for_status
from tests.support.command import FLAT_OUT
from tests.support.parts import wait_for
from tests.support.site import Answer, linking, text


def test_the_default_rate_covers_every_port_and_a_slower_crawl_delay_wins(cli, site, new_site):
    other_port, delayed = new_site(host=site.host).grow(1), new_site().grow(2)
    delayed["/robots.txt"] = text("User-agent: *\nCrawl-delay: 1")
    cli.run("crawl", site.grow(2).url, other_port.url, delayed.url)
    assert_paced(site.visits + other_port.visits, 2)
    assert_paced(delayed.visits, 1)


def test_downloaders_and_crawls_share_one_rate(either_bus, cli, site):
    either_bus.downloaders = 3
    site.grow(20)
    if either_bus.is_service:
        cli.run("seed", site.url, "--rate", 20, "--name", "other")
    either_bus.crawl(site.url, "--rate", 20)
    if either_bus.is_service:
        wait_for_status(cli, lambda now: now.finished, "other")
    assert_paced(site.visits, 20)


def test_requests_in_flight_are_bounded_and_a_slow_host_holds_up_no_other(either_fetcher, cli, site, new_site):
    stuck = new_site()
    stuck["/"] = linking(*(f"/{number}" for number in range(20)))
    stuck.fallback = Answer(delay_s=100)
    either_fetcher.start(stuck.url, site.grow(50).url, *FLAT_OUT, "--per-host", 3, "--timeout", 200)
    wait_for_status(cli, lambda now: now.pages == 51 and stuck.in_flight == 3)
    assert stuck.most_in_flight == 3


def test_a_host_that_asks_for_a_rest_gets_it(either_bus, cli, new_site):
    asks = {
        new_site(): lambda: Answer(status=429, headers={"Retry-After": "2"}),
        new_site(): lambda: Answer(status=503, headers={"Retry-After": formatdate(time.time() + 3, usegmt=True)}),
        new_site(): lambda: Answer(status=429),
    }
    for site, ask in asks.items():
        site.grow(5)["/p1"] = lambda _, site=site, ask=ask: "rested" if site.paths.count("/p1") > 1 else ask()
    either_bus.crawl(*(site.url for site in asks), *FLAT_OUT, "--per-host", 1)
    for site in asks:
        at = [visit.path for visit in site.visits].index("/p1")
        assert site.visits[at + 1].at - site.visits[at].at > 1.8
        assert set(fates(cli, site.url).values()) == {200}


def test_errors_slow_a_host_and_success_brings_it_back(cli, site):
    site["/"] = linking(*(f"/{number}" for number in range(40)))
    site.fallback = lambda visit: Answer(status=500) if len(site.page_visits) <= 6 else visit.path
    cli.run("crawl", site.url, "--rate", 50, "--per-host", 1, "--retries", 0)
    gaps = site.gaps_s()
    assert max(gaps[4:8]) > 0.7
    assert min(gaps[-10:]) < 0.1
    assert_paced(site.visits, 50)


def test_a_host_that_never_gave_a_page_is_given_up(cli, site):
    site.fallback = Answer(status=500)
    seeds = "".join(f"{site.url}/{number}\n" for number in range(3000))
    cli.configure(f'allow_network = "{site.host}"')
    cli.run("crawl", "--seeds", "-", *FLAT_OUT, "--per-host", 16, "--retries", 0, "--timeout", 2, input=seeds, expect=1)
    now = status(cli)
    assert now.failed == 3000
    assert now.reasons[0].reason == "host given up"
    assert len(site.visits) < 100


def settled_count(site):
    """The number of requests, once a second has passed without one."""
    wait_for(lambda: time.monotonic() - site.visits[-1].at > 1)
    return len(site.visits)


def test_steering_is_felt_at_once_and_survives_a_restart(either_bus, cli, site):
    site.grow(300, fan=300)
    process = either_bus.start(site.url, "--rate", 0.02)
    limit = wait_for_status(cli, lambda now: now.hosts and "0.02 a second" in now.hosts[0].limit).hosts[0]
    assert (limit.host, limit.backlog) == (site.host, 1)

    cli.run("rate", site.host, 10)
    wait_for(lambda: len(site.visits) > 5)
    cli.run("pause")
    asked = settled_count(site)
    cli.run("exclude", "/p2*")
    process = either_bus.restart(process)
    wait_for_status(cli, lambda now: now.skipped > 100)
    assert "paused" in cli.run("status").stdout
    assert len(site.visits) == asked

    cli.run("resume")
    wait_for(lambda: len(site.visits) > asked + 15)
    assert_paced(site.visits, 10)
    assert not [visit for visit in site.visits[asked:] if visit.path.startswith("/p2")]
    with stored(cli) as crawl:
        assert crawl.why(site.url + "/p199").state == "pending"

    cli.run("cancel")
    assert process.wait(30) == 0
    now = status(cli)
    assert (now.state, now.pending, now.discovered) == ("cancelled", 0, 300)
    cli.run("rate", site.host, "unlimited")
    cli.run("resume")
    either_bus.crawl()
    assert [each.reason for each in status(cli).reasons] == ["excluded"]


@pytest.mark.parametrize("hosts", ["*.shop.localhost", "default"])
def test_a_rate_for_a_pattern_or_for_all(cli, new_site, hosts):
    site = new_site(host="127.0.0.1").grow(12)
    url = site.url.replace("127.0.0.1", "eu.shop.localhost")
    process = cli.start("crawl", url, "--rate", 0.01, "--allow-network", "127.0.0.1")
    wait_for(lambda: site.visits)
    cli.run("rate", hosts, 25)
    assert process.wait(30) == 0
    assert_paced(site.visits, 25)
