import sys

import pytest

from crawler.download.browser.chromium import find_chromium
from crawler.errors import UsageError
from crawler.inputs.options import parse_options
from crawler.settings import Settings
from tests.support.command import FLAT_OUT
from tests.support.parts import wait_for
from tests.support.site import Answer

SHELL = "<div id=root></div><script src=/app.js></script>"
APP = """root.innerHTML = location.pathname == '/' ? '<a href=/contact>Contact</a> <a href=/plain>Plain</a>'
    : ['Write to desk', 'example.org'].join('@')"""


@pytest.fixture
def app(site):
    site["/"] = site["/contact"] = SHELL
    site["/plain"] = f"<p>{'A heron stands in the river. ' * 9}</p><script src=/unused.js></script>"
    site["/app.js"] = Answer(APP, headers={"Content-Type": "text/javascript"})
    return site


def test_auto_renders_only_the_shells(cli, program, app):
    done = cli.run("crawl", app.url, "--render", "auto", *FLAT_OUT)
    assert cli.by_path("pages", app).keys() == {"/", "/contact", "/plain"}
    assert [row["email"] for row in cli.rows("emails")] == ["desk@example.org"]
    assert "/unused.js" not in app.paths
    assert "shell" not in done.stderr


def test_without_a_browser_the_summary_counts_the_shells(cli, app):
    assert "--render auto" in cli.run("crawl", app.url, *FLAT_OUT).stderr
    assert app.paths == ["/"]


def test_the_service_waits_for_a_renderer_and_keeps_the_pace(cli, program, broker_url, app):
    for role in ("scheduler", "downloader", "parser"):
        cli.start(role)
    cli.run("seed", app.url, "--render", app.host, "--rate", 1)
    wait_for(lambda: "no renderer is running" in cli.run("status", expect=None).stdout, 60)
    renderer = cli.start("renderer")
    wait_for(lambda: cli.status()["finished"], 90)
    assert [row["email"] for row in cli.rows("emails")] == ["desk@example.org"]
    first, second, third = (visit.at for visit in app.page_visits if not visit.path.endswith(".js"))
    assert min(second - first, third - second) > 0.5
    renderer.terminate()
    assert renderer.wait(30) == 0
    assert "Traceback" not in cli.log


def test_a_missing_browser_is_named_before_anything_is_stored(cli, program, app):
    cli.env["CRAWLER_BROWSER"] = "/no/such/chromium"
    assert "/no/such/chromium" in cli.run("crawl", app.url, "--render", "auto", expect=2).stderr
    assert not cli.data.exists()


def test_a_browser_that_cannot_start_ends_the_crawl(cli, program, app):
    cli.env["CRAWLER_BROWSER"] = "false"
    assert "false could not be started" in cli.run("crawl", app.url, "--render", "*", expect=1).stderr


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "playwright", None)
    with pytest.raises(UsageError, match=r"\.\[render\]"):
        find_chromium(Settings())


def test_patterns_take_the_spelling_of_urls():
    written = ["AUTO", "*.Bücher.example", "https://App.example.org/start"]
    assert parse_options({"render": written})["render"] == ["auto", "*.xn--bcher-kva.example", "app.example.org"]
    with pytest.raises(UsageError, match="not a host name"):
        parse_options({"render": "app.*.org"})


def test_a_spider_and_rules_see_what_scripts_built(cli, program, app):
    (cli.folder / "shop.py").write_text("""
import crawler

class Shop(crawler.Spider):
    def parse(self, page):
        yield page.follow(page.css("a")[0], self.says, meta={"by": "GET"})
        yield page.follow("/plain", self.says, json=1, meta={"by": "POST"})

    def says(self, page):
        yield {"by": page.meta["by"], "says": page.css("body").text[:7]}
""")
    cli.run("crawl", app.url, "--render", app.host, "--spider", "shop.py", *FLAT_OUT)
    assert [(row["by"], row["says"]) for row in cli.rows("items")] == [("GET", "Write t"), ("POST", "A heron")]
    tried = cli.run("try", app.url, "--name", "other", "--render", "auto", "--item", "css:a")
    assert "2 rows" in tried.stderr


def test_hash_routes_are_pages(cli, program, site):
    site["/"] = """<div id=root></div><script>const pages = {'#/team/ann': '<a href=cv>Ann</a>', '#!old': 'Old style'};
        root.innerHTML = pages[location.hash] ?? `<a href=#/team/ann>Team</a> <a href="/#!old">Old</a>
        <a href=#/>Home</a> <a href=#top>Top</a>`</script>"""
    site["/cv"] = "<p>Herons"
    cli.run("crawl", site.url, "--render", "auto", *FLAT_OUT)
    texts = {path: row["text"] for path, row in cli.by_path("pages", site).items()}
    assert texts == {"/": "Team Old Home Top", "/#/team/ann": "Ann", "/#!old": "Old style", "/cv": "Herons"}


def test_a_page_whose_data_fails_is_reported_and_replaces_nothing(cli, program, site):
    load = "<p id=main>Loading</p><script>fetch('/data').then(r => r.json()).then(t => main.innerText = t)</script>"
    site["/"], site["/data"] = load, Answer(status=503)
    cli.run("crawl", site.url, "--render", "*", "--retries", 0, *FLAT_OUT, expect=None)
    row = cli.by_path("urls", site)["/"]
    assert (row["state"], row["reason"], cli.rows("pages")) == ("failed", "page data not loaded", [])
    assert "/data" in cli.run("why", site.url + "/").stdout
    site["/data"] = '"Herons fish"'
    cli.run("recrawl")
    site["/data"] = Answer(status=403)
    cli.run("recrawl", expect=None)
    assert [row["text"] for row in cli.rows("pages")] == ["Herons fish"]
