import base64
import json
import re

import pytest

from crawler.operations.monitoring.activity import latest_pages, pace
from crawler.operations.results.browse import browse
from crawler.operations.results.detail import page_detail
from crawler.settings import Settings
from crawler.store import open_store
from tests.admin.rig import LOOPBACK, Admin, fill_library, link_in
from tests.support.parts import wait_for


def test_the_tables_on_both_engines(cli, site, store_url):
    cli.run("crawl", fill_library(site).url, "--rate", "unlimited", "--depth", 2, "--keyword", "heron")
    with open_store(Settings(data=str(cli.data), store=store_url)) as db:

        def column(table, key, **more):
            return [str(row[key]).removeprefix(site.url) for row in browse(db, "default", table, **more).rows]

        assert column("pages", "url", sort="url") == sorted(cli.by_path("pages", site))
        assert column("pages", "title", sort="depth", descending=True, limit=1) == ["Deep"]
        assert column("pages", "title", sort="title", limit=1) == ["100% off"]
        assert column("pages", "title", sort="fetched_at", limit=1) == ["Home"]
        for text, titles in {"%": ["100% off"], "_": [], "!": [], "HOME": ["Home"], "冲泡": ["绿茶的冲泡方法"]}.items():
            assert column("pages", "title", containing=text) == titles
        parts = [browse(db, "default", "pages", limit=3, offset=offset) for offset in (0, 3, 6)]
        assert [(len(part.rows), part.more, part.total) for part in parts] == [(3, True, 7)] * 2 + [(1, False, 7)]
        assert len({row["url"] for part in parts for row in part.rows}) == 7
        exported = [{key: value for key, value in row.items() if key != "pages"} for row in cli.rows("emails")]
        assert browse(db, "default", "emails").rows == exported
        assert column("emails", "page_count", sort="page_count", descending=True) == ["2", "1"]
        assert column("keywords", "url", limit=1) == column("keywords", "url", containing="drinks") == ["/tea"]
        assert (column("broken", "target"), column("broken", "url")) == (["/missing"], ["/"])
        assert column("urls", "url", reason="depth limit", sort="url") == ["/deeper"]
        assert column("urls", "url", containing="/deep") == ["/deep", "/deeper"]
        assert column("words", "word", limit=1) == ["heron"]
        assert column("hosts", "pages", containing=site.host) == ["7"]
        tea = page_detail(db, "default", site.url + "/tea")
        assert (tea.top_words[0], tea.links, tea.keywords[0].count) == (("heron", 3), [site.url + "/deep"], 3)
        for last_s in (None, 1000):
            found = pace(db, "default", last_s)
            assert sum(found.rates) * found.step_s == pytest.approx(7)
        assert len(latest_pages(db, "default")) == 7
        cli.run("forget", "ann@example.org")
        assert ["ann@" in context for context in column("emails", "context")] == [False]


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("status?name=other", 404, "no crawl named 'other'"),
        ("status?nme=x", 400, "nme"),
        ("rows", 400, "table"),
        ("rows?table=cookies", 400, "cookies"),
        ("rows?table=pages&sort=url;DROP", 400, "sort"),
        ("rows?table=pages&limit=-1", 400, "limit"),
        ("rows?table=pages&limit=100000", 400, "at most"),
        ("search?query=a&offset=99999999999999999999", 400, "offset"),
        ("page?url=nowhere", 400, "no page"),
        ("export?table=pagez", 400, "pages"),
        ("export?table=pages&name=other", 404, "no crawl"),
        ("export", 400, "table"),
        ("workers", 503, "cannot reach the broker"),
        ("nothing", 404, "Not Found"),
    ],
)
def test_a_wrong_question_is_answered_with_its_cause(library, path, status, words):
    assert words in library.get(path, status)["error"]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"options": {"keywords_file": "words.txt"}}, "names a file"),
        ({"options": {"ca-file": "ca.pem"}}, "names a file"),
        ({"options": {"plugins": ["mine:run"]}}, "unknown option"),
        ({"options": {"typed_endpoints": [["127.0.0.1", 1]]}}, "unknown option"),
        ({"options": {"depth": "deep"}}, "must be a number"),
        ({"seeds": "ftp://127.0.0.1/"}, "only http and https"),
        ({"seeds": " \n"}, "needs a seed"),
        ({"name": "../up"}, "cannot name a crawl"),
        ({"file": "not base64!"}, "file"),
    ],
)
def test_a_wrong_start_starts_nothing(library, body, words):
    given = {"name": "wrong", "seeds": library.site.url} | body
    assert words in library.post("crawls/start", 400, **given)["error"]
    assert given["name"] not in library.get("crawls/names")


