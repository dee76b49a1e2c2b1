"""A crawl from start to end: seeds, scope, limits, names, stopping and resuming."""

import signal

import pytest

from tests.e2e.rig import LOOPBACK, fates, rows, status, stored
from tests.support.command import FLAT_OUT
from tests.support.parts import free_port, wait_for
from tests.support.site import Answer, linking, redirect


def test_each_page_is_fetched_once_and_a_finished_crawl_fetches_nothing(every_way, cli, site):
    site.grow(40)
    done = every_way.crawl(site.url, *FLAT_OUT, "--keyword", "Heron")
    assert done.stdout == ""
    assert "40 pages; of 40 URLs, 40 fetched" in done.stderr
    assert "Next: crawler export" in done.stderr
    assert [len(rows(cli, table)) for table in ("pages", "emails", "keywords")] == [40] * 3
    every_way.crawl(site.url)
    assert len(site.visits) == len({visit.path for visit in site.visits}) == 41


def test_limits_are_exact_and_can_be_raised(either_bus, cli, site):
    site.grow(60, fan=3)
    for limits, pages, reason in [
        (("--depth", 1), 4, "depth limit"),
        (("--depth", "none", "--max-pages", 17), 17, "page limit"),
        (("--max-pages", 100, "--max-pages-per-host", 31), 31, "host page limit"),
        (("--reset", "max-pages-per-host"), 60, None),
    ]:
        either_bus.crawl(site.url, *FLAT_OUT, "--per-host", 8, *limits)
        now = status(cli)
        assert (now.pages, len(site.paths)) == (pages, pages)
        assert [each.reason for each in now.reasons] == ([reason] if reason else [])


def test_scopes_in_named_crawls_of_one_store(cli, new_site):
    site = new_site(host="127.0.0.1")
    port = site.server_address[1]
    places = ["shop.localhost/docs/a", "shop.localhost/blog", "www.shop.localhost/w", "eu.shop.localhost/e"]
    urls = [f"http://{place.replace('/', f':{port}/', 1)}" for place in [*places, "other.localhost/o"]]
    site.fallback = lambda visit: linking(*urls, says=visit.path)
    seed = f"http://shop.localhost:{port}/docs/"
    reached = {"prefix": 1, "host": 3, "domain": 4, "any": 5}
    for scope in reached:
        cli.run("crawl", seed, "--scope", scope, "--name", scope, *LOOPBACK, *FLAT_OUT)
    for scope, count in reached.items():
        assert {row["url"] for row in rows(cli, "pages", scope)} == {seed, *urls[:count]}
    assert "any, domain, host, prefix" in cli.run("export", "pages", expect=1).stderr
    cli.run("crawl", "--name", "prefix", "--scope", "host")
    assert status(cli, "prefix").pages == 4


def test_include_narrows_links_but_not_seeds(cli, site):
    site.fallback = linking("/docs/a", "/docs/a.print", "/blog/b")
    cli.run("crawl", site.url, "--include", "/docs/", "--exclude", "*.print$", *FLAT_OUT)
    assert fates(cli, site.url) == {
        "/": 200,
        "/docs/a": 200,
        "/docs/a.print": "skipped: excluded",
        "/blog/b": "skipped: not included",
    }


def test_a_moved_seed_is_followed_but_not_into_its_neighbours(either_bus, new_site):
    old, new, shop, platform = (new_site() for _ in range(4))
    old["/"], shop["/"] = redirect(new.url + "/en", 301), redirect(platform.url + "/teashop")
    new.fallback = linking("/about")
    platform.fallback = linking("/teashop/menu", "/bakery", "/")
    either_bus.crawl(old.url, shop.url, *LOOPBACK, *FLAT_OUT)
    assert (new.paths, platform.paths) == (["/about", "/en"], ["/teashop", "/teashop/menu"])


def test_a_bare_host_falls_back_to_http(either_fetcher, cli, site):
    bare = site.grow(3).url.removeprefix("http://")
    either_fetcher.crawl(bare, *FLAT_OUT, "--timeout", 5)
    assert fates(cli, "https://" + bare) == {"/": "skipped: no https, tried http"}
    assert site.paths == ["/", "/p1", "/p2"]
    with stored(cli) as crawl:
        assert "stored as a page" in crawl.why(bare).summary


def test_a_seed_file_with_bad_lines(cli, new_site):
    first, second = new_site().grow(1), new_site().grow(1)
    lines = [
        "供应商名单;",
        "名称;网址",
        f"茶庄;{first.url}",
        "书店;没有",
        f"重复;{first.url}/#top",
        f"花店;{second.url}",
    ]
    (cli.folder / "seeds.csv").write_bytes("\r\n".join(lines).encode("utf-16"))
    assert "--seeds" in cli.run("crawl", "seeds.csv", expect=2).stderr
    assert "seeds.csv, line 4: '没有' is left out" in cli.run("crawl", "--seeds", "seeds.csv", *LOOPBACK).stderr
    assert first.paths == second.paths == ["/"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_crawl_resumes(cli, site, number):
    site.grow(30)
    site["/p3"], page = Answer(delay_s=100), site.pages["/p3"]
    process = cli.start("crawl", site.url, *FLAT_OUT, "--timeout", 200)
    wait_for(lambda: "/p3" in site.paths and status(cli).pages > 3)
    if number == signal.SIGINT:
        assert "another crawl" in cli.run("crawl", site.url, expect=1).stderr
    process.send_signal(number)
    assert process.wait(20) == 130
    assert "The same command goes on" in cli.log
    assert "Traceback" not in cli.log
    assert status(cli).state == "stopped"
    before = [row["url"].removeprefix(site.url) for row in rows(cli, "pages")]
    site["/p3"] = page
    assert "Resuming" in cli.run("crawl", site.url).stderr
    assert status(cli).pages == 30
    assert all(site.paths.count(path) == 1 for path in before)


def test_a_seed_that_was_down_is_tried_again_when_given_again(cli, site):
    site.grow(2)["/robots.txt"] = Answer(status=503)
    cli.run("crawl", site.url, "--retries", 0, *FLAT_OUT, expect=1)
    site["/robots.txt"] = Answer(status=404)
    cli.run("crawl", site.url)
    assert fates(cli, site.url) == {"/": 200, "/p1": 200}


def test_a_seed_that_wanted_a_login_is_tried_again_when_given_again(cli, site):
    site["/"] = Answer(status=401)
    cli.run("crawl", site.url, *FLAT_OUT, expect=1)
    site["/"] = "<p>Welcome"
    cli.run("crawl", site.url)
    assert fates(cli, site.url) == {"/": 200}


def test_no_page_at_all_is_a_failure_that_says_why(cli):
    done = cli.run("crawl", f"http://127.0.0.1:{free_port()}/", "--retries", 0, expect=1)
    assert "could not connect" in done.stderr
