"""A cluster's life on two hosts. It is one test, since each step builds on the last and installing is slow."""

import json
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from urllib.parse import quote

import pytest

from tests.deploy.rig import NASTY, word_of
from tests.support.broker import Broker, tls_settings
from tests.support.parts import free_port, wait_for

PAGES = 150
PASSWORD = "s3cret/@%'$(touch pwned)"
TOKEN = NASTY.replace("é", "e")
CRASHES_AFTER_STARTING = """
import os, sys, threading
if sys.argv[1:] == ["scheduler"]:
    threading.Timer(2, lambda: (print("out of cheese", flush=True), os._exit(1))).start()
"""
FAILS_EVERY_PAGE = """
import crawler.parse.readers.html
crawler.parse.readers.html.read = None
"""
NEVER_REPORTS = """
import sys, time
if sys.argv[1:] == ["parser"]:
    time.sleep(600)
"""


@pytest.fixture
def broker(operator):
    """As docs/guides/operations.md has it: TLS from a private authority, a user and a virtual host, and no guest."""
    port, folder = free_port(), operator.folder
    with Broker(folder / "broker", tls_settings(folder, port)) as node:
        (operator.project / "conf/broker-ca.pem").write_bytes((folder / "ca.pem").read_bytes())
        node.ctl("add_vhost", "crawler")
        node.ctl("add_user", "crawler", PASSWORD)
        node.ctl("set_permissions", "-p", "crawler", "crawler", ".*", ".*", ".*")
        node.ctl("delete_user", "guest")
        node.cluster_url = f"amqps://crawler:{quote(PASSWORD, safe='')}@localhost:{port}/crawler"
        yield node


class Cluster:
    def __init__(self, operator, broker):
        self.operator, self.broker, self.fab = operator, broker, operator.fab
        self.one, self.two = operator.new_host(), operator.new_host()
        self.two.root = self.two.home / NASTY
        self._code = (operator.project / "crawler/__init__.py").read_text()
        operator.write("conf/crawler.toml", f'broker = "{broker.cluster_url}"\n')
        operator.env["CRAWLER_ADMIN_TOKEN"] = TOKEN
        self.configure()
        # Only to save time at each of the many starts.
        shipped = (operator.project / "supervisord.conf").read_text()
        operator.write("supervisord.conf", shipped.replace("startsecs = 3", "startsecs = 1"))

    def configure(self, watch_s=0, timeout_s=90):
        self.operator.write(
            "conf/hosts.toml",
            f"""
            watch_s = {watch_s}
            timeout_s = {timeout_s}
            [hosts.one]
            address = "{self.one.address}"
            roles = {{ scheduler = 1, downloader = 1, admin = 1 }}
            [hosts.two]
            address = "{self.two.address}"
            root = {json.dumps(NASTY)}
            roles = {{ downloader = 1, parser = 1 }}
            """,
        )

    def edit_code(self, addition):
        self.operator.write("crawler/__init__.py", self._code + addition)

    def workers(self):
        return [worker for worker in json.loads(self.one.crawler("workers", "--json")) if worker["alive"]]

    def pids(self, host=None):
        return {worker["pid"] for worker in self.workers() if host in (None, worker["host"])}

    def assert_runs(self, release, parsers=1):
        assert (self.one.release, self.two.release) == (release, release)
        roles = [("one", "downloader"), ("one", "scheduler"), ("two", "downloader"), *[("two", "parser")] * parsers]
        expected = [(*role, release) for role in roles]

        def running():
            with suppress(AssertionError):  # A broker that has just started may not answer yet.
                return sorted((each["host"], each["role"], each["release"]) for each in self.workers())

        wait_for(lambda: running() == expected, 90)


@pytest.mark.timeout(900)
def test_a_crawl_outlives_good_and_bad_deploys(operator, broker, site):
    cluster = Cluster(operator, broker)
    first = deploy_to_fresh_hosts(cluster)
    a_second_run_changes_nothing(cluster)
    what_is_missing_from_the_shell_stops_a_deploy(cluster, first)

    may_end = start_a_crawl_that_cannot_end(cluster, site)
    second = deploy_past_a_dark_host(cluster, first)
    a_release_that_crashes_is_taken_back_everywhere(cluster, second)
    a_release_that_never_reports_goes_no_further(cluster, second)
    a_release_that_fails_every_page_is_never_switched_to(cluster, second)
    a_dead_broker_stops_a_deploy(cluster, second)
    roll_back(cluster, first)
    assert not json.loads(cluster.one.crawler("status", "--json"))["finished"]
    may_end.set()
    results_are_exact(cluster, site)

    scale_stop_and_boot(cluster, first)
    a_rollback_keeps_a_new_password(cluster, first)
    a_migrated_store_bars_the_way_back(cluster)
    hosts_leave(cluster)
    assert not list(operator.folder.glob("**/pwned"))