def test_the_description_is_whole_and_the_metrics_are_served(library):
    description = library.get("openapi.json")
    referred = set(re.findall(r'"#/components/schemas/([^"]+)"', json.dumps(description)))
    assert {"Status", "StartRequest"} <= referred <= set(description["components"]["schemas"])
    parameters = description["paths"]["/api/why"]["get"]["parameters"]
    assert {each["name"]: each["required"] for each in parameters} == {"name": False, "url": True}
    assert "crawler_broker_up 0" in library.ask("GET", "/metrics").text


def test_crawls_take_turns_and_a_seed_earns_no_exception(admin, new_site):
    slow, quick, private = new_site().grow(500), new_site().grow(5), new_site().grow(1)
    admin.start("slow", slow, rate=5)
    sheet = f"公司,网址\n甲,{quick.url}\n乙,ftp://127.0.0.1/\n".encode("gbk")
    options = {"rate": "unlimited", "allow_network": [LOOPBACK]}
    started = admin.post("crawls/start", name="quick", file=base64.b64encode(sheet).decode(), options=options)
    assert (started["seed_count"], [bad["line"] for bad in started["bad"]]) == (1, [3])
    admin.post("crawls/start", name="private", seeds=private.url)
    wait_for(lambda: slow.page_visits)
    with admin.ask("GET", "/api/events", stream=True) as stream:
        pushed = json.loads(next(stream.iter_lines(None)).removeprefix(b"data: "))
    assert {each["name"]: each["state"] for each in pushed["crawls"]} == {
        "slow": "running",
        "quick": "queued",
        "private": "queued",
    }
    admin.post("crawls/pause", name="slow")
    assert admin.wait_until_finished("quick")["pages"] == 5
    assert "private address" in admin.wait_until_finished("private")["reasons"][0]["reason"]
    assert not private.visits
    visits = len(slow.visits)
    admin.post("crawls/resume", name="slow")
    wait_for(lambda: len(slow.visits) > visits)
    admin.close()
    assert admin.cli.status("--name", "slow")["state"] == "stopped"


def test_with_a_service_the_admin_only_hands_crawls_over(cli, site, broker_url):
    for role in ("scheduler", "downloader"):
        cli.start(role)
    admin = Admin(cli)
    wait_for(lambda: {each["role"] for each in admin.get("workers") if not each["note"]} == {"scheduler", "downloader"})
    admin.start("default", site.grow(4))
    wait_for(lambda: "no parser is running" in admin.get("status")["warnings"])
    assert any(queue["depth"] for queue in admin.get("queues"))
    cli.start("parser")
    assert admin.wait_until_finished("default")["pages"] == 4
    assert (admin.get("dead-letters"), admin.post("dead-letters/replay")) == ([], 0)
    admin.close()


def test_a_crawl_serves_the_page_alongside_until_it_ends(cli, site):
    cli.env |= {"CRAWLER_ADMIN_PORT": "0", "CRAWLER_ADMIN_TOKEN": "alongside"}
    crawl = cli.start("crawl", site.grow(500).url, "--admin")
    url, _ = wait_for(lambda: link_in(cli.log), 60)
    cli.run("cancel", "--server", url)
    assert crawl.wait(60) == 0
    assert "cannot reach the admin" in cli.run("status", "--server", url, expect=1).stderr


def test_a_crawl_that_the_admin_runs_gives_way_to_the_service(cli, site, broker_url):
    admin = Admin(cli)
    admin.start("default", site.grow(100), rate=0.5)
    wait_for(lambda: site.page_visits, 60)
    for role in ("scheduler", "downloader", "parser"):
        cli.start(role)
    wait_for(lambda: "shards of the store" in cli.log, 60)
    assert len(site.page_visits) < 100
    cli.run("seed", "--rate", "unlimited", "--wait")
    assert cli.status()["fetched"] == 100
    admin.close()
