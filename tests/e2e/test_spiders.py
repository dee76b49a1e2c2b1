"""Spiders and rules as users run them: on each bus and each store, from a script, and through a kill."""

import json
import os
import signal
import subprocess
import sys
import threading

import pytest

import crawler
from crawler.bus.codec import BadMessage, seal
from crawler.commands import Seeds
from crawler.messages import Seed
from crawler.request import RequestDetails
from crawler.schedule.seed_messages import open_seeds
from crawler.store.shards import shard_of
from tests.e2e.rig import LOOPBACK, assert_paced
from tests.support.command import FLAT_OUT
from tests.support.parts import wait_for
from tests.support.site import Answer, text

OURS = """
import crawler

class Shop(crawler.Spider):
    def parse(self, page):
        for link in page.css("a"):
            yield page.follow(link, self.tea, meta={"name": link.text}, errback=self.lost, statuses=[410])

    def tea(self, page):
        sku = int(page.css("p::text").get())
        yield page.follow("/stock", self.stock, json=sku, meta=page.meta, headers={"User-Agent": "shopper"})

    def stock(self, page):
        yield {"name": page.meta["name"], "left": page.json()}

    def lost(self, page):
        yield {"name": page.meta["name"], "left": -page.status}
"""
SCRAPYS = """
import scrapy

class Shop(scrapy.Spider):
    name = "shop"
    handle_httpstatus_list = [410]

    async def start(self):
        yield scrapy.Request(self.home)

    def parse(self, response):
        for link in response.css("a"):
            yield response.follow(link, self.tea, errback=self.lost, cb_kwargs={"name": link.css("::text").get()})

    def tea(self, response, name):
        sku, url = int(response.css("p::text").get()), response.urljoin("/stock")
        yield scrapy.http.JsonRequest(
            url, data=sku, callback=self.stock, meta={"name": name}, headers={"User-Agent": "shopper"}
        )

    def stock(self, response):
        yield {"name": response.meta["name"], "left": response.json()}

    def lost(self, failure):
        yield {"name": failure.request.cb_kwargs["name"], "left": -failure.value.response.status}
"""


def stock_up(site, count=4, lists_at=None):
    """The first tea's page is gone, and the second's has a status that the spider takes."""
    (lists_at or site)["/"] = "".join(f'<a href="{site.url}/{n}">Tea {n}</a>' for n in range(count))
    site.pages |= {f"/{n}": Answer(f"<p>{n}", 410 if n == 1 else 200) for n in range(1, count)}
    site["/stock"] = lambda visit: Answer(str(2 * int(visit.body)), headers={"Content-Type": "application/json"})
    return sorted([("Tea 0", -404), *((f"Tea {n}", 2 * n) for n in range(1, count))])


def stock(cli):
    return sorted((row["name"], row["left"]) for row in cli.rows("items"))


def deploy(cli, code):
    cli.configure("")
    (cli.folder / "shop.py").write_text(code)


@pytest.mark.parametrize("code", [OURS, SCRAPYS], ids=["ours", "scrapy"])
def test_a_spider_on_each_bus_and_store(either_bus, store_url, cli, site, code):
    expected = stock_up(site)
    deploy(cli, code)
    done = either_bus.crawl(site.url, "--spider", "shop.py", "-a", f"home={site.url}/", *FLAT_OUT)
    assert stock(cli) == expected and "4 items" in done.stderr
    assert site.paths == ["/", "/0", "/1", "/2", "/3", "/stock", "/stock", "/stock"]
    posts = [visit for visit in site.visits if visit.method == "POST"]
    assert len(posts) == 3 and all(each.headers["user-agent"].startswith("shopper rabbit-crawler/") for each in posts)


def test_posts_are_paced_through_a_session_too(cli, site):
    expected = stock_up(site, 6)
    deploy(cli, OURS)
    cli.run("crawl", site.url, "--spider", "shop.py", "--rate", 10, "--fetcher", "requests")
    assert stock(cli) == expected
    assert_paced(site.visits, 10)


def test_the_address_guard_holds_for_start_urls_and_for_what_is_yielded(cli, site, new_site):
    stock_up(private := new_site(), lists_at=site)
    deploy(cli, SCRAPYS)
    done = cli.run("crawl", site.url, "--spider", "shop.py", "-a", f"home={private.url}/", *FLAT_OUT)
    assert not private.visits and "private address" in done.stderr


def test_items_are_exactly_once_through_a_kill(cli, store_url, site):
    expected, go_on, answer = stock_up(site, 40), threading.Event(), site.pages["/stock"]
    site["/stock"] = lambda visit: (int(visit.body) < 20 or go_on.wait(60)) and answer(visit)
    deploy(cli, OURS)
    process = cli.start("crawl", site.url, "--spider", "shop.py", *FLAT_OUT)
    wait_for(lambda: any(visit.body and int(visit.body) >= 20 for visit in list(site.visits)), 60)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    go_on.set()
    cli.run("crawl")
    assert stock(cli) == expected


