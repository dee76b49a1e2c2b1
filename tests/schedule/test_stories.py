"""Courses of events that are too long or too particular for the state machine to meet."""

import itertools

import pytest

from crawler.bus.codec import BadMessage, seal
from crawler.commands import Cancel, Delete, Pause, Recrawl, Reparse, Resume, Seeds
from crawler.messages import Report, Results, Seed
from crawler.reasons import Fault
from crawler.schedule.core import Scheduler, Tick
from crawler.schedule.frontier import graph
from crawler.schedule.leasing import backlog
from crawler.schedule.politeness import hosts
from crawler.schedule.seed_messages import open_seeds
from crawler.settings import Settings
from tests.schedule.model import Resource, Robots, star

A, B, C = "http://a.test/", "http://b.test/", "http://c.test/"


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


def test_a_flood_of_hosts_is_crawled_to_the_last(world_of, monkeypatch):
    monkeypatch.setattr(hosts, "_FLOOD_HOSTS", 20)
    site = {f"http://s{number}.test/": Resource(text=f"site{number}") for number in range(250)}
    world = world_of(site)
    world.seed(*site)
    world.finish()
    assert world.status().pages == 250


def fates(world):
    return {row["url"]: (row["state"], row["reason"]) for row in world.rows("urls")}


@pytest.mark.parametrize("seed", [A, A + "sitemap"])
def test_a_site_that_answers_everything_with_a_script_shell_is_crawled_to_the_end(world_of, seed):
    world = world_of(dict.fromkeys([seed, A + "sitemap.xml"], Resource(is_shell=True)))
    world.seed(seed, sitemaps=True, render=["auto"])
    world.finish(within_s=30)
    assert fates(world)[seed] == ("fetched", None)


def test_the_retries_of_many_broken_pages_do_not_give_up_a_healthy_site(world_of):
    site = star(A, 200)
    broken = [f"{A}{number}" for number in range(0, 200, 2)]
    world = world_of(site | dict.fromkeys(broken, Resource(500)))
    world.seed(A)
    world.finish()
    assert [(each.reason, each.count) for each in world.status().reasons] == [("http 500", 100)]


def test_a_redirect_that_was_turned_round_is_no_loop(world_of, monkeypatch):
    monkeypatch.setattr(graph, "_REVIEW_BATCH", 1)
    first, last = A + "a", A + "z"
    between = tuple(f"{A}m{number}.jpg" for number in range(100))
    world = world_of({first: Resource(links=between), last: Resource(301, location=first)})
    world.seed(last, rate=None)
    world.finish()
    world.web.resources = {last: Resource(), first: Resource(301, location=last)}
    world.command(Recrawl("default"))
    world.finish()
    assert fates(world)[first] == fates(world)[last] == ("fetched", None)


def test_pages_that_go_from_full_hosts_do_not_keep_a_recrawl_from_the_later_hosts(world_of, monkeypatch):
    monkeypatch.setattr(graph, "_REVIEW_BATCH", 1)
    homes = [f"http://h{number:02}.test/" for number in range(30)]
    world = world_of({home: Resource(links=tuple(f"{home}{n}.jpg" for n in range(20))) for home in homes})
    world.seed(*homes, rate=None, max_pages_per_host=1)
    world.finish()
    world.web.resources, started_at = dict.fromkeys(homes, Resource(410)), world.now
    world.command(Recrawl("default"))
    world.finish()
    one_pass_s = 30 * 21 * 0.002
    assert world.status().pages == 0
    assert max(each.at for each in world.requests) - started_at < 1.5 * one_pass_s


def test_the_scope_of_a_moved_seed_does_not_depend_on_a_sitemap_that_leads_there_first(world_of):
    def crawl(takes_s):
        target = B + "home"
        world = world_of(
            {
                A: Resource(302, location=target, takes_s=takes_s),
                C + "sitemap.xml": Resource(302, location=target, takes_s=1.01 - takes_s),
                C: Resource(),
                target: Resource(links=(B + "1",), takes_s=1.2),
            }
        )
        world.seed(A, C, rate=None, sitemaps=True)
        world.finish()
        return fates(world)

    assert crawl(1) == crawl(0.01)


