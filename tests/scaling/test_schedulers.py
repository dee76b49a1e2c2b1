"""Several schedulers on one PostgreSQL store."""

import json
import signal

import pytest

from crawler.store.shards import shard_of
from tests.support.command import FLAT_OUT
from tests.support.parts import kill_group, wait_for
from tests.support.site import Answer, linking, redirect, text

ANYWHERE = ("--scope", "any", "--allow-network", "127.0.0.0/8")


@pytest.fixture
def sites(new_site):
    """Four hosts. Of two schedulers, one has those at even places and the other those at odd ones."""
    found = []
    while len(found) < 4:
        if shard_of((site := new_site()).host) % 2 == len(found) % 2:
            found.append(site)
    return found


@pytest.fixture
def schedulers(cli, postgres_url, broker_url):
    started = [cli.start("scheduler") for _ in range(2)]
    cli.start("downloader")
    cli.start("parser")
    wait_for(lambda: cli.log.count("8 of 16 shards") >= 2, 60)
    return started


def weave(sites, size):
    """Each page links on to the next host, and each host has one page that all the others have too."""
    for place, site in enumerate(sites):
        ahead = sites[(place + 1) % len(sites)]
        site["/same"] = "<p>heron in every place</p>"
        for n in range(size):
            onward = [f"{ahead.url}/{child}" for child in (n, 2 * n + 1, 2 * n + 2) if child < size]
            site[f"/{n}"] = linking(*onward, "/same", says=f"heron {place} desk{n}@example.org")


def tables(cli, *words):
    names = ("urls", "pages", "links", "emails", "words")
    return {name: [row | {"fetched_at": 0} for row in cli.rows(name, *words)] for name in names}


def test_two_schedulers_give_what_one_does(cli, sites, schedulers):
    first, second, third, fourth = sites
    weave(sites, 25)
    first.pages["/0"] += '<a href="/loop"></a><a href="/away"></a>'
    first["/loop"], second["/loop"] = redirect(second.url + "/loop"), redirect(first.url + "/loop")
    first["/away"] = redirect(second.url + "/24")
    third["/robots.txt"], fourth["/rules"] = redirect(fourth.url + "/rules"), text("User-agent: *\nDisallow: /24")
    cli.run("seed", first.url + "/0", "--wait", *ANYWHERE, *FLAT_OUT)
    assert all(len(site.paths) == len(set(site.paths)) for site in sites)
    shared = tables(cli)
    reasons = {row["url"]: row["reason"] for row in shared["urls"] if row["reason"]}
    assert reasons == {
        first.url + "/loop": "redirect loop",
        second.url + "/loop": "redirect loop",
        third.url + "/24": "disallowed by robots.txt",
    }
    alone = ("--store", f"sqlite:///{cli.folder}/alone.db")
    cli.run("crawl", first.url + "/0", *ANYWHERE, *FLAT_OUT, *alone)
    assert shared == tables(cli, *alone)


def test_limits_and_commands_reach_every_shard(cli, sites, schedulers):
    weave(sites, 25)
    seeds = [site.url + "/0" for site in sites]
    cli.run("seed", *seeds, "--wait", "--max-pages", "37", *FLAT_OUT)
    assert len(cli.rows("pages")) == 37
    cli.run("seed", "--wait", "--max-pages", "unlimited", "--keyword", "heron")
    # The four copies of one page count once.
    assert (len(cli.rows("pages")), len(cli.rows("keywords"))) == (104, 101)

    for site in sites[:2]:
        site["/3"] = Answer(status=404)
    cli.run("recrawl")
    assert [row["change"] for row in cli.rows("changes")] == ["gone", "gone"]
    assert {row["word"]: row["count"] for row in cli.rows("words")}["heron"] == 99
    cli.run("delete", "--yes")
    assert json.loads(cli.run("status", "--json").stdout)["discovered"] == 0


@pytest.mark.parametrize("fate", ["killed", "frozen"])
def test_a_lost_schedulers_shards_move_and_the_pace_holds(cli, sites, schedulers, fate):
    weave(sites, 40)
    cli.run("seed", *[site.url + "/0" for site in sites], "--rate", "5")
    wait_for(lambda: all(len(site.visits) >= 5 for site in sites), 60)
    takeovers = cli.log.count("16 of 16 shards")
    if fate == "killed":
        kill_group(schedulers[0])
    else:
        schedulers[0].send_signal(signal.SIGSTOP)
    wait_for(lambda: cli.log.count("16 of 16 shards") > takeovers, 60)
    if fate == "killed":
        cli.start("scheduler")
    else:
        schedulers[0].send_signal(signal.SIGCONT)
    wait_for(lambda: cli.log.count("8 of 16 shards") >= 4, 60)
    cli.run("seed", "--wait")
    now = cli.status()
    assert (now["finished"], now["discovered"], now["fetched"]) == (True, 164, 164)
    assert {row["word"]: row["count"] for row in cli.rows("words")}["heron"] == 161
    for site in sites:
        times = sorted(visit.at for visit in site.visits)
        assert all(later - earlier > 1.6 for earlier, later in zip(times, times[10:], strict=False))


def test_a_forget_in_mid_crawl_reaches_every_scheduler(cli, sites, schedulers):
    weave(sites, 12)
    cli.run("seed", sites[0].url + "/0", *ANYWHERE, "--rate", "5")
    wait_for(lambda: "desk0@example.org" in cli.run("export", "emails", expect=None).stdout, 60)
    cli.run("forget", "desk0@example.org", "desk11@example.org")
    cli.run("seed", "--wait", *FLAT_OUT)
    found = tables(cli)
    assert "desk0" not in str(found) and "desk11" not in str(found)
    words = {row["word"]: row["count"] for row in found["words"]}
    assert (words["heron"], words["example"], len(found["emails"])) == (4 * 12 + 1, 4 * 10, 10)
