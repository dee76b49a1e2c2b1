import json
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from prometheus_client.parser import text_string_to_metric_families

from crawler import __version__
from crawler.cluster import presence
from crawler.errors import CrawlerError
from crawler.operations.monitoring import cluster
from crawler.settings import Settings
from crawler.store import open_store
from tests.support.command import FLAT_OUT
from tests.support.parts import free_port, wait_for


def states(settings, host):
    return {worker.pid: worker.state for worker in cluster.workers(settings) if worker.host == host}


def samples(settings):
    with open_store(settings) as db:
        families = text_string_to_metric_families(cluster.metrics_text(db, settings).decode())
    return [sample for family in families for sample in family.samples]


def total(found, name, **labels):
    return sum(sample.value for sample in found if sample.name == name and labels.items() <= sample.labels.items())


def test_workers_show_as_alive_stopped_or_dead(cli, broker_url, monkeypatch):
    settings = Settings(broker=(broker_url,))
    cli.env |= {"CRAWLER_HOST": "listed", "CRAWLER_RELEASE": "r7"}
    started = {role: cli.start(role) for role in ("scheduler", "downloader", "parser")}
    wait_for(lambda: len(states(settings, "listed")) == 3)

    listed = [worker for worker in json.loads(cli.run("workers", "--json").stdout) if worker["host"] == "listed"]
    assert {worker["role"]: worker["pid"] for worker in listed} == {role: each.pid for role, each in started.items()}
    for worker in listed:
        assert (worker["version"], worker["release"], worker["alive"]) == (__version__, "r7", True)
        assert worker["memory_bytes"] > 2**20
        assert worker["started_at"] <= worker["seen_at"] <= time.time()

    started["downloader"].send_signal(signal.SIGKILL)
    started["parser"].terminate()
    assert started["parser"].wait(30) == 0
    monkeypatch.setattr(presence, "DEAD_AFTER_S", 4)
    expected = dict(zip((each.pid for each in started.values()), ("alive", "dead", "stopped"), strict=True))
    wait_for(lambda: states(settings, "listed") == expected)
    with ThreadPoolExecutor(4) as readers:
        assert all(seen.keys() == expected.keys() for seen in readers.map(states, [settings] * 4, ["listed"] * 4))
    assert "stopped" in cli.run("workers").stdout


def test_metrics_and_json_logs_of_a_crawl(cli, broker_url, site):
    site["/"] = '<a href="/a">a</a> <a href="/missing">gone</a>'
    site["/a"] = "Words"
    cli.env |= {"CRAWLER_HOST": "measured", "CRAWLER_LOG_FORMAT": "json"}
    for role in ("scheduler", "downloader", "parser"):
        cli.start(role)
    settings = Settings(data=str(cli.data), broker=(broker_url,))
    wait_for(lambda: len(states(settings, "measured")) == 3)
    cli.run("seed", site.url, "--wait", *FLAT_OUT)

    wait_for(lambda: total(samples(settings), "crawler_fetch_seconds_count", host="measured") == 4)
    found = samples(settings)
    assert total(found, "crawler_pages", crawl="default") == 2
    assert total(found, "crawler_errors", reason="http 404") == 1
    assert total(found, "crawler_fetch_seconds_bucket", host="measured", le="30.0") == 4
    assert total(found, "crawler_queue_consumers", queue="crawler.fetch") == 1
    assert {"crawler_backlog", "crawler_queue_depth"} <= {sample.name for sample in found}

    without_broker = samples(Settings(data=str(cli.data), broker=(f"amqp://127.0.0.1:{free_port()}",)))
    assert (total(without_broker, "crawler_broker_up"), total(without_broker, "crawler_pages")) == (0, 2)

    lines = [json.loads(line) for line in cli.log.splitlines()]
    assert {(line["host"], line["role"]) for line in lines} == {
        ("measured", role) for role in ("scheduler", "downloader", "parser")
    }


@pytest.mark.parametrize("words", [["workers"], ["queues", "dead"], ["run", "df -h"], ["check-task", "1"]])
def test_a_broker_that_is_down_is_named_without_its_password(cli, words):
    port = free_port()
    done = cli.run(*words, "--broker", f"amqp://me:hush@127.0.0.1:{port}", expect=1)
    assert f"127.0.0.1:{port}: connection refused" in done.stderr
    assert "hush" not in done.stderr


def test_a_silent_broker_is_given_up_on(monkeypatch):
    monkeypatch.setattr("crawler.bus.rabbit.visit._CONNECT_TIMEOUT_S", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(CrawlerError, match="no answer"):
        cluster.queues(Settings(broker=(f"amqp://127.0.0.1:{silent.getsockname()[1]}",)))


def test_the_next_broker_is_tried(broker_url):
    assert cluster.queues(Settings(broker=(f"amqp://127.0.0.1:{free_port()}", broker_url)))


def test_only_a_stream_that_is_being_made_is_asked_for_again(monkeypatch):
    unmade = "RESOURCE_ERROR - Stream not found for queue 'crawler.workers'"
    failures = [unmade, unmade]

    def visit(urls, job):
        if failures:
            raise CrawlerError(failures.pop())
        return []

    monkeypatch.setattr(cluster, "visit", visit)
    monkeypatch.setattr(presence, "_NEW_STREAM_PAUSES_S", (0, 0))
    assert cluster.workers(Settings()) == []
    for causes in (["connection refused"], [unmade] * 3):
        failures += causes
        with pytest.raises(CrawlerError, match=causes[0]):
            cluster.workers(Settings())
