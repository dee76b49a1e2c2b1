"""What any AMQP client may rely on, and workers that start in any order."""

import gzip
from contextlib import contextmanager

import pika
import pytest

from crawler.errors import CrawlerError
from crawler.operations.crawling import seeding
from crawler.settings import Settings
from crawler.web.compression import unpack
from tests.e2e.rig import fates, status, wait_for_status
from tests.support.broker import Broker
from tests.support.command import FLAT_OUT
from tests.support.parts import free_port, wait_for
from tests.support.site import Answer, linking

ROLES = ("scheduler", "downloader", "parser")


@contextmanager
def client(url):
    with pika.Connection(pika.URLParameters(url)) as connection:
        yield connection.channel()


def test_a_plain_client_seeds_and_listens_and_junk_stops_nothing(cli, site, new_site, broker_url):
    home = linking("/packed", "/gone", says="home")
    site["/"] = Answer(home, headers={"Set-Cookie": "id=c00kie"})
    site["/packed"] = Answer(gzip.compress(b"<p>packed"), headers={"Content-Encoding": "gzip"})
    private = new_site()
    cli.configure(f'rate = "unlimited"\nallow_network = "{site.host}"')
    for role in ROLES:
        cli.start(role)
    cli.run("seed", "--wait", "--name", "warm-up", expect=1)

    heard = {}
    with client(broker_url) as channel:
        queue = channel.queue_declare("", exclusive=True).method.queue
        channel.queue_bind(queue, "crawler.pages", "*.*." + ".".join(reversed(site.host.split("."))))
        for key in ("seed", "fetch", "report", "parse", "result"):
            channel.basic_publish("crawler.urls", key, b"\xff junk")
        channel.basic_publish("crawler.urls", "seed", private.url.encode())
        named = pika.BasicProperties(headers={"crawl": "news"})
        channel.basic_publish("crawler.urls", "seed", site.url.encode() + b"\n", named)
        assert wait_for_status(cli, lambda now: now.finished, "news").pages == 2
        wait_for_status(cli, lambda now: now.finished)
        while (got := channel.basic_get(queue, auto_ack=True))[0]:
            method, properties, body = got
            assert properties.headers["crawl"] == "news"
            assert "c00kie" not in repr(properties.headers)
            kind = ".".join(method.routing_key.split(".")[:2])
            unpacked = unpack(body, properties.content_encoding or "", 2**20).decode()
            heard[properties.headers["url"].removeprefix(site.url)] = kind, unpacked
        wait_for(lambda: channel.queue_declare("crawler.dead", passive=True).method.message_count == 5)

    assert heard == {
        "/robots.txt": ("robots.404", ""),
        "/": ("html.200", home),
        "/packed": ("html.200", "<p>packed"),
        "/gone": ("html.404", "no such page"),
    }
    assert fates(cli, private.url) == {"/": "skipped: private address (see --allow-network)"}
    assert "Traceback" not in cli.log


def test_a_seed_sent_while_nothing_runs_is_kept(cli, site, broker_url):
    cli.run("seed", site.grow(5).url, *FLAT_OUT)
    assert status(cli) is None
    for role in ROLES:
        cli.start(role)
    assert wait_for_status(cli, lambda now: now.finished).pages == 5


def test_workers_wait_for_the_broker(cli, site, tmp_path):
    broker = Broker(tmp_path / "broker")
    cli.env["CRAWLER_BROKER"] = broker.url
    workers = [cli.start(role) for role in ROLES]
    wait_for(lambda: cli.log.count(str(broker.port)) >= len(ROLES))
    with broker:
        cli.run("seed", site.grow(5).url, "--wait", *FLAT_OUT)
        for worker in workers:
            worker.terminate()
        assert [worker.wait(30) for worker in workers] == [0, 0, 0]
    assert status(cli).pages == 5
    assert "guest:guest" not in cli.log


def test_seed_with_no_broker_says_what_to_do(monkeypatch):
    monkeypatch.setattr(seeding, "_BROKER_WAIT_S", 0.3)
    settings = Settings(broker=(f"amqp://me:hunter2@127.0.0.1:{free_port()}/",))
    with pytest.raises(CrawlerError, match="crawler crawl") as raised:
        seeding.publish(settings, seeding.seed_commands("default", [], {}))
    assert "hunter2" not in str(raised.value)
