"""The RabbitMQ bus under real faults."""

import asyncio
import logging
from functools import partial

import pytest

from crawler.bus.base import Envelope, Queue
from crawler.bus.rabbit import publisher
from tests.bus.rig import Inbox, RabbitRig, numbered, until, until_ready
from tests.support.broker import QUEUE_SAVED_AFTER_S, cluster
from tests.support.relay import Relay


@pytest.fixture
def relay(rabbit):
    with Relay(rabbit.broker.port) as relay:
        relay.url = f"amqp://guest:guest@127.0.0.1:{relay.port}/%2F"
        yield relay


def send_numbers(bus, queue, numbers, confirmed):
    for number in numbers:
        bus.send(queue, Envelope(str(number).encode()), partial(confirmed.append, number))


async def test_nothing_confirmed_or_waiting_is_lost_when_the_broker_is_killed(rabbit):
    bus = await rabbit.bus()
    held, confirmed = Inbox(bus, Queue.SEEDS, ack=False), []
    bus.send(Queue.SEEDS, Envelope(b"held"))
    await held.holds(1)
    await asyncio.sleep(QUEUE_SAVED_AFTER_S)
    send_numbers(bus, Queue.RESULTS, range(3000), confirmed)
    await until(lambda: confirmed)
    rabbit.broker.kill()
    await until(lambda: not bus.connected)
    assert await bus.depth(Queue.RESULTS) is None
    send_numbers(bus, Queue.RESULTS, range(3000, 3100), confirmed)

    await asyncio.to_thread(rabbit.broker.start)
    await bus.flush()
    assert sorted(confirmed) == list(range(3100))
    await held.holds(2)
    assert held[1].redelivered
    # Its tag means another message on the new channel.
    held[0].reject()
    results = Inbox(bus, Queue.RESULTS)
    await until(lambda: len(set(results.numbers)) == 3100)
    assert await bus.depth(Queue.DEAD) == (0, 0)


async def test_buses_wait_for_a_broker_that_comes_late_and_empty(rabbit, caplog):
    caplog.set_level(logging.INFO, "crawler")
    old = await rabbit.bus()
    seeds = Inbox(old, Queue.SEEDS)
    rabbit.broker.wipe()
    await until(lambda: "refused" in (old.problem or ""))
    caplog.clear()
    new, heard = await rabbit.start_bus(), []
    new.listen(heard.append)
    new.send(Queue.SEEDS, Envelope(b"early"))
    broadcasts = numbered(publisher.MAX_WAITING_BROADCASTS + 10)
    for envelope in broadcasts:
        new.broadcast(envelope)
    await until(lambda: new.problem)
    assert new.problem == f"broker at 127.0.0.1:{rabbit.broker.port}: connection refused"

    await asyncio.to_thread(rabbit.broker.start)
    await seeds.holds(1)
    await new.flush()
    await old.flush()
    await until(lambda: len(heard) == publisher.MAX_WAITING_BROADCASTS)
    assert heard == broadcasts[10:]
    assert new.problem is None
    assert sum("refused" in line for line in caplog.messages) == 1
    assert caplog.messages.count("Connected to the broker") == 2


async def test_a_message_for_a_deleted_queue_is_kept_until_the_queue_is_back(rabbit):
    bus = await rabbit.bus()
    for queue, send in (
        (Queue.RESULTS, partial(bus.send, Queue.RESULTS)),
        (Queue.PAGES, partial(bus.publish_page, "html.200.a")),
    ):
        send(Envelope(b"deleted with its queue"))
        await bus.flush()
        rabbit.delete_queues(queue)
        send(Envelope(b"kept"))
        await bus.flush()
        inbox = Inbox(bus, queue)
        await inbox.holds(1)
        assert inbox.bodies == [b"kept"]


async def test_a_consumer_brings_back_its_deleted_queue(rabbit):
    bus, sender = await rabbit.bus(), await rabbit.bus()
    inbox = Inbox(bus, Queue.SEEDS)
    sender.send(Queue.SEEDS, Envelope(b"before"))
    await inbox.holds(1)
    rabbit.delete_queues(Queue.SEEDS)
    await until(lambda: bus.problem)
    await bus.flush()
    sender.send(Queue.SEEDS, Envelope(b"after"))
    await inbox.holds(2)


async def test_asking_the_depth_of_a_deleted_queue_brings_it_back(rabbit):
    bus = await rabbit.bus()
    rabbit.delete_queues(Queue.DEAD)
    assert await bus.depth(Queue.DEAD) is None
    await bus.flush()
    assert await bus.depth(Queue.DEAD) == (0, 0)


async def test_a_channel_that_the_broker_closes_is_replaced(rabbit):
    bus = await rabbit.bus()
    pages = Inbox(bus, Queue.PAGES)
    await bus.flush()
    with rabbit.foreign_channel() as channel:
        channel.exchange_delete("crawler.pages")
    bus.publish_page("html.200.a", Envelope(b"page"))
    await pages.holds(1)


