import json

import pika
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.bus.base import DEATH_QUEUE_HEADER, URLS_EXCHANGE, Envelope, Queue
from crawler.bus.codec import CONTENT_TYPE, seal
from crawler.bus.rabbit.visit import Sender, visit
from crawler.cluster.dead_letters import describe
from crawler.messages import CrawlRef, FetchRules, Lease, Task
from crawler.operations.monitoring import cluster
from crawler.schedule.worker import OPENERS
from crawler.settings import Settings
from tests.support.parts import wait_for

TASK = Task("http://example.org/", 1, cookie="id=hush")
LEASE = Lease(1, CrawlRef("a", 1, 0, 0), "example.org", [TASK], 0, 0, 1, FetchRules(), 1, "http://me:hush@proxy.test")


def depths(settings):
    return {queue.name: queue.depth for queue in cluster.queues(settings) if queue.depth}


def reject(settings, queue, envelope):
    async def send_and_reject(session):
        sender = await Sender.open(session)
        await sender.publish(URLS_EXCHANGE, queue.value, envelope)
        taken = session.expect()
        sender.channel.basic_get(queue.full_name, lambda _, method, *__: taken.set_result(method.delivery_tag))
        sender.channel.basic_reject(await session.wait(taken, "it"), requeue=False)
        await session.call(sender.channel.queue_declare, queue.full_name, passive=True)

    visit(settings.broker, send_and_reject)


@pytest.fixture
def settings(broker_url):
    settings = Settings(broker=(broker_url,))
    assert depths(settings) == {}
    reject(settings, Queue.REPORTS, seal(LEASE))
    reject(settings, Queue.SEEDS, Envelope(b"me:hush@example.org/a", {"crawl": "shops"}))
    reject(settings, Queue.PAGES, Envelope(b"hush", {"url": "http://example.org/p"}))
    wait_for(lambda: depths(settings) == {"crawler.dead": 3})
    return settings


def test_dead_letters_are_listed_without_secrets_and_stay_until_dropped(cli, settings):
    letters = json.loads(cli.run("queues", "dead", "--json").stdout)
    assert {(letter["queue"], letter["reason"], letter["summary"]) for letter in letters} == {
        ("crawler.report", "rejected", "a message of type Lease"),
        ("crawler.seed", "rejected", "a seed that starts ***@example.org/a"),
        ("crawler.parse", "rejected", "the page http://example.org/p"),
    }
    wait_for(lambda: len(cluster.dead_letters(settings, 2)) == 2)
    wait_for(lambda: depths(settings) == {"crawler.dead": 3})
    assert "Lease" in cli.run("queues", "dead").stdout
    wait_for(lambda: depths(settings) == {"crawler.dead": 3})
    assert "dropped: 3" in cli.run("queues", "drop").stderr
    assert depths(settings) == {}
    assert "crawler.render" in cli.run("queues").stdout


def test_replayed_letters_return_whole_to_their_queues(settings):
    assert cluster.replay_dead(settings) == 3
    wait_for(lambda: depths(settings) == {"crawler.report": 1, "crawler.seed": 1, "crawler.parse": 1})
    with pika.Connection(pika.URLParameters(settings.broker[0])) as connection:
        _, properties, body = connection.channel().basic_get("crawler.seed")
    assert (body, properties.headers["crawl"]) == (b"me:hush@example.org/a", "shops")
    assert DEATH_QUEUE_HEADER not in properties.headers


@pytest.mark.parametrize(
    "body",
    [
        b"http://me:hush@example.org",
        b"ftp://me:a@hush@b/",
        b"x://me:hush" + b"h" * 500 + b"@b",
        b"a\nCookie: hush",
        b"",
    ],
)
def test_no_seed_shows_its_password(body):
    assert "hush" not in describe(Envelope(body, {DEATH_QUEUE_HEADER: "crawler.seed"}), {}).summary


@given(st.binary(), st.sampled_from([None, CONTENT_TYPE]), st.sampled_from(Queue))
def test_any_letter_can_be_described_in_a_short_line(body, content_type, queue):
    letter = describe(Envelope(body, {DEATH_QUEUE_HEADER: queue.full_name}, content_type), OPENERS)
    assert (letter.queue, letter.size_bytes) == (queue.full_name, len(body))
    assert 0 < len(letter.summary) <= 200
