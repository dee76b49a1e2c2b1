"""From the first release to this one, in mid-crawl, and back."""

import json
import shutil
import subprocess
import threading

import pytest

from tests.deploy.rig import PROJECT, word_of
from tests.support.broker import Broker
from tests.support.parts import wait_for

FIRST_RELEASE = "6045c21"
PAGES = 40


@pytest.fixture
def first_release(short_path):
    archive = subprocess.run(["git", "-C", PROJECT, "archive", FIRST_RELEASE], capture_output=True)
    if archive.returncode:
        pytest.skip("this copy of the project has no history")
    (short_path / "first.tar").write_bytes(archive.stdout)
    shutil.unpack_archive(short_path / "first.tar", short_path / "first")
    return short_path / "first"


@pytest.mark.timeout(900)
def test_an_upgrade_in_mid_crawl_loses_nothing_and_can_be_undone(operator, first_release, site):
    one, two, this_release = operator.new_host(), operator.new_host(), operator.project
    hosts = f"""
        watch_s = 0
        timeout_s = 120
        hosts.one = {{ address = "{one.address}", roles = {{ scheduler = 1, downloader = 1 }} }}
        hosts.two = {{ address = "{two.address}", roles = {{ downloader = 1, parser = 1 }} }}
        """
    for project in (first_release, this_release):
        (project / "conf/hosts.toml").write_text(hosts)
    may_end = threading.Event()
    site.grow(PAGES)
    site.pages["/"] += '<a href="/chain0">on</a>'

    def chain(number):
        def answer(_):
            if f"/chain{number + 1}" not in site.pages and not may_end.wait(0.5):
                chain(number + 1)
            more = f'<a href="/chain{number + 1}">on</a>' * (f"/chain{number + 1}" in site.pages)
            return f"<p>{word_of(number)}</p>{more}"

        site[f"/chain{number}"] = answer

    def assert_exact():
        wait_for(lambda: json.loads(one.crawler("status", "--json"))["finished"], 300)
        urls = sorted(site.url + path for path in site.pages if path != "/robots.txt")
        assert sorted((row["url"], row["state"]) for row in one.rows("urls")) == [(url, "fetched") for url in urls]
        assert len(one.rows("emails")) == PAGES
        assert [row["count"] for row in one.rows("keywords")] == [1] * PAGES
        assert {row["word"]: row["count"] for row in one.rows("words")}["heron"] == PAGES

    chain(0)
    with Broker(operator.folder / "broker") as broker:
        operator.env["CRAWLER_BROKER"] = broker.url
        operator.project = first_release
        operator.fab("deploy")
        old = one.release
        one.crawler("seed", site.url, "--rate", "2", "--keyword", "heron")
        wait_for(lambda: len(site.page_visits) > 5, 60)

        operator.project = this_release
        operator.fab("deploy", "status")
        assert not json.loads(one.crawler("status", "--json"))["finished"]
        may_end.set()
        one.crawler("rate", "default", "unlimited")
        assert_exact()

        assert "--restore" in operator.fab("rollback", expect=1)
        assert "restored" in operator.fab("rollback", "--restore", "status")
        assert (one.release, two.release) == (old, old)
        one.crawler("rate", "default", "unlimited")
        assert_exact()
        operator.fab("stop")
