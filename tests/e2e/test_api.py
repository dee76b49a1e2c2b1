import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import crawler
from tests.e2e.rig import status, wait_for_status
from tests.support.parts import wait_for
from tests.support.site import Answer

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def data(cli, monkeypatch):
    for name in [name for name in os.environ if name.startswith("CRAWLER_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("CRAWLER_DATA", str(cli.data))


@pytest.mark.parametrize("page", ["README.md", "docs/guides/python.md"])
def test_the_examples_in_the_docs_run(cli, site, page):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.S)
    code = "\n".join(examples).replace("https://example.org", site.grow(2).url)
    done = subprocess.run([sys.executable, "-c", code], env=cli.env, cwd=cli.folder, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert f"{site.url}/p1 Page 1 ['desk1@example.org']" in done.stdout


def test_pages_come_as_they_arrive_and_a_stopped_crawl_resumes(site):
    site.grow(70)
    held, site["/p6"] = site.pages["/p6"], Answer(delay_s=100)
    with crawler.crawl(site.url, rate=None, keyword="heron", field={"heading": "css:title"}) as crawl:
        first = next(iter(crawl))
        wait_for(lambda: "/p6" in site.paths)
        assert crawl.running
    assert (first.title, first.keywords, first.fields) == ("Page 0", {"heron": 1}, {"heading": "Page 0"})
    assert site.url + "/p6" in first.links
    site["/p6"] = held
    with crawler.crawl() as crawl:
        urls = [page.url for page in crawl]
        assert len(urls) == len(set(urls)) == 70
        assert crawl.status().finished


def test_a_seed_file_and_steering_from_a_thread(cli, site, caplog):
    (cli.folder / "seeds.txt").write_text(f"{site.grow(7).url}\nnonsense\n")

    def work():
        with crawler.crawl(seeds=cli.folder / "seeds.txt", allow_network=site.host, rate=0.01) as crawl:
            crawl.pause()
            assert crawl.status().state == "paused"
            crawl.exclude("/p1", "/p2")
            crawl.set_rate(site.host, "unlimited")
            crawl.resume()
            return crawl.wait()

    with ThreadPoolExecutor() as pool:
        ended = pool.submit(work).result()
    assert (ended.pages, ended.skipped) == (5, 2)
    assert "line 2" in caplog.text


def test_mistakes_raise_at_once_and_make_no_store(cli, site):
    for arguments in ({"urls": "nonsense"}, {"urls": site.url, "max_page": 1}, {"seeds": "missing.txt"}):
        with pytest.raises(crawler.UsageError):
            crawler.crawl(**arguments)
    for start in (crawler.crawl, crawler.open_crawl):
        with pytest.raises(crawler.CrawlerError, match="no store"):
            start()
    assert not cli.data.exists()


def test_a_crawl_that_cannot_go_on_raises(cli, site):
    cli.configure('[[site]]\nhosts = "*"\nsession = "nowhere:log_in"')
    with crawler.crawl(site.url, config=cli.env["CRAWLER_CONFIG"]) as crawl, pytest.raises(crawler.CrawlerError):
        list(crawl)


def test_a_crawl_does_not_outlive_its_program(cli, site):
    code = f"import crawler; crawler.crawl({site.grow(500).url!r}).wait()"
    with subprocess.Popen([sys.executable, "-c", code], env=cli.env, cwd=cli.folder) as program:
        try:
            wait_for_status(cli, lambda now: now.pages)
        finally:
            program.kill()
    wait_for(lambda: status(cli).state == "stopped")
