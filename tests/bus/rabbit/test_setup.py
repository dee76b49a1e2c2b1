"""The RabbitMQ bus beside wrong settings, TLS and other AMQP clients."""

import asyncio
import datetime
import decimal
import logging
import traceback
from urllib.parse import urlencode

import pika
import pytest

from crawler.bus.base import Address, Envelope, Queue
from crawler.bus.rabbit.address import HEARTBEAT_S, read_broker_url
from crawler.errors import UsageError
from crawler.operations.monitoring import cluster
from crawler.settings import Settings
from tests.bus.rig import Inbox, RabbitRig, until, until_ready
from tests.support.broker import Broker, tls_settings
from tests.support.parts import free_port


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("", "amqp://"),
        ("user:s3cret@host", "amqp://"),
        ("http://user:s3cret@host", "amqp://"),
        ("amqp://user:s3cret@", "host or port"),
        ("amqp://user:s3cret", "host or port"),
        ("amqp://user:s3cret@host:99999", "host or port"),
        ("amqp://user:s3cret@[::1", "host or port"),
        ("amqp://user:s3cret@a..b", "host or port"),
        ("amqp://user:12/s3cret@host", "%2F"),
        ("amqp://user:s3cret#@host", "%23"),
        ("amqp://user:s3cret@host/a/b", "%2F"),
        ("amqp://user:s3cret@host/?heartbeet=1", "heartbeet"),
        ("amqp://user:s3cret@host/?heartbeat=-1", "heartbeat"),
        ("amqps://host/?ssl_options={'password':'s3cret'", "ssl_options"),
        ("amqps://host/?ssl_options=['s3cret']", "ssl_options"),
        ("amqps://user:s3cret@host/?ssl_options={'cafile':'/no/such/file'}", "No such file"),
    ],
)
def test_a_malformed_url_is_refused_without_its_password(url, cause):
    with pytest.raises(UsageError, match=cause) as raised:
        read_broker_url(url)
    assert "s3cret" not in "".join(traceback.format_exception(raised.value))


def test_a_url_is_read_with_escapes_and_a_short_heartbeat():
    parameters = read_broker_url(" amqp://me:a%2Fb%40@[::1]:99/my%2Fhost\n")
    assert (parameters.host, parameters.port, parameters.virtual_host) == ("::1", 99, "my/host")
    assert (parameters.credentials.password, parameters.heartbeat) == ("a/b@", HEARTBEAT_S)
    assert read_broker_url("amqp://host/").virtual_host == "/"


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("amqp://guest:s3cret@127.0.0.1:{port}/%2F", "Login was refused"),
        ("amqp://guest:guest@127.0.0.1:{port}/nowhere", "vhost nowhere not found"),
    ],
)
async def test_a_refusal_is_named_once_and_without_the_password(rabbit, caplog, url, cause):
    caplog.set_level(logging.DEBUG)
    bus = await rabbit.start_bus(url.format(port=rabbit.broker.port))
    await until(lambda: bus.problem)
    assert cause in bus.problem
    assert caplog.text.count(cause) == 1
    assert "s3cret" not in caplog.text


async def test_a_queue_declared_otherwise_is_named_and_waited_out(rabbit):
    with rabbit.foreign_channel() as channel:
        channel.queue_declare("crawler.parse", durable=True)
    bus = await rabbit.start_bus()
    await until(lambda: bus.problem)
    assert "exists with other settings" in bus.problem
    assert "crawler.parse" in bus.problem
    rabbit.delete_queues(Queue.PAGES)
    await bus.flush()


async def test_other_clients_can_declare_the_exchanges_and_get_persistent_pages(rabbit):
    bus = await rabbit.bus()
    with rabbit.foreign_channel() as channel:
        for name, kind in (("urls", "direct"), ("pages", "topic"), ("control", "fanout")):
            channel.exchange_declare(f"crawler.{name}", kind, durable=True)
        queue = channel.queue_declare("", exclusive=True).method.queue
        channel.queue_bind(queue, "crawler.pages", "*.404.org.#")
        bus.publish_page("html.404.org.example", Envelope(b"gone", {"url": "u"}, "text/html", "gzip"))
        await bus.flush()
        _, properties, body = channel.basic_get(queue, auto_ack=True)
    assert (body, properties.headers, properties.content_encoding) == (b"gone", {"url": "u"}, "gzip")
    assert properties.delivery_mode == 2


