"""A site's bad day loses nothing, and what is really broken, changed or gone is still believed."""

import math
from collections import Counter
from tempfile import TemporaryDirectory

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from crawler.commands import Pause, Recrawl, RepeatEvery, Seeds
from crawler.messages import Seed
from crawler.reasons import Fault
from tests.schedule.model import DISGUISES, REFUSALS, Resource, Robots, Web, star
from tests.schedule.world import World

pytestmark = pytest.mark.slow

A, B = "http://a.test/", "http://b.test/"
SPELLS = REFUSALS | DISGUISES | {"silence": lambda url, ticket: Resource(takes_s=math.inf)}
DAY_S = 86400


def tables(world):
    pages = {row["url"]: row["text"] for row in world.rows("pages")}
    return pages, {row["url"]: (row["state"], row["reason"]) for row in world.rows("urls")}, world.rows("words")


def asked(world, since=0):
    return Counter(each.url for each in world.requests if not each.for_robots and each.at >= since)


def crawled(world_of, site, robots=None, **options):
    world = world_of(site, robots)
    world.seed(A, **{"rate": 20.0} | options)
    world.finish()
    return world


def recrawl(world):
    world.command(Recrawl("default"))
    world.finish()
    return {row["url"]: row["change"] for row in world.rows("changes")}


@pytest.mark.parametrize("spell", SPELLS)
def test_a_spell_in_mid_crawl_changes_no_table_and_the_site_is_not_pressed(world_of, spell):
    calm, world = crawled(world_of, star(A, 60)), world_of(star(A, 60))
    world.seed(A, rate=20.0)
    world.run_until(lambda: len(world.requests) > 10, step_s=0.05)
    world.spells["a.test"], began_at = SPELLS[spell], world.now
    world.run(300)
    now = world.status()
    assert [(each.subject, each.pending) for each in now.waiting] == [("http://a.test", now.pending)]
    assert now.failed == 0 and now.waiting_since
    assert asked(world, began_at).total() < 50
    world.spells.clear()
    world.finish()
    assert tables(world) == tables(calm)
    assert not world.db.rows("SELECT * FROM outages")


@settings(max_examples=40, phases=[Phase.generate])
@given(
    spell=st.sampled_from(sorted(SPELLS)),
    after=st.integers(3, 20),
    refused=st.integers(6, 14),
    rate=st.sampled_from([None, 2.0, 20.0]),
    recrawling=st.booleans(),
    crash=st.booleans(),
    schedulers=st.sampled_from([1, 2]),
)
def test_a_spell_of_any_length_past_a_run_changes_no_table(spell, after, refused, rate, recrawling, crash, schedulers):
    def crawl(refused):
        with TemporaryDirectory() as folder:
            world = World(folder, Web(star(A, 40)), schedulers=schedulers)
            world.seed(A, rate=rate)
            if recrawling:
                world.finish()
                world.command(Recrawl("default"))
            spell_from = len(world.requests) + after
            world.spells["a.test"] = lambda *given: (
                0 <= len(world.requests) - spell_from < refused and SPELLS[spell](*given)
            )
            world.run_until(lambda: world.status().finished or world.status().waiting, step_s=0.5)
            if crash:
                world.crash(schedulers=schedulers)
            world.finish(within_s=3000)
            found = tables(world), world.rows("changes")
            world.close()
            return found

    assert crawl(refused) == crawl(0)


@pytest.mark.parametrize("size", [1, 12])
@pytest.mark.parametrize("spell", SPELLS)
def test_a_recrawl_on_a_bad_day_keeps_every_page_and_the_rules(world_of, spell, size):
    site = star(A, size) | {A: Resource(text="Welcome to the heronry", links=(*star(A, size), A + "private"))}
    world = crawled(world_of, site, {"a.test": Robots(200)})
    before = tables(world)
    world.spells["a.test"] = SPELLS[spell]
    world.command(Recrawl("default"))
    world.run_until(lambda: world.status().waiting)
    world.skip(600)
    world.run(100)
    assert (tables(world)[0], world.rows("changes")) == (before[0], [])
    assert world.status().sites_away + world.status().sites_blocked == 1
    world.spells.clear()
    world.finish()
    assert (tables(world), world.rows("changes")) == (before, [])
    assert A + "private" not in asked(world)


def test_pages_that_really_fail_are_final_and_cost_few_probes(world_of):
    answers = [Resource(403)] * 30 + [Resource(500)] * 15 + [Resource(404)] * 100 + [Resource(text="last")]
    site = {f"{A}{number}": each for number, each in enumerate(answers)}
    world = world_of(site | {A: Resource(text="home", links=tuple(site))})
    world.seed(A, rate=None, retries=1)
    world.finish(within_s=40)
    assert {each.reason: each.count for each in world.status().reasons} == {
        "http 403": 30,
        "http 500": 15,
        "http 404": 100,
    }
    assert asked(world)[A] < 15


