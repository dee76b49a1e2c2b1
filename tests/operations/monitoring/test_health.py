"""Health, alerts, a crawl's log, and the limits at which a crawl pauses itself."""

import json
import re
import shutil
import subprocess
import time
from pathlib import Path

import pytest
import requests
import yaml
from msgspec.structs import replace

from crawler.commands import AddProxy, Pause, Resume, Seeds, SetRate
from crawler.operations.monitoring import health
from crawler.operations.monitoring.status import status
from tests.admin.rig import Admin
from tests.support.broker import Broker
from tests.support.parts import free_port, need, need_program, wait_for

ROOT = Path(__file__).parents[3]
RULES = ROOT / "deploy/prometheus-rules.yml"
CHAIN = {f"http://a.test/{n or ''}": f'<p>w{n} <a href="/{n + 1}">on</a>' for n in range(30)}


def logged(rig):
    return [(event.kind, event.detail, event.by) for event in health.crawl_log(rig.db, "default")]


def test_the_log_tells_what_was_asked_and_by_whom_with_no_secret(rig):
    rig.web = CHAIN
    rig.crawl("http://a.test/", steps=3)
    rig.db.actor = "mei"
    rig.send(Pause("default"), Seeds("default", changes={"depth": 2, "webhook": "https://h.test/hush"}))
    rig.send(SetRate("a.test", 5), AddProxy("pool", "http://me:hush@p.test"), Resume("default"))
    rig.work()
    assert logged(rig) == [
        ("started", "ignore_robots true, rate null, retries 0", "broker"),
        ("seeded", "1 seed", "broker"),
        ("paused", "", "mei"),
        ("options changed", "depth 2, webhook (not shown)", "mei"),
        ("steered", "the rate of a.test is 5.0", "mei"),
        ("steered", "a proxy is added to pool", "mei"),
        ("resumed", "", "mei"),
        ("finished", "", ""),
    ]


def test_mounting_failures_are_logged_once(rig, caplog):
    dead = "".join(f'<a href="/gone{{0}}-{n}">x</a>' for n in range(3))
    rig.web = {f"http://a.test/{n or ''}": f'<p>w{n} <a href="/{n + 1}">on</a>{dead.format(n)}' for n in range(60)}
    rig.crawl("http://a.test/", rate=1)
    (detail,) = (detail for kind, detail, _ in logged(rig) if kind == "failing")
    assert detail.endswith("the commonest reason is http 404")
    assert f"crawl default: failing: {detail}" in caplog.text


def test_a_crawl_pauses_at_its_time_and_each_start_has_that_anew(rig):
    rig.web = CHAIN
    pages = []
    for _ in range(2):
        rig.crawl("http://a.test/", max_time=6, steps=20)
        now = status(rig.db, "default")
        assert (now.state, now.waiting[0].subject) == ("paused", "max-time")
        pages.append(now.pages)
    assert 0 < pages[0] < pages[1] < len(CHAIN)
    assert len(rig.crawl(max_time=None).rows("pages")) == len(CHAIN)


def test_crawls_pause_at_the_floor_of_the_disk_and_go_on_with_room(rig):
    roomy, rig.web = rig.settings, CHAIN
    rig.settings = replace(roomy, min_free_mb=2**40)
    rig.crawl("http://a.test/", steps=9)
    is_seen = rig.db.engine == "sqlite"
    assert ("nearly full" in str(list(map(str, status(rig.db, "default").waiting)))) == is_seen
    rig.settings = roomy
    rig.work()
    assert len(rig.rows("pages")) == len(CHAIN)
    assert (("resumed", "the disk has room again", "") in logged(rig)) == is_seen


def test_work_that_nobody_does_is_a_stall(rig, monkeypatch):
    rig.web = CHAIN
    rig.crawl("http://a.test/", steps=3)
    later = time.time() + 3600
    monkeypatch.setattr(time, "time", lambda: later)
    assert health.stalled_for_s(rig.db, status(rig.db, "default")) > health.STALLED_AFTER_S
    rig.send(Pause("default"))
    assert health.stalled_for_s(rig.db, status(rig.db, "default")) == 0


def test_max_time_exits_with_3_and_the_same_command_goes_on(cli, site):
    stopped = cli.run("crawl", site.grow(200).url, "--max-time", "2s", expect=3)
    assert "--max-time" in stopped.stderr and cli.status()["pending"]
    cli.run("crawl", "--max-time", "none", "--rate", "unlimited")
    assert cli.status()["fetched"] == 200
    assert re.search(r"paused: .*\n.*options changed.*\(by local\)", cli.run("log").stdout)


