"""One server under many names, on the simulated clock."""

import itertools
from bisect import bisect_left
from contextlib import ExitStack, closing

import pytest

from crawler.commands import AddProxy, Pause, Resume, SetRate
from tests.schedule.model import Resource, Robots, Web
from tests.schedule.world import Weather, World


@pytest.fixture
def crawl(tmp_path):
    """Seeds so many pages of each host, all on one address unless `apart`."""

    def start(hosts, pages, *, schedulers=1, apart=(), robots=None, takes_s=0.01, **options):
        urls = [f"http://{host}/{number}" for host in hosts for number in range(pages)]
        web = Web({url: Resource(text=url, takes_s=takes_s) for url in urls}, robots or {})
        world = stack.enter_context(closing(World(tmp_path, web, schedulers=schedulers)))
        world.addresses = {host: "192.0.2.1" for host in hosts if host not in apart}
        world.seed(*urls, **options)
        return world

    with ExitStack() as stack:
        yield start


def names(count):
    return [f"site{number}.test" for number in range(count)]


def most_in(requests, seconds):
    times = sorted(each.at for each in requests)
    return max(bisect_left(times, at + seconds - 1e-4) - index for index, at in enumerate(times))


def rate_of(requests):
    times = [each.at for each in requests]
    return (len(times) - 1) / (max(times) - min(times))


@pytest.mark.parametrize("schedulers", [1, 2, 4])
def test_many_names_get_the_rate_of_one_address_from_the_first_request(crawl, schedulers):
    world = crawl(names(60), 3, schedulers=schedulers)
    world.finish()
    assert world.status().pages == 180
    assert most_in(world.requests, 1) <= 22
    assert 17 < rate_of(world.requests) <= 20.2


def test_a_busy_address_holds_up_no_other_and_its_hosts_take_turns(crawl):
    world = crawl([*names(40), "alone.test"], 10, apart=["alone.test"])
    world.run(8)
    assert rate_of([each for each in world.requests if each.host == "alone.test"]) > 1.9
    asked = [sum(each.host == host for each in world.requests) for host in names(40)]
    assert max(asked) - min(asked) <= 2
    assert "the rate for its address, which other hosts share" in {
        each.limit for each in world.leader.live.now.hosts.values()
    }


@pytest.mark.parametrize(
    ("hosts", "options", "rate"),
    [
        (1, {"rate": 50}, 50),
        (4, {"rate": 50}, 50),
        (4, {"rate": 10, "rate_per_address": 25}, 25),
        (4, {"rate": 10, "rate_per_address": 1}, 10),
        (4, {"rate": 10, "rate_per_address": None}, 40),
        (4, {"rate": None, "rate_per_address": 30}, 30),
    ],
    ids=str,
)
@pytest.mark.parametrize("schedulers", [1, 2])
def test_the_option_and_the_hosts_own_rate(crawl, hosts, options, rate, schedulers):
    world = crawl(names(hosts), 240 // hosts, schedulers=schedulers, **options)
    world.finish()
    assert 0.85 * rate < rate_of(world.requests) < 1.05 * rate


def test_no_limit_on_the_host_means_none_on_the_address(crawl):
    world = crawl(names(30), 5, rate=None)
    world.finish()
    assert rate_of(world.requests) > 200


def test_behind_a_proxy_no_name_is_looked_up_and_a_domain_counts_as_one_server(crawl):
    hosts = [f"n{number}.example.org" for number in range(40)]
    world = crawl(hosts, 0)
    world.command(AddProxy("default", "http://proxy.test:1"))
    world.addresses = None
    world.seed(*(f"http://{host}/" for host in hosts))
    world.finish()
    assert most_in(world.requests, 1) <= 21


def test_the_line_survives_mishaps_a_pause_and_a_crash(crawl):
    world = crawl(names(30), 4, schedulers=2)
    world.weather = Weather(lost=0.05, twice=0.05, late=0.1)
    world.run(2)
    world.command(Pause("default"))
    world.run(40)
    world.command(Resume("default"))
    world.run(2)
    world.crash(schedulers=3)
    world.finish()
    assert world.status().pages == 120
    assert most_in(world.requests, 5) <= 20 * 6


TWINS = ["a.test", "www.a.test"]


def test_twins_have_one_pace_and_take_turns(crawl):
    world = crawl(TWINS, 10, apart=TWINS)
    world.finish()
    assert min(b - a for a, b in itertools.pairwise(sorted(each.at for each in world.requests))) > 0.499
    assert rate_of(world.requests) > 1.9
    assert {each.host for each in world.requests[4:10]} == set(TWINS)


def test_twins_share_a_crawl_delay_and_a_rule(crawl):
    world = crawl(TWINS, 4, robots={"a.test": Robots(200, crawl_delay_s=3)})
    world.finish()
    assert most_in([each for each in world.requests if not each.for_robots], 3) == 1
    world.command(SetRate("b.test", 0.1))
    world.seed("http://www.b.test/1", "http://www.b.test/2")
    world.finish()
    assert rate_of([each for each in world.requests if each.host == "www.b.test"]) < 0.101


@pytest.mark.parametrize("rate", [2, None])
def test_twins_share_the_page_limit_and_the_requests_in_flight(crawl, rate):
    world = crawl(TWINS, 10, max_pages_per_host=7, rate=rate, takes_s=2)
    world.finish()
    assert world.status().pages == sum(not each.for_robots for each in world.requests) == 7
    assert max(sum(other.at <= each.at < other.until for other in world.requests) for each in world.requests) == 2


def test_a_host_rests_for_leases_that_ran_twice(crawl, monkeypatch):
    once = World.download
    monkeypatch.setattr(World, "download", lambda *arguments: [once(*arguments) for _ in range(2)])
    world = crawl(["a.test"], 40)
    world.finish()
    assert rate_of(world.requests) < 2.1