def deploy_to_fresh_hosts(cluster):
    output = cluster.fab("setup", "deploy")
    assert output.count("bringing the store up to date") == 1
    assert "s3cret" not in output
    assert "ssl_options" not in output
    cluster.assert_runs(cluster.one.release)
    for host in (cluster.one, cluster.two):
        for private in (".", "current/conf/crawler.toml", "current/bin/python", "run/sock"):
            assert (host.root / private).stat().st_mode & 0o077 == 0
    show_token = [cluster.two.root / "current/bin/python", "-c", "import os; print(os.environ['CRAWLER_ADMIN_TOKEN'])"]
    assert subprocess.check_output(show_token, text=True, cwd=cluster.two.home) == TOKEN + "\n"
    assert not (cluster.two.root / "data/crawler.db").exists()
    return cluster.one.release


def a_second_run_changes_nothing(cluster):
    before = cluster.one.files(), cluster.two.files(), cluster.pids()
    assert cluster.fab("deploy").count("unchanged") == 2
    assert (cluster.one.files(), cluster.two.files(), cluster.pids()) == before


def what_is_missing_from_the_shell_stops_a_deploy(cluster, sound):
    env, pids = cluster.operator.env, cluster.pids()
    for change, flag in (
        ({"CRAWLER_STORE": f"sqlite:///{cluster.one.home}/other.db"}, "--move-store"),
        ({"CRAWLER_BROKER": cluster.broker.cluster_url + "2"}, "--move-broker"),
        ({"CRAWLER_ADMIN_TOKEN": ""}, "--drop-token"),
    ):
        cluster.operator.env = env | change
        output = cluster.fab("deploy", expect=2)
        assert flag in output
        assert "s3cret" not in output
    cluster.operator.env = env
    assert (cluster.one.release, cluster.pids()) == (sound, pids)


def start_a_crawl_that_cannot_end(cluster, site):
    """Until the event is set, the site has one more slow page after each, so that work is always in flight."""
    may_end = threading.Event()
    site.grow(PAGES)
    site.pages["/"] += '<a href="/chain0">on</a>'

    def add_link(number):
        def answer(_):
            if f"/chain{number + 1}" not in site.pages and not may_end.wait(0.5):
                add_link(number + 1)
            more = f'<a href="/chain{number + 1}">on</a>' * (f"/chain{number + 1}" in site.pages)
            return f"<p>{word_of(number)}</p>{more}"

        site[f"/chain{number}"] = answer

    add_link(0)
    cluster.two.crawler("seed", site.url, "--rate", "5", "--keyword", "heron")
    wait_for(lambda: len(site.page_visits) > 5)
    return may_end


def deploy_past_a_dark_host(cluster, first):
    cluster.edit_code("# second\n")
    cluster.two.go_dark()
    output = cluster.fab("deploy", expect=1)
    assert "[two] cannot connect" in output
    assert "failed on two (1 of 2)" in output
    assert cluster.two.release == first != cluster.one.release
    cluster.two.start()
    assert "hosts run different releases" in cluster.fab("status", expect=1)
    cluster.fab("-H", "two", "deploy")
    cluster.assert_runs(cluster.one.release)
    assert len(list((cluster.one.root / "environments").iterdir())) == 1
    return cluster.one.release


def a_release_that_crashes_is_taken_back_everywhere(cluster, sound):
    cluster.edit_code(CRASHES_AFTER_STARTING)
    cluster.configure(watch_s=5)
    output = cluster.fab("deploy", expect=1)
    assert "[one] scheduler-0 of release" in output
    assert "[one] out of cheese" in output
    assert "INFO stopped" not in output
    assert f"[one] Went back to release {sound}." in output
    assert f"[two] went back to release {sound}" in output
    cluster.assert_runs(sound)


def a_release_that_never_reports_goes_no_further(cluster, sound):
    untouched = cluster.pids("one")
    cluster.edit_code(NEVER_REPORTS)
    cluster.configure(timeout_s=3)
    output = cluster.fab("deploy", expect=1)
    assert "did not report in within 3 s" in output
    assert f"[two] Went back to release {sound}" in output
    cluster.assert_runs(sound)
    assert cluster.pids("one") == untouched


def a_release_that_fails_every_page_is_never_switched_to(cluster, sound):
    untouched = cluster.pids()
    cluster.edit_code(FAILS_EVERY_PAGE)
    assert "cannot crawl a site that it serves itself" in cluster.fab("deploy", expect=1)
    assert (cluster.two.release, cluster.pids()) == (sound, untouched)