def test_seeds_that_moved_to_one_site_cost_no_more_each_as_they_add_up(world_of, monkeypatch):
    def rows_read(count):
        moves = {f"http://s{number}.test/": f"{B}user{number}x/" for number in range(count)}
        site = {seed: Resource(302, location=target) for seed, target in moves.items()}
        site |= {to: Resource(links=(to + "1", to[:-1] + "-friend")) for to in moves.values()}
        world, read = world_of(site), []
        rows = world.db.rows
        monkeypatch.setattr(world.db, "rows", lambda *query: read.extend(found := rows(*query)) or found)
        world.seed(*moves)
        world.finish()
        assert (world.status().discovered, world.status().out_of_scope) == (3 * count, count)
        return len(read)

    assert rows_read(160) < 5 * rows_read(40)


def test_urls_met_before_a_seed_moved_join_the_scope(world_of):
    inside = (B + "jane", B + "jane/1", "https://www.b.test/jane/2", "http://b.test:81/jane/3")
    moved = Resource(302, location=B + "jane/", takes_s=1)
    world = world_of({A: Resource(links=(*inside, B + "janet")), C: moved, B + "jane/": Resource()})
    world.seed(A, C, rate=None)
    world.finish()
    assert fates(world).keys() == {A, C, B + "jane/", *inside}


def test_a_bare_name_that_does_not_exist_is_not_looked_up_again_for_http(world_of):
    world = world_of({}, {"a.test": Robots(fault=Fault.DNS)})
    world.command(Seeds("default", [Seed("a.test", "https://a.test/", bare=True)]))
    world.finish()
    assert fates(world) == {"https://a.test/": ("failed", "robots.txt unreachable: host not found")}


def test_an_http_seed_that_claims_to_be_bare_fails_like_any_other(world_of):
    world = world_of({}, {"a.test": Robots(fault=Fault.CONNECT)})
    world.command(Seeds("default", [Seed("a.test", A, bare=True)]))
    world.finish()
    assert world.status().failed == 1


def test_a_deleted_crawl_s_pages_at_the_parsers_hold_up_no_other(world_of, monkeypatch):
    monkeypatch.setattr(backlog, "PAGES_PER_PARSER", 1)
    world = world_of({A: Resource(), B: Resource()})
    world.seed(A, crawl="unwanted", rate=None)
    world.run_until(lambda: world.leader.backlog.full, step_s=0.005)
    world.command(Delete("unwanted"))
    world.seed(B, rate=None)
    world.finish(within_s=2)
    assert world.status().pages == 1


def test_a_result_just_ahead_of_its_report_leaves_nothing_awaited(world_of):
    world = world_of(star(A, 3))
    step = world.leader.step
    held = []

    def results_first(messages, now, tick=None):
        held.extend(messages)
        if any(isinstance(each, Report) and any(outcome.parsing for outcome in each.outcomes) for each in held[-1:]):
            return step([], now, tick)
        ordered = sorted(held, key=lambda each: not isinstance(each, Results))
        held.clear()
        return step(ordered, now, tick)

    world.leader.step = results_first
    world.seed(A)
    world.finish(within_s=8)
    assert (world.status().pages, len(world.leader.backlog)) == (4, 0)


def test_a_deleted_crawl_s_word_counts_are_not_written_late(world_of):
    world = world_of({A: Resource(text="elk", links=(A + "1",)), A + "1": Resource(takes_s=20)})
    world.seed(A)
    world.run_until(lambda: world.status().pages == 1, step_s=0.05)
    world.command(Delete("default"))
    world.run(30)
    assert [world.db.rows(f"SELECT * FROM {table}") for table in ("words", "word_journal", "crawls")] == [[], [], []]


def test_a_host_that_served_another_s_robots_txt_keeps_its_crawl_delay(world_of):
    robots = {"a.test": Robots(200, crawl_delay_s=100), "b.test": Robots(200, moved_to="a.test")}
    world = world_of({A: Resource(), B: Resource(links=(A + "1",), takes_s=40), A + "1": Resource()}, robots)
    world.seed(A, scope="any", timeout=900)
    world.finish()
    world.crash(down_s=200)
    world.seed(B)
    world.finish()
    errand, page = [each for each in world.requests if each.host == "a.test"][-2:]
    assert errand.for_robots and page.at - errand.at >= 100 - 1e-4