@pytest.mark.parametrize("options", ["size=1m", "size=64m,nr_inodes=4"])
def test_a_full_disk_is_named(cli, site, options):
    cli.data.mkdir()
    need(not subprocess.run(["mount", "-t", "tmpfs", "-o", options, "tmpfs", cli.data]).returncode, "a right to mount")
    try:
        with pytest.raises(OSError, match="No space"):
            for number in range(1000):
                (cli.data / str(number)).write_bytes(bytes(4096))
        for words in (["crawl", site.url], ["crawl", site.url, "--data", cli.data / "below"]):
            assert "the disk is full" in cli.run(*words, expect=1).stderr
    finally:
        subprocess.run(["umount", "--lazy", cli.data], check=True)


def test_health_names_each_cause(cli, site, tmp_path):
    def problems():
        return json.loads(cli.run("health", "--json", expect=None).stdout)["problems"]

    def probed():
        return requests.get(f"{admin.url}/health", timeout=60).status_code

    cli.env["CRAWLER_BROKER"] = f"amqp://127.0.0.1:{free_port()}"
    assert "cannot reach the broker" in cli.run("health", expect=1).stdout
    with Broker(tmp_path / "broker") as broker:
        cli.env["CRAWLER_BROKER"] = broker.url
        admin = Admin(cli)
        for role in ("scheduler", "downloader"):
            cli.start(role)
        wait_for(lambda: problems() == ["no parser is running"], 90)
        assert probed() == 503
        cli.start("parser")
        wait_for(lambda: not cli.run("health", expect=None).returncode and probed() == 200, 90)

        admin.start("default", site.grow(3))
        admin.wait_until_finished("default")
        assert admin.get("log")[0]["by"] == "admin"
        assert "crawl default: finished" in cli.log
        exposed = admin.ask("GET", "/metrics").text
        assert [name for name in re.findall(r"crawler_\w+", RULES.read_text()) if f"\n{name}" not in exposed] == []

        broker.ctl("set_vm_memory_high_watermark", "0.00001")
        wait_for(lambda: any("raft.wal_max_size_bytes" in each for each in problems()), 90)


@pytest.mark.slow
def test_each_alert_fires_on_its_fault_alone_and_is_in_the_guide(tmp_path):
    well = {
        'up{job="crawler"}': "1+0x60",
        "crawler_broker_up": "1+0x60",
        'crawler_workers{role="parser"}': "2+0x60",
        'crawler_stalled_seconds{crawl="a"}': "0+0x60",
        'crawler_urls{crawl="a",state="fetched"}': "0+50x60",
        'crawler_urls{crawl="a",state="failed"}': "0+5x60",
        'crawler_waiting_sites{crawl="a",kind="blocked"}': "0+0x60",
        'crawler_queue_depth{queue="crawler.dead"}': "0+0x60",
        "crawler_disk_free_bytes": "900+0x60",
        "crawler_disk_floor_bytes": "100+0x60",
        "crawler_releases": "1+0x60",
    }
    faults = {
        "CrawlerDown": ("broker_up", "0+0x60"),
        "CrawlerWorkersMissing": ("workers", "0+0x60"),
        "CrawlerStalled": ("stalled", "0+60x60"),
        "CrawlerFailing": ("failed", "0+90x60"),
        "CrawlerBlocked": ("blocked", "1+0x60"),
        "CrawlerDeadLetters": ("dead", "1+0x60"),
        "CrawlerDiskLow": ("free", "300+0x60"),
        "CrawlerMixedReleases": ("releases", "2+0x60"),
    }
    alerts = [rule["alert"] for rule in yaml.safe_load(RULES.read_text())["groups"][0]["rules"]]
    assert alerts == list(faults) == re.findall(r"\| `(Crawler\w+)`", (ROOT / "docs/guides/monitoring.md").read_text())
    cases = [
        {
            "input_series": [{"series": name, "values": bad if part in name else good} for name, good in well.items()],
            "promql_expr_test": [
                {
                    "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
                    "eval_time": "50m",
                    "exp_samples": [{"labels": f'{{alertname="{alert}"}}', "value": 1}],
                }
            ],
            "interval": "1m",
        }
        for alert, (part, bad) in faults.items()
    ]
    shutil.copy(RULES, tmp_path)
    (tmp_path / "cases.yml").write_text(yaml.safe_dump({"rule_files": [RULES.name], "tests": cases}))
    for words in (["check", "rules", RULES.name], ["test", "rules", "cases.yml"]):
        done = subprocess.run([need_program("promtool"), *words], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