async def test_a_full_subscriber_does_not_hold_up_the_crawl(rabbit):
    bus = await rabbit.bus()
    with rabbit.foreign_channel() as channel:
        full = {"x-max-length": 0, "x-overflow": "reject-publish"}
        channel.queue_bind(channel.queue_declare("", exclusive=True, arguments=full).method.queue, "crawler.pages", "#")
        bus.publish_page("html.200.a", Envelope(b"page"))
        bus.publish_page("other.200.a", Envelope(b"image"))
        await bus.flush()
    assert (await bus.depth(Queue.PAGES)).ready >= 1


async def test_odd_messages_from_other_clients_arrive_as_text(rabbit):
    bus = await rabbit.bus()
    seeds = Inbox(bus, Queue.SEEDS)
    headers = {
        "crawl": 2027,
        "bytes": b"caf\xc3\xa9 \xff",
        b"\xff": "name",
        "others": [None, 1.5, {"a": decimal.Decimal("1.5")}, datetime.datetime(2020, 1, 1)],
        "nothing": None,
    }
    with rabbit.foreign_channel() as channel:
        channel.basic_publish("crawler.urls", "seed", b"plain")
        channel.basic_publish("crawler.urls", "seed", b"", pika.BasicProperties(b"\xff", b"\xfe", headers))
    await seeds.holds(2)
    assert seeds[0].envelope == Envelope(b"plain")
    assert seeds[1].envelope == Envelope(b"", {"crawl": "2027", "bytes": "café �", "�": "name"}, "�", "�")


async def test_a_message_that_pika_cannot_read_goes_to_the_dead(rabbit, monkeypatch):
    bus = await rabbit.bus()
    nested = {}
    for _ in range(40):
        nested = {"deeper": nested}
    with monkeypatch.context() as patch, rabbit.foreign_channel() as channel:
        patch.setattr(pika.data, "_MAX_FIELD_NESTING_DEPTH", 100)
        channel.basic_publish("crawler.urls", "seed", b"nested", pika.BasicProperties(headers=nested))
        channel.basic_publish("crawler.urls", "seed", b"next")
        await until_ready(bus, Queue.SEEDS, 2)
    seeds = Inbox(bus, Queue.SEEDS, prefetch=1)
    await seeds.holds(1)
    assert seeds.bodies == [b"next"]
    await until_ready(bus, Queue.DEAD, 1)


async def test_tls_verifies_the_authority_and_the_host_name(runner, tmp_path):
    port = free_port()
    trust = urlencode({"ssl_options": {"cafile": str(tmp_path / "ca.pem")}})
    with Broker(tmp_path / "node", tls_settings(tmp_path, port)) as broker:
        rig = RabbitRig(broker)
        try:
            bus = await rig.bus(f"amqps://guest:guest@localhost:{port}/%2F?{trust}")
            inbox = Inbox(bus, Queue.RESULTS)
            bus.send(Queue.RESULTS, Envelope(bytes(3_000_000)))
            await inbox.holds(1)
            stranger = await rig.start_bus(f"amqps://guest:guest@localhost:{port}/%2F")
            misnamed = await rig.start_bus(f"amqps://guest:guest@127.0.0.1:{port}/%2F?{trust}")
            await until(lambda: stranger.problem and misnamed.problem)
            assert "certificate verify failed" in stranger.problem
            assert "mismatch" in misnamed.problem
        finally:
            await rig.close()


async def test_a_scheduler_gets_only_its_own_messages_and_is_made_again_if_deleted(rabbit):
    sender, receiver = await rabbit.bus(), await rabbit.bus()
    for scheduler_id in (0, 2, 1):
        sender.send(Queue.REPORTS, Envelope(b"%d" % scheduler_id), scheduler_id=scheduler_id)
    await sender.flush()
    taken = []
    receiver.consume(Queue.REPORTS, taken.append, 10, scheduler_id=2)
    receiver.consume(Queue.RESULTS, taken.append, 10, scheduler_id=3)
    await until(lambda: taken)
    await receiver.flush()
    rabbit.delete_queues(Address(Queue.RESULTS, 3))
    # A message can go astray while two clients make one queue, so the receiver makes it first.
    await until(lambda: not receiver.connected)
    await receiver.flush()
    sender.send(Queue.RESULTS, Envelope(b"3"), scheduler_id=3)
    await until(lambda: {delivery.envelope.body for delivery in taken} == {b"2", b"3"})
    listed = await asyncio.to_thread(cluster.queues, Settings(broker=(rabbit.broker.url,)))
    depths = {queue.name: queue.depth for queue in listed}
    assert (depths["crawler.report"], depths["crawler.report.1"], listed[-1].name) == (1, 1, "crawler.result.3")
    with pytest.raises(ValueError, match="no queue for scheduler"):
        sender.send(Queue.SEEDS, Envelope(b""), scheduler_id=1)
