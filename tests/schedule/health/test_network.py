"""No site is blamed while none answers, and one that never has gets a quick verdict."""

import math
import socket
from types import SimpleNamespace

import pytest

from crawler.commands import AddProxy, Seeds, SetRoute
from crawler.messages import Outcome, Seed
from crawler.options import CrawlOptions
from crawler.reasons import Fault
from crawler.schedule.politeness.robots import Origin, RobotsFetch
from tests.schedule.model import Resource, star
from tests.schedule.world import START

pytestmark = pytest.mark.slow

A = "http://a.test/"
HOMES = [f"http://site{number}.test/" for number in range(40)]
DROPS_PACKETS = Resource(takes_s=math.inf)


def bare(*names):
    return Seeds("default", [Seed(name, f"https://{name}/", bare=True) for name in names])


@pytest.mark.parametrize("answered_before", [False, True])
@pytest.mark.parametrize("cut", [Resource(0, fault=Fault.DNS), Resource(0, fault=Fault.CONNECT), DROPS_PACKETS])
def test_no_seed_fails_while_our_network_is_down(world_of, cut, answered_before):
    world = world_of(dict.fromkeys([A, *HOMES], Resource()))
    seeds = HOMES[:2] if answered_before else HOMES
    if answered_before:
        world.seed(A)
        world.run(5)
    world.spells["*"] = lambda *_: cut
    world.seed(*seeds)
    world.run(200)
    now = world.status()
    assert (now.failed, [each.kind for each in now.waiting]) == (0, ["network"])
    assert now.waiting_since < START + 30
    world.spells = {"site1.test": lambda *_: cut}
    world.finish(within_s=120)
    assert (world.status().failed, world.status().pending) == (1, 0)


def test_dead_seeds_that_are_all_that_is_left_after_a_restart_fail(world_of):
    world = world_of({A: Resource()})
    world.seed(A)
    world.finish()
    world.crash()
    world.spells = {home[7:-1]: lambda *_: Resource(0, fault=Fault.DNS) for home in HOMES}
    world.seed(*HOMES)
    world.finish(within_s=12)
    assert world.status().failed == len(HOMES)


@pytest.mark.parametrize("after", [0, 5])
def test_the_only_proxy_is_benched_when_it_hangs(world_of, after):
    world = world_of(star(A, 20))
    world.command(AddProxy("default", "http://proxy.test:3128"))
    world.spells["*"] = lambda *_: len(world.requests) >= after and DROPS_PACKETS
    world.seed(A, timeout=2)
    world.run(200)
    assert world.status().failed == 0
    assert world.leader.leases.routes.snapshot()["http://proxy.test:3128"].failures
    assert [each.kind for each in world.status().waiting] == ["proxy"]
    assert world.status().waiting_since < START + 30
    world.spells.clear()
    world.finish()
    assert world.status().pages == 21


@pytest.mark.parametrize("failure", [DROPS_PACKETS, Resource(0, fault=Fault.PROXY, takes_s=5)])
def test_patience_runs_out_on_a_dead_proxy_when_the_direct_hosts_are_done(world_of, failure):
    world = world_of(dict.fromkeys([A, HOMES[0]], Resource()))
    world.command(AddProxy("abroad", "http://proxy.test:3128"))
    world.command(SetRoute("a.test", "abroad"))
    world.spells["a.test"] = lambda *_: failure
    world.seed(A, HOMES[0], patience=200)
    world.run_until(lambda: world.status().out_of_patience, within_s=260)
    assert (world.status().pages, world.status().pending) == (1, 1)


def test_a_host_that_is_routed_to_a_proxy_is_never_probed_directly(world_of):
    world = world_of({A: Resource()})
    world.command(AddProxy("abroad", "http://proxy.test:3128"))
    world.command(SetRoute("a.test", "abroad"))
    world.spells = {home[7:-1]: lambda *_: Resource(0, fault=Fault.DNS) for home in HOMES}
    world.seed(A, *HOMES)
    world.run(30)
    assert world.proxies["a.test"] == {"http://proxy.test:3128"}


def test_one_slow_url_is_not_put_down_to_the_proxy(world_of):
    world = world_of(star(A, 3))
    world.command(AddProxy("default", "http://proxy.test:3128"))
    world.spells["*"] = lambda url, _: url == A + "2" and DROPS_PACKETS
    world.seed(A, timeout=2)
    world.finish(within_s=40)
    assert [(each.reason, each.count) for each in world.status().reasons] == [("timeout", 1)]


@pytest.mark.parametrize(("error", "tries"), [(socket.EAI_NONAME, 2), (socket.EAI_AGAIN, 4)])
def test_a_name_that_does_not_exist_is_looked_up_twice(error, tries):
    frontier = SimpleNamespace(crawl=SimpleNamespace(options=CrawlOptions()))
    fetch = RobotsFetch(frontier, Origin("https://a.test"), "https://a.test/robots.txt", True, first_contact=True)
    failure = Outcome(fetch.url, fault=Fault.DNS, detail=str(socket.gaierror(error, "no luck")))
    while following := fetch.after(failure, 0, waited=False):
        fetch = following
    assert fetch.failures + 1 == tries


def test_a_domain_that_drops_every_packet_costs_seconds(world_of):
    world = world_of({"https://a.test/": Resource()})
    world.spells["dead.test"] = lambda *_: DROPS_PACKETS
    world.command(bare("a.test", "dead.test"))
    world.finish(within_s=12)
    assert (world.status().pages, world.status().failed) == (1, 1)
    assert sum(each.host == "dead.test" for each in world.requests) == 4


@pytest.mark.parametrize(("dropped", "found"), [({0}, "https"), ({0, 1}, "https"), ({0, 2}, "http")])
def test_a_dropped_connection_loses_no_site_and_https_wins(world_of, dropped, found):
    world = world_of({"https://a.test/": Resource(), A: Resource()})
    world.spells["a.test"] = lambda *_: len(world.requests) in dropped and DROPS_PACKETS
    world.command(bare("a.test"))
    world.finish(within_s=20)
    assert [row["url"] for row in world.rows("pages")] == [f"{found}://a.test/"]