@pytest.mark.parametrize("spell", ["503", "403", "login wall", "database error"])
def test_a_home_page_that_a_cache_keeps_up_does_not_speak_for_the_site(world_of, spell):
    world = world_of(star(A, 40))
    world.spells["a.test"] = lambda url, ticket: len(world.requests) > 10 and url != A and SPELLS[spell](url, ticket)
    world.seed(A)
    world.run(100)
    world.spells.clear()
    world.finish()
    assert tables(world)[0] == {url: each.text for url, each in star(A, 40).items()}


@pytest.mark.parametrize("spell", DISGUISES)
@pytest.mark.parametrize(("shape", "cards"), [("list?page={}", 0), ("list/{}/", 2)])
def test_a_wall_in_a_chain_of_list_pages_does_not_pass_for_its_end(world_of, spell, shape, cards):
    urls, site = [A + shape.format(number) for number in range(1, 9)], {}
    for place, url in enumerate(urls):
        details = {f"{A}item/{place}{card}": Resource(text=f"bird {'a' * place}{'b' * card}") for card in range(cards)}
        site |= details | {url: Resource(text=f"list {'a' * place}", links=(*urls[place + 1 : place + 2], *details))}
    world = world_of(site)
    world.spells["a.test"] = lambda *given: len(world.requests) > 4 and SPELLS[spell](*given)
    world.seed(urls[0])
    world.run(20)
    assert world.status().waiting
    world.spells.clear()
    world.finish()
    assert tables(world)[0] == {url: each.text for url, each in site.items()}


def test_either_store_keeps_an_outage_and_undoes_the_first_wall(tmp_path, store_url):
    world = World(tmp_path, Web(star(A, 20)), store=store_url)
    world.spells["a.test"] = lambda *given: len(world.requests) > 5 and SPELLS["Chinese wall"](*given)
    world.seed(A, rate=20.0)
    world.run(5)
    world.command(RepeatEvery("default", 1))
    world.run(2)
    assert (world.status().sites_blocked, world.status().pages) == (1, 5)
    world.command(RepeatEvery("default", None))
    world.spells.clear()
    world.finish()
    assert tables(world)[0] == {url: each.text for url, each in star(A, 20).items()}
    world.close()


@pytest.mark.parametrize(("spell", "recrawling"), [("challenge", False), ("challenge", True), ("empty page", True)])
def test_a_wall_on_the_last_few_pages_is_not_stored(world_of, spell, recrawling):
    site = star(A, 3) | {A: Resource(text="News", links=(A + "0", A + "1", A + "2"))}
    world = crawled(world_of, {A: Resource(text="News")}) if recrawling else world_of({})
    world.web.resources, wall_from = site, len(world.requests) + 2
    world.spells["a.test"] = lambda *given: len(world.requests) >= wall_from and SPELLS[spell](*given)
    world.command(Recrawl("default")) if recrawling else world.seed(A)
    world.run(20)
    assert (world.status().pages, world.status().pending) == (1, 3)
    world.spells.clear()
    world.finish()
    assert tables(world)[0] == {url: each.text for url, each in site.items()}


def test_a_few_dead_links_cost_no_probe(world_of):
    world = crawled(world_of, star(A, 8) | {f"{A}{number}": Resource(404) for number in (1, 5, 6, 7)})
    assert set(asked(world).values()) == {1}


def test_a_catalogue_of_like_pages_is_kept_whole_for_two_more_requests(world_of):
    items = {f"{A}{'x' * number}": Resource(text=f"In stock: {number * 13} pieces") for number in range(1, 80)}
    world = crawled(world_of, items | {A: Resource(text="Shop", links=tuple(items))})
    assert (world.status().pages, asked(world).total()) == (80, 82)


@pytest.mark.parametrize("text", ["", "Under construction"])
def test_a_redesign_is_a_change(world_of, text):
    site = {
        url: Resource(text=f"An old and wordy page about {url[::-1]} " * 9, links=each.links)
        for url, each in star(A, 9).items()
    }
    world = crawled(world_of, site)
    world.web.resources = {url: Resource(text=f"{text} {'ab' * place}.") for place, url in enumerate(site)}
    assert recrawl(world) == dict.fromkeys(site, "changed")


def test_a_site_of_one_page_that_turns_short_and_linkless_has_changed(world_of):
    world = crawled(world_of, {A: Resource(text="All about herons. " * 50, links=(B,))})
    world.web.resources = {A: Resource(text="Herons")}
    assert recrawl(world) == {A: "changed"}


