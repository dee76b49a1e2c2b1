"""Courses of events that are too long or too particular for the state machine to meet."""

import itertools

import pytest

from crawler.commands import Pause
from crawler.messages import Results
from crawler.schedule import hosts
from tests.schedule.model import Resource, Robots, Web
from tests.schedule.world import World

A, B, C = "http://a.test/", "http://b.test/", "http://c.test/"


@pytest.fixture
def world_of(tmp_path):
    worlds = []

    def make(resources, robots=None):
        worlds.append(World(tmp_path / str(len(worlds)), Web(resources, robots or {})))
        return worlds[-1]

    yield make
    for each in worlds:
        each.close()


def star(home, size, **more):
    leaves = {f"{home}{number}": Resource(text=f"leaf{number}", **more) for number in range(size)}
    return {home: Resource(links=tuple(leaves)), **leaves}


def gaps_s(world):
    return [b - a for a, b in itertools.pairwise(sorted(request.at for request in world.requests))]


@pytest.mark.parametrize("delay_s", [5, 5.5, 6, 6.5, 7, 7.5, 30])
def test_a_crash_just_after_a_request_does_not_shorten_a_long_gap(world_of, delay_s):
    world = world_of(star(A, 4, takes_s=0.01), {"a.test": Robots(200, delay_s)})
    world.seed(A)
    for count in (3, 4, 5):
        world.run_until(lambda count=count: sum(each.at <= world.now for each in world.requests) >= count, step_s=0.05)
        world.crash(0.05)
    world.finish()
    assert min(gaps_s(world)) >= delay_s - 1e-4


def test_a_rest_that_a_host_asked_for_outlasts_a_crash(world_of):
    world = world_of({A: Resource(stumbles=(429,))})
    world.seed(A, rate=None)
    world.run(0.5)
    world.crash(0.1)
    world.finish()
    assert gaps_s(world)[-1] >= 3
    assert world.status().pages == 1


def test_a_lost_page_is_fetched_again_while_another_crawl_keeps_the_parsers_busy(world_of):
    world = world_of(star(A, 2000) | {B: Resource(takes_s=1)})
    world.seed(B, crawl="small", rate=None)
    world.run(0.5)
    world.lose_mail(Results)
    world.seed(A)
    world.finish("small", within_s=400)
    assert world.status("small").pages == 1


def test_a_long_chain_of_redirects_ends_the_same_whenever_a_short_cut_is_found(world_of):
    def crawl(short_cut_takes_s):
        chain = {f"{A}{number}": Resource(302, location=f"{A}{number + 1}") for number in range(25)}
        homes = {A: Resource(links=(A + "0",)), B: Resource(links=(A + "15",), takes_s=short_cut_takes_s)}
        world = world_of(chain | homes | {A + "25": Resource(text="heron")})
        world.seed(A, B, rate=None)
        world.finish()
        return world.rows("urls")

    assert crawl(1.2) == crawl(0.001)


def test_the_scope_that_two_moved_seeds_bring_does_not_depend_on_which_answers_first(world_of):
    def crawl(first_takes_s, second_takes_s):
        first, second, target = A + "docs/", B, C + "docs/"
        world = world_of(
            {
                first: Resource(302, location=target, takes_s=first_takes_s),
                second: Resource(302, location=target, takes_s=second_takes_s),
                target: Resource(links=(C, C + "docs/1", C + "other/1")),
            }
        )
        world.seed(first, second, rate=None)
        world.finish()
        return world.rows("urls")

    assert crawl(0.01, 1) == crawl(1, 0.01)


def test_a_paused_crawl_leaves_room_for_the_hosts_of_another(world_of, monkeypatch):
    monkeypatch.setattr(hosts, "MAX_HOSTS", 2)
    world = world_of({C: Resource()}, {"a.test": Robots(503), "b.test": Robots(503)})
    world.seed(A, B, crawl="paused")
    world.run(0.5)
    world.command(Pause("paused"))
    world.seed(C)
    world.finish(within_s=200)
    assert world.status().pages == 1


def test_hosts_that_rest_for_long_leave_room_for_the_others(world_of, monkeypatch):
    monkeypatch.setattr(hosts, "MAX_HOSTS", 2)
    world = world_of(star(A, 3) | star(B, 3) | star(C, 3), dict.fromkeys(["a.test", "b.test"], Robots(200, 3600)))
    world.seed(A, B)
    world.run(5)
    world.seed(C)
    world.run_until(lambda: world.status().pages == 4, within_s=200)