def test_an_errand_that_outlasts_its_crawl_keeps_that_crawl_s_pace(world_of):
    world = world_of({A: Resource(), B: Resource(links=(A,))}, {"a.test": Robots(503)})
    world.seed(A, crawl="slow", rate=0.2, retries=5)
    world.run(1)
    world.command(Cancel("slow"))
    world.seed(B, crawl="fast", rate=None, scope="any", retries=5)
    world.run(1)
    world.seed(crawl="slow", exclude=["*"])
    world.command(Resume("slow"))
    world.run(40)
    times = [each.at for each in world.requests if each.crawl == "slow"]
    assert world.status("slow").finished and len(times) > 2
    assert all(later - earlier >= 5 - 1e-4 for earlier, later in itertools.pairwise(times))


def test_a_finished_crawl_leaves_memory_and_can_be_taken_up_again(world_of):
    world = world_of(star(A, 3) | {B: Resource()})
    world.seed(A)
    world.finish()
    first = world.leader.frontier("default")
    world.run(60)
    assert world.leader.frontier("default") is not first
    world.run(60)
    world.seed(B)
    world.command(Recrawl("default"))
    world.finish()
    assert (world.status().pages, len(world.requests)) == (5, 12)


def test_a_long_crawl_delay_holds_from_one_round_to_the_next(world_of):
    world = world_of({A: Resource()}, {"a.test": Robots(200, 100)})
    world.seed(A)
    world.finish()
    world.run(60)
    world.command(Recrawl("default"))
    world.finish()
    assert min(gaps_s(world)) >= 100 - 1e-4


def test_the_scheduler_rests_while_the_last_stored_pages_are_with_the_parsers(world_of, monkeypatch):
    monkeypatch.setattr(backlog, "_REPARSE_BATCH", 4)
    world = world_of(star(A, 5))
    world.seed(A, rate=None)
    world.finish()
    scheduler, now = world.leader, world.now
    sent = scheduler.step([Reparse("default")], now, Tick(False, 1, 2)).pages
    for _ in range(3):
        sent += scheduler.step([], now).pages
    assert len(sent) == 6
    assert scheduler.next_step_at > now


def test_links_that_are_not_followed_take_no_memory(world_of):
    world = world_of({A: Resource(links=(A + "1", A + "2"), follow=False)})
    world.seed(A)
    world.finish()
    assert world.leader.frontier("default").urls._absent <= {A}


def test_only_the_crawl_that_is_worked_on_is_running(world_of, monkeypatch):
    world = world_of({})
    world.seed(A, crawl="chosen")
    world.seed(B, crawl="other")
    Scheduler(world.db, Settings(), world.now, only=["chosen"]).step([], world.now)
    monkeypatch.setattr("time.time", lambda: world.now)
    assert (world.status("chosen").state, world.status("other").state) == ("running", "stopped")
    assert world.status("other").hosts[0].limit == "no scheduler is running"


@pytest.mark.parametrize("receipt", ["a\0b", "x" * 10_000])
def test_a_receipt_that_postgresql_could_not_store_is_refused(receipt):
    with pytest.raises(BadMessage, match="receipt"):
        open_seeds(seal(Seeds("default", receipt=receipt)))


@pytest.mark.parametrize("keyword", ["a\0b", "x" * 10_000])
def test_a_keyword_that_postgresql_could_not_store_is_refused(keyword):
    with pytest.raises(BadMessage, match="keyword"):
        open_seeds(seal(Seeds("default", changes={"keywords": [keyword]})))


@pytest.mark.parametrize("go_on", [Resume, Recrawl])
def test_a_cancelled_recrawl_that_is_taken_up_again_finds_every_change(world_of, monkeypatch, go_on):
    monkeypatch.setattr(graph, "_REVIEW_BATCH", 2)
    world = world_of(star(A, 8))
    world.seed(A)
    world.finish()
    world.web.resources |= {f"{A}{number}": Resource(text=f"new{number}") for number in range(8)}
    for command in (Recrawl, Cancel):
        world.command(command("default"))
    world.finish()
    world.command(go_on("default"))
    world.finish()
    assert [row["change"] for row in world.rows("changes")] == ["changed"] * 8