def test_reparse_makes_up_for_a_callback_that_raised(either_bus, cli, site):
    expected = stock_up(site)
    deploy(
        cli,
        OURS.replace('        yield page.follow("/stock', '        1 / (sku - 2)\n        yield page.follow("/stock'),
    )
    said = " ".join(either_bus.crawl(site.url, "--spider", "shop.py", *FLAT_OUT).stderr.split())
    assert "shop.py, line 11, in tea: ZeroDivisionError" in said and len(stock(cli)) == 3
    deploy(cli, OURS)
    site.visits.clear()
    assert "ZeroDivisionError" not in cli.run("reparse").stderr
    assert (stock(cli), site.paths) == (expected, ["/stock"])


def test_the_service_runs_only_what_is_deployed(cli, site, broker_url):
    expected = stock_up(site)
    cli.configure("")
    (elsewhere := cli.folder / "elsewhere").mkdir()
    (elsewhere / "shop.py").write_text(OURS)
    for role in ("scheduler", "downloader", "parser"):
        cli.start(role)
    done = cli.run("seed", site.url, "--spider", elsewhere / "shop.py", "--wait", *FLAT_OUT)
    assert "is not deployed" in " ".join(done.stderr.split()) and site.paths == ["/"]
    deploy(cli, OURS)
    cli.run("reparse")
    assert stock(cli) == expected


def test_a_message_names_no_file():
    seeds = open_seeds(seal(Seeds("default", [], {"spider": "shop", "spider_file": "/srv/other.py"})))
    assert seeds.changes == {"spider": "shop", "spider_file": ""}
    with pytest.raises(BadMessage):
        open_seeds(seal(Seeds("default", [], {"spider": "../shop"})))
    for request in (RequestDetails(meta=b"\xff"), RequestDetails(meta=b"[]"), RequestDetails("GET / X")):
        with pytest.raises(BadMessage):
            open_seeds(seal(Seeds("default", [Seed("", "https://shop.example/", request=request)])))


def test_requests_cross_between_schedulers(cli, postgres_url, broker_url, site, new_site):
    while shard_of((other := new_site()).host) % 2 == shard_of(site.host) % 2:
        pass
    expected = stock_up(other, lists_at=site)
    deploy(cli, OURS)
    for role in ("scheduler", "scheduler", "downloader", "parser"):
        cli.start(role)
    wait_for(lambda: cli.log.count("8 of 16 shards") >= 2, 60)
    cli.run("seed", site.url, "--spider-name", "shop", "--scope", "any", "--wait", *LOOPBACK, *FLAT_OUT)
    assert stock(cli) == expected


@pytest.mark.parametrize("code", [OURS, SCRAPYS], ids=["ours", "scrapy"])
def test_classes_that_have_no_file_as_in_a_notebook(cli, site, code):
    expected = stock_up(site)
    code += f"""
import crawler, json

class Size(crawler.ParserBase):
    name = "size"
    def parse(self, document):
        return len(document.hrefs)

home = {{"home": "{site.url}/"}}
with crawler.crawl("{site.url}", spider=Shop, spider_arg=home, plugins=[Size], rate=None) as crawl:
    crawl.wait()
    rows = sorted((row["name"], row["left"]) for row in crawl.rows("items"))
    print(json.dumps([rows, max(page.fields["size"] for page in crawl)]))
"""
    done = subprocess.run(
        [sys.executable, "-"], input=code, env=cli.env, cwd=cli.folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == [list(map(list, expected)), 4]
    assert "was given as a class" in " ".join(cli.run("reparse", expect=2).stderr.split())


def test_python_never_sees_a_value_of_an_old_rule(cli, site):
    site.grow(30)
    with crawler.crawl(site.url, data=cli.data, rate=None, field="x=css:p") as crawl:
        crawl.wait()
    with crawler.crawl(data=cli.data, field="x=css:title") as crawl:
        assert [page.fields["x"] == page.title for page in crawl] == [True] * 30
    with crawler.crawl(data=cli.data, field="x:number=css:title") as crawl:
        assert sorted(row["x"] for row in crawl.rows("pages")) == list(range(30))
        crawl.reparse(item="css:title")
        assert sorted(item["x"] for page in crawl for item in page.items) == list(range(30))
    assert len(site.paths) == 30


def test_try_fetches_one_page_politely_and_keeps_nothing(cli, site):
    stock_up(site)
    site["/robots.txt"] = text("User-agent: *\nDisallow: /2")
    rules = "--item", "css:a", "--field", "n:number=css:a"
    assert json.loads(cli.run("try", site.url, *rules, "--json").stdout)["rows"] == [{"n": n} for n in range(4)]
    assert "disallowed by robots.txt" in " ".join(cli.run("try", site.url + "/2", *rules, expect=1).stderr.split())
    deploy(cli, OURS)
    tried = json.loads(cli.run("try", site.url + "/3", "--spider", "shop.py", "--callback", "tea", "--json").stdout)
    assert tried["requests"] == [f"POST {site.url}/stock (stock)"]
    assert site.paths == ["/", "/3"] and not cli.data.exists()
