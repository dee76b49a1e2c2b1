"""Patience, and what a crawl that waits says, by the command line and the Python API."""

import pytest

import crawler
from tests.support.command import FLAT_OUT
from tests.support.parts import wait_for
from tests.support.site import Answer


@pytest.fixture
def blocking(site):
    """It refuses everything from its tenth request, until it is let off."""
    pages = site.grow(40).pages
    site.pages = {}
    site.fallback = lambda visit: (
        Answer(status=403) if len(site.visits) >= 10 else pages.get(visit.path, Answer(status=404))
    )
    site.let_off = lambda: setattr(site, "pages", pages)
    return site


def test_a_block_outlasts_the_patience_and_the_same_command_goes_on(cli, blocking):
    command = ("crawl", blocking.url, *FLAT_OUT, "--patience", "1s")
    assert f"blocked by {blocking.url} (http 403)" in cli.run(*command, expect=3).stderr
    now = cli.status()
    assert (now["state"], now["failed"], now["sites_blocked"]) == ("stopped", 0, 1)
    assert [(each["kind"], each["pending"]) for each in now["waiting"]] == [("blocked", now["pending"])]
    blocking.let_off()
    cli.run(*command)
    assert (cli.status()["pages"], cli.status()["waiting"]) == (40, [])


def test_seed_stops_waiting_and_the_service_goes_on_by_itself(cli, blocking, broker_url):
    for role in ("scheduler", "downloader", "parser"):
        cli.start(role)
    said = cli.run("seed", blocking.url, *FLAT_OUT, "--patience", "1s", "--wait", expect=3).stderr
    assert f"blocked by {blocking.url}" in said
    blocking.let_off()
    wait_for(lambda: cli.status()["finished"], 120)
    assert cli.status()["pages"] == 40


def test_the_python_api_returns_with_the_urls_pending(tmp_path, blocking):
    with crawler.crawl(blocking.url, data=tmp_path, rate="unlimited", patience="1s") as crawl:
        now = crawl.wait()
    assert (now.finished, now.failed, [each.kind for each in now.waiting]) == (False, 0, ["blocked"])


def test_a_long_retry_after_is_named(cli, site):
    site["/"] = Answer(status=429, headers={"Retry-After": "7200"})
    said = cli.run("crawl", site.url, "--patience", "1s", expect=3).stderr
    assert f"{site.host} asked us to rest; next try at" in said


def test_a_recrawl_of_a_paused_crawl_says_so(cli, site):
    cli.run("crawl", site.grow(2).url, *FLAT_OUT)
    cli.run("pause")
    assert "waits for `crawler resume`" in cli.run("recrawl", "--patience", "1s", expect=3).stderr


def test_a_challenge_header_is_a_block_whatever_the_status(cli, site):
    site["/"] = Answer("<p>One moment", 202, {"x-amzn-waf-action": "challenge"})
    cli.run("crawl", site.url, "--retries", "0", expect=1)
    assert [row["reason"] for row in cli.rows("urls")] == ["blocked"]
