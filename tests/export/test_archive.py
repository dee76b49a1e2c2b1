"""A crawl with `--assets`, and its WARC."""

import pytest
import requests
from warcio.archiveiterator import ArchiveIterator

from tests.support.command import FLAT_OUT
from tests.support.pywb import replaying
from tests.support.site import Answer, linking, redirect

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256))


def file(body, content_type):
    return Answer(body, headers={"Content-Type": content_type})


@pytest.fixture
def cdn(new_site):
    return new_site()


@pytest.fixture
def assets(site, cdn):
    """The bodies of a site's assets by URL. Its pages are / and /guide/."""
    site.pages |= {
        "/": f"<link rel=stylesheet href=s/a.css><script src={cdn.url}/a.js></script>" + linking("/guide", "/a.png"),
        "/guide": redirect("/guide/", 301),
        "/guide/": f"<h1>Guide</h1><img src=/a.png><img src=/moved><img src=/lost.png><img src={cdn.url}/page>",
        "/moved": redirect("/b.png"),
        "/s/a.css": file("@import 'b.css'; p { background: url(c.png) }", "text/css"),
        "/s/b.css": file("@font-face { src: url(../a.woff2) }", "text/css"),
        "/a.woff2": file(b"wOF2\0\0\0\1", "font/woff2"),
        **{path: file(PNG + path.encode(), "image/png") for path in ("/a.png", "/b.png", "/s/c.png")},
    }
    cdn.pages |= {"/a.js": file("document.title = 'ran'", "text/javascript"), "/page": linking("/further")}
    files = {
        each.url + path: answer
        for each in (site, cdn)
        for path, answer in each.pages.items()
        if "." in path and "robots" not in path
    }
    return {url: answer.body.encode() if isinstance(answer.body, str) else answer.body for url, answer in files.items()}


def records(cli):
    cli.run("export", "pages", "-o", "site.warc.gz")
    with (cli.folder / "site.warc.gz").open("rb") as archive:
        found = ArchiveIterator(archive, check_digests="raise")
        return {(each.rec_type, each.rec_headers["WARC-Target-URI"]): each.content_stream().read() for each in found}


def allow(cdn):
    return "--allow-network", cdn.url.removeprefix("http://").partition(":")[0] + "/32"


def test_assets_are_kept_past_every_limit_and_are_no_pages(cli, site, cdn, assets, store_url):
    cli.run("crawl", site.url, *FLAT_OUT, *allow(cdn), "--assets", "--depth", "1", "--max-pages", "2")
    assert [row["url"] for row in cli.rows("pages")] == [site.url + "/", site.url + "/guide/"]
    found = records(cli)
    assert {url: found.get(("response", url)) for url in assets} == assets
    asked, answered = ({url for kind, url in found if kind == wanted} for wanted in ("request", "response"))
    assert asked == answered == {*assets, *(site.url + path for path in ("/", "/guide", "/guide/", "/moved"))}
    assert cli.by_path("urls", site)["/lost.png"]["status"] == 404


def test_a_stored_crawl_gains_its_assets_and_a_recrawl_renews_them(cli, site, cdn, assets):
    cli.run("crawl", site.url, *FLAT_OUT, *allow(cdn))
    assert {kind for kind, _ in records(cli)} == {"warcinfo", "response"}
    cli.run("crawl", site.url, "--assets")
    assert {("response", url) for url in assets} <= set(records(cli))
    site.pages["/a.png"] = file(PNG, "image/png")
    del site.pages["/a.woff2"]
    cli.run("recrawl")
    found = records(cli)
    assert (found["response", site.url + "/a.png"], ("response", site.url + "/a.woff2") in found) == (PNG, False)


def test_assets_cross_the_broker(cli, site, cdn, assets, broker_url):
    for role in "scheduler", "downloader", "parser":
        cli.start(role)
    cli.run("seed", site.url, *FLAT_OUT, *allow(cdn), "--assets", "--wait")
    found = records(cli)
    assert {url: found.get(("response", url)) for url in assets} == assets


@pytest.mark.timeout(600)  # It may have to install pywb.
def test_pywb_replays_the_site(cli, site, cdn, assets):
    cli.run("crawl", site.url, *FLAT_OUT, *allow(cdn), "--assets")
    cli.run("export", "pages", "-o", "site.warc.gz")
    visits = len(site.visits)
    with replaying(cli.folder / "site.warc.gz", cli.folder) as collection, requests.Session() as browser:
        browser.trust_env = False
        assert {url: browser.get(f"{collection}/2id_/{url}", timeout=60).content for url in assets} == assets
        guide = browser.get(f"{collection}/mp_/{site.url}/guide", timeout=60)
        assert "<h1>Guide</h1>" in guide.text
        assert f"im_/{site.url}/a.png" in guide.text
        moved = browser.get(f"{collection}/im_/{site.url}/moved", timeout=60)
        assert (moved.content, moved.url.startswith(collection)) == (PNG + b"/b.png", True)
    assert len(site.visits) == visits