@pytest.mark.parametrize("kept", [slice(1), slice(20, None)])
def test_pages_that_really_went_are_gone(world_of, kept):
    site = star(A, 30)
    world = crawled(world_of, site)
    world.web.resources = dict(list(site.items())[kept])
    assert recrawl(world) == dict.fromkeys(site.keys() - world.web.resources.keys(), "gone")


def test_a_page_that_once_served_as_a_probe_may_go_too(world_of):
    world = crawled(world_of, star(A, 9) | {A + "8": Resource(403)})
    world.web.resources = {A: world.web.resources[A]}
    assert Counter(recrawl(world).values()) == {"gone": 8}


def test_a_site_that_moved_page_by_page_is_followed(world_of):
    world = crawled(world_of, star(A, 9))
    world.web.resources = star(B, 9) | {url: Resource(301, location=url.replace(A, B)) for url in star(A, 9)}
    assert Counter(recrawl(world).values()) == {"gone": 10, "new": 10}


@pytest.mark.parametrize(
    ("spell", "pages", "reason"), [("404", 0, "http 404"), ("403", 10, "blocked"), ("503", 10, "host given up")]
)
def test_a_day_of_it_is_believed(world_of, spell, pages, reason):
    world = crawled(world_of, star(A, 9))
    world.spells["a.test"] = SPELLS[spell]
    world.command(Recrawl("default"))
    world.run(60)
    world.skip(DAY_S - 600)
    world.run(60)
    assert (world.status().finished, world.status().pages) == (False, 10)
    world.skip(600)
    world.finish()
    assert (world.status().pages, [each.reason for each in world.status().reasons]) == (pages, [reason])


def test_a_site_that_is_away_does_not_keep_the_others_from_their_next_round(world_of):
    world = world_of(star(A, 9) | {B: Resource(text="first")})
    world.seed(A, B, rate=None)
    world.finish()
    world.spells["a.test"] = SPELLS["503"]
    world.command(RepeatEvery("default", 60))
    world.run(100)
    world.web.resources[B] = Resource(text="second")
    world.run(300)
    assert tables(world)[0][B] == "second"


@pytest.mark.parametrize(
    ("answer", "lifted"), [(Resource(404), True), (Resource(403), False), (Resource(text="Wait"), False)]
)
def test_only_a_robots_txt_that_has_gone_from_a_working_site_lifts_its_rules(world_of, answer, lifted):
    world = crawled(world_of, {A: Resource(text="home", links=(A + "private",))}, {"a.test": Robots(200)})
    world.spells["a.test"] = lambda url, _: url.endswith("robots.txt") and answer
    recrawl(world)
    assert (A + "private" in asked(world)) == lifted


def test_one_refused_connection_does_not_cost_a_seed_its_https(world_of):
    world = world_of({"https://a.test/": Resource(text="safe")})
    world.spells["a.test"] = lambda *_: not world.requests and Resource(0, fault=Fault.CONNECT)
    world.command(Seeds("default", [Seed("a.test", "https://a.test/", bare=True)]))
    world.finish()
    assert tables(world)[0] == {"https://a.test/": "safe"}


def test_a_recrawl_tries_https_again(world_of):
    world = world_of({"https://a.test/": Resource(text="safe"), A: Resource(text="plain")})
    world.spells["a.test"] = lambda url, _: url.startswith("https") and Resource(0, fault=Fault.CONNECT)
    world.command(Seeds("default", [Seed("a.test", "https://a.test/", bare=True)]))
    world.finish()
    assert tables(world)[0] == {A: "plain"}
    world.spells.clear()
    recrawl(world)
    assert tables(world)[0]["https://a.test/"] == "safe"


def test_patience_runs_only_while_nothing_else_is_left(world_of):
    world = world_of(star(A, 30) | star(B, 100))
    world.seed(A, B, patience=20)
    world.run(3)
    world.spells["a.test"] = SPELLS["403"]
    world.run(40)
    assert (world.status().sites_blocked, world.status().waiting_since) == (1, None)
    world.run(40)
    assert (world.status().state, world.status().out_of_patience) == ("stopped", True)
    world.seed(A)
    assert not world.status().out_of_patience
    world.spells.clear()
    world.finish()


def test_a_rest_and_a_pause_are_named(world_of, caplog):
    world = world_of({A: Resource(stumbles=(429,))})
    world.seed(A)
    world.run(3.2)
    assert [(each.kind, each.subject) for each in world.status().waiting] == [("rest", "a.test")]
    world.command(Pause("default"))
    world.run(6)
    assert [each.kind for each in world.status().waiting] == ["paused"]
    assert "crawler resume" in caplog.text