def a_dead_broker_stops_a_deploy(cluster, sound):
    untouched = cluster.pids("one")
    cluster.edit_code("# third\n")
    cluster.configure(timeout_s=3)
    with ThreadPoolExecutor() as pool:
        deploying = pool.submit(cluster.fab, "deploy", expect=1)
        wait_for(lambda: cluster.two.release != sound or deploying.done(), 180)
        cluster.broker.kill()
    during, before = deploying.result(), cluster.fab("deploy", expect=1)
    assert f"[two] Went back to release {sound}." in during
    assert before.count("left as it was") == 2
    for output in (during, before):
        assert output.count("cannot ask the broker") == 2
        assert "broken" not in output
        assert "s3cret" not in output
    cluster.broker.start()
    cluster.assert_runs(sound)
    assert cluster.pids("one") == untouched
    cluster.configure()


def roll_back(cluster, first):
    cluster.fab("rollback")
    cluster.assert_runs(first)
    assert "no earlier release" in cluster.fab("rollback", expect=1)


def results_are_exact(cluster, site):
    wait_for(lambda: json.loads(cluster.one.crawler("status", "--json"))["finished"], 180)
    urls = sorted(site.url + path for path in site.pages if path != "/robots.txt")
    with ThreadPoolExecutor() as pool:
        found, pages, emails, keywords = pool.map(cluster.one.rows, ("urls", "pages", "emails", "keywords"))
    assert sorted((row["url"], row["state"]) for row in found) == [(url, "fetched") for url in urls]
    assert sorted(row["url"] for row in pages) == urls
    assert sorted(row["email"] for row in emails) == sorted(f"desk{number}@example.org" for number in range(PAGES))
    assert [row["count"] for row in keywords] == [1] * PAGES


def scale_stop_and_boot(cluster, release):
    assert "SQLite" in cluster.fab("-H", "two", "scale", "--schedulers", "1", expect=2)
    pids = {worker["pid"] for worker in cluster.workers() if worker["role"] != "parser"}
    output = cluster.fab("-H", "two", "scale", "--parsers", "2", "status", "logs", "--role", "parser", "stop")
    assert output.count("RUNNING") == 3
    assert "[two parser-1]" in output
    assert sum(f"pid {pid}," in output for pid in pids) == 1
    assert "[two] the service is stopped" in cluster.fab("status", expect=1)
    subprocess.run([cluster.two.root / "service", "start"], env=cluster.two.env, check=True)
    cluster.assert_runs(release, parsers=2)
    pids = cluster.pids()
    cluster.fab("-H", "two", "restart")
    cluster.assert_runs(release, parsers=2)
    assert len(pids & cluster.pids()) == 2


def a_rollback_keeps_a_new_password(cluster, first):
    cluster.broker.ctl("change_password", "crawler", "other")
    cluster.operator.env["CRAWLER_BROKER"] = cluster.broker.cluster_url.replace(quote(PASSWORD, safe=""), "other")
    listing = cluster.fab("deploy", "releases")
    assert f"[two] {first}  installed" in listing
    cluster.fab("rollback", "--to", first.partition("-")[2][:8], "status")
    assert cluster.one.release.startswith(f"{first}+")
    cluster.assert_runs(cluster.one.release)


def a_migrated_store_bars_the_way_back(cluster):
    cluster.operator.write("crawler/store/migrations/9999_more.sql", "CREATE TABLE more (id INTEGER);\n")
    output = cluster.fab("deploy", "rollback", expect=1)
    assert output.index("[two] runs") < output.index("[one] switching, and bringing the store up to date")
    assert "cannot open the store" in output
    assert "No host was taken back" in output
    assert f"[two] runs release {cluster.one.release}" in output
    cluster.assert_runs(cluster.one.release)


def hosts_leave(cluster):
    hosts = (cluster.operator.project / "conf/hosts.toml").read_text()
    cluster.operator.write("conf/hosts.toml", hosts.partition("[hosts.two]")[0])
    assert "not in conf/hosts.toml: two" in cluster.fab("status", expect=1)
    assert "[two] drained and removed" in cluster.fab("deploy", "status")
    subprocess.run([cluster.two.root / "service", "start"], env=cluster.two.env, check=True)
    assert not (cluster.two.root / "run/supervisord.pid").exists()
    assert "name the hosts" in cluster.fab("remove", expect=2)
    assert "SQLite store is still" in cluster.fab("-H", "one", "remove")
    assert not (cluster.one.root / "run/supervisord.pid").exists()