async def test_in_a_memory_alarm_queues_drain_and_senders_wait(rabbit):
    bus, leaver, confirmed = await rabbit.bus(), await rabbit.bus(), []
    send_numbers(bus, Queue.RESULTS, range(50), confirmed)
    await bus.flush()
    await asyncio.to_thread(rabbit.broker.ctl, "set_vm_memory_high_watermark", "0.00001")
    try:
        while bus.connected or leaver.connected:
            bus.broadcast(Envelope(b""))
            leaver.broadcast(Envelope(b""))
            await asyncio.sleep(0.05)
        assert "memory" in bus.problem
        send_numbers(bus, Queue.RESULTS, [50], confirmed)
        results = Inbox(bus, Queue.RESULTS, prefetch=5)
        await results.holds(50)
        assert await bus.depth(Queue.RESULTS) == (0, 1)
        assert len(confirmed) == 50
        await asyncio.wait_for(leaver.close(), 10)
    finally:
        await asyncio.to_thread(rabbit.broker.ctl, "set_vm_memory_high_watermark", "0.4")
    await bus.flush()
    await results.holds(51)
    assert bus.problem is None


async def test_cut_connections_lose_nothing_and_confirm_nothing_twice(rabbit, relay):
    bus, confirmed = await rabbit.bus(relay.url), []
    inbox = Inbox(bus, Queue.RESULTS)
    for start in range(0, 3000, 1000):
        await bus.flush()
        send_numbers(bus, Queue.RESULTS, range(start, start + 1000), confirmed)
        await until(lambda start=start: len(confirmed) > start)
        relay.cut()
    await bus.flush()
    await until(lambda: len(set(inbox.numbers)) == 3000)
    assert sorted(confirmed) == list(range(3000))


async def test_a_black_holed_broker_is_left_for_the_next_url(rabbit, relay):
    bus = await rabbit.bus(f"{relay.url}?heartbeat=1", rabbit.broker.url)
    inbox = Inbox(bus, Queue.SEEDS)
    await bus.flush()
    relay.black_hole()
    bus.send(Queue.SEEDS, Envelope(b"seed"))
    assert await bus.depth(Queue.SEEDS) is None
    await until(lambda: inbox, 60)


async def test_a_broker_that_stays_connected_and_confirms_nothing_is_left(rabbit, relay, monkeypatch, caplog):
    monkeypatch.setattr(publisher, "STALL_TIMEOUT_S", 0.5)
    monkeypatch.setattr(publisher, "CHECK_INTERVAL_S", 0.2)
    bus = await rabbit.bus(f"{relay.url}?heartbeat=0")
    relay.black_hole()
    relay.heal()
    bus.send(Queue.SEEDS, Envelope(b"seed"))
    await bus.flush()
    assert "confirms nothing" in caplog.text


@pytest.mark.parametrize("turns", [0, 1, 3, 10, 30, 1000])
async def test_closing_at_any_point_of_a_connection_that_hangs_returns(rabbit, relay, turns):
    relay.black_hole()
    bus = await rabbit.start_bus(relay.url)
    for _ in range(turns):
        await asyncio.sleep(0)
    await asyncio.wait_for(bus.close(), 10)
    assert asyncio.all_tasks() == {asyncio.current_task()}


async def test_a_full_pages_queue_causes_no_storm_and_subscribers_get_each_page_once(
    rabbit, relay, small_pages_queue, monkeypatch
):
    monkeypatch.setattr(publisher, "CHECK_INTERVAL_S", 0.05)
    bus, count, size_bytes = await rabbit.bus(relay.url), 100, 200_000
    with rabbit.foreign_channel() as channel:
        subscriber = channel.queue_declare("", exclusive=True).method.queue
        channel.queue_bind(subscriber, "crawler.pages", "html.#")
        for envelope in numbered(count, size_bytes):
            bus.publish_page("html.200.a", envelope)
        await asyncio.sleep(2)
        assert (await bus.depth(Queue.PAGES)).ready < count / 2
        pages = Inbox(bus, Queue.PAGES)
        await bus.flush()
        await pages.holds(count)
        assert relay.bytes_to_target < 2 * count * size_bytes
        assert channel.queue_declare(subscriber, passive=True).method.message_count == count


async def test_a_cluster_rides_out_the_loss_of_the_node_that_leads_its_queues(runner, tmp_path):
    with cluster(tmp_path) as nodes:
        rig, confirmed = RabbitRig(nodes[0]), []
        try:
            bus = await rig.bus(*(node.url for node in nodes))
            send_numbers(bus, Queue.RESULTS, range(2000), confirmed)
            await until(lambda: confirmed)
            nodes[0].kill()
            await until(lambda: not bus.connected)
            await bus.flush()
            inbox = Inbox(bus, Queue.RESULTS)
            await until(lambda: len(set(inbox.numbers)) == 2000, 60)
            await until_ready(bus, Queue.RESULTS, 0)
            assert sorted(confirmed) == list(range(2000))
        finally:
            await rig.close()
