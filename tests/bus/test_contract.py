"""What every bus does."""

import asyncio
import random
import time
from functools import partial

import pytest

from crawler.bus import base
from crawler.bus.base import Envelope, Queue
from crawler.messages import MAX_MESSAGE_BYTES
from tests.bus.rig import Inbox, numbered, until, until_ready


async def test_envelopes_arrive_unchanged_in_order_and_each_is_confirmed_once(rig):
    bus, other = await rig.bus(), await rig.bus()
    sent = [
        Envelope(b""),
        Envelope(b"\0\xff", {"url": "http://例え.jp/", "empty": ""}, "text/html", "zstd"),
        Envelope(random.Random(1).randbytes(MAX_MESSAGE_BYTES)),
        Envelope(b"", {"h": "x" * (base.MAX_HEADER_BYTES - 7)}),
        *numbered(500),
    ]
    confirmed = []
    for number, envelope in enumerate(sent):
        bus.send(Queue.RESULTS, envelope, partial(confirmed.append, number))
    assert not confirmed
    await bus.flush()
    assert sorted(confirmed) == list(range(len(sent)))
    assert await bus.depth(Queue.RESULTS) == (len(sent), 0)

    inbox = Inbox(other, Queue.RESULTS)
    await inbox.holds(len(sent))
    assert [delivery.envelope for delivery in inbox] == sent
    assert not any(delivery.redelivered for delivery in inbox)


async def test_what_the_broker_could_never_take_is_refused_at_once(rig):
    bus = await rig.bus()
    for envelope in (
        Envelope(bytes(MAX_MESSAGE_BYTES + 1)),
        Envelope(b"", {"url": "é" * (base.MAX_HEADER_BYTES // 2)}),
        Envelope(b"", {"n" * 256: ""}),
        Envelope(b"", {"url": "\ud800"}),
        Envelope(b"", content_type="é" * 128),
        Envelope(b"", content_encoding="e" * 256),
    ):
        for send in (partial(bus.send, Queue.SEEDS), partial(bus.publish_page, "html.200.a"), bus.broadcast):
            with pytest.raises(ValueError, match=r"limit|surrogate"):
                send(envelope)
    with pytest.raises(ValueError, match="limit"):
        bus.publish_page("html.200." + "a" * 250, Envelope(b""))
    await bus.flush()
    assert await bus.depth(Queue.SEEDS) == (0, 0)


async def test_prefetch_bounds_each_consumer_and_settling_in_any_order_frees_it(rig):
    bus = await rig.bus()
    seeds, results = Inbox(bus, Queue.SEEDS, 3, ack=False), Inbox(bus, Queue.RESULTS, 5, ack=False)
    for envelope in numbered(10):
        bus.send(Queue.SEEDS, envelope)
        bus.send(Queue.RESULTS, envelope)
    await bus.flush()
    await seeds.holds(3)
    await results.holds(5)
    assert await bus.depth(Queue.SEEDS) == (7, 1)
    seeds[1].ack()
    seeds[1].ack()
    seeds[1].reject()
    await seeds.holds(4)
    assert await bus.depth(Queue.SEEDS) == (6, 1)
    assert await bus.depth(Queue.DEAD) == (0, 0)


async def test_work_is_shared_evenly(rig):
    buses = [await rig.bus() for _ in range(3)]
    inboxes = [Inbox(bus, Queue.SEEDS, ack=False) for bus in buses]
    await asyncio.gather(*(bus.flush() for bus in buses))
    for envelope in numbered(30):
        buses[0].send(Queue.SEEDS, envelope)
    await until(lambda: sum(map(len, inboxes)) == 30)
    assert [len(inbox) for inbox in inboxes] == [10, 10, 10]


async def test_only_the_unsettled_come_again_when_a_consumer_leaves(rig):
    bus, leaver = await rig.bus(), await rig.bus()
    taken = Inbox(leaver, Queue.RESULTS, 1000, ack=False)
    for envelope in numbered(1000):
        bus.send(Queue.RESULTS, envelope)
    await taken.holds(1000)
    kept = [3, 500, 998]
    for number, delivery in enumerate(taken):
        if number not in kept:
            delivery.ack()
    await leaver.close()
    assert not leaver.connected
    assert await leaver.depth(Queue.RESULTS) is None
    taken[3].ack()
    taken[500].reject()

    await until_ready(bus, Queue.RESULTS, 3)
    again = Inbox(bus, Queue.RESULTS)
    await again.holds(3)
    assert sorted(again.numbers) == kept
    assert all(delivery.redelivered for delivery in again)


async def test_a_stopped_consumer_gets_no_more_and_can_still_settle(rig):
    bus, stopper = await rig.bus(), await rig.bus()
    for envelope in numbered(20):
        bus.send(Queue.SEEDS, envelope)
    await bus.flush()
    taken = []

    def take_one(delivery):
        taken.append(delivery)
        stopper.stop_consuming()

    stopper.consume(Queue.SEEDS, take_one, 10)
    await until(lambda: taken)
    await until_ready(bus, Queue.SEEDS, 19)
    taken[0].ack()
    await stopper.close()
    rest = Inbox(bus, Queue.SEEDS)
    await rest.holds(19)
    assert len(taken) == 1
    assert sorted(rest.numbers) == list(range(1, 20))


async def test_a_message_that_is_rejected_or_breaks_its_handler_goes_to_the_dead(rig, caplog):
    bus = await rig.bus()
    handled = []

    def handle(delivery):
        if delivery.envelope.body == b"0":
            delivery.reject()
        else:
            handled.append(1 / (int(delivery.envelope.body) - 1))
            delivery.ack()

    bus.consume(Queue.SEEDS, handle, 1)
    for envelope in numbered(3):
        bus.send(Queue.SEEDS, envelope, lambda: [].pop())
    dead = Inbox(bus, Queue.DEAD)
    await dead.holds(2)
    await until(lambda: handled)
    await bus.flush()
    assert dead.numbers == [0, 1]
    assert dead[0].envelope.headers[base.DEATH_QUEUE_HEADER] == "crawler.seed"
    assert "ZeroDivisionError" in caplog.text
    assert "IndexError" in caplog.text


@pytest.mark.parametrize("queue", base.LEASE_QUEUES)
async def test_a_rejected_lease_moves_to_the_reports(rig, queue):
    bus = await rig.bus()
    bus.consume(queue, lambda delivery: delivery.reject(), 1)
    reports = Inbox(bus, Queue.REPORTS)
    await bus.flush()
    bus.send(queue, Envelope(b"lease", {"a": "b"}, "some/type"))
    await reports.holds(1)
    envelope = reports[0].envelope
    assert (envelope.body, envelope.headers["a"], envelope.content_type) == (b"lease", "b", "some/type")
    assert envelope.headers[base.DEATH_REASON_HEADER] == "rejected"


async def test_an_untaken_lease_moves_to_the_reports_but_a_held_one_only_once_its_holder_has_gone(rig, monkeypatch):
    monkeypatch.setattr(base, "LEASE_TTL_S", 0.7)
    bus, holder = await rig.bus(), await rig.bus()
    reports, held = Inbox(bus, Queue.REPORTS), Inbox(holder, Queue.LEASES, 1, ack=False)
    await holder.flush()
    bus.send(Queue.LEASES, Envelope(b"held"))
    await held.holds(1)
    holder.stop_consuming()
    sent_at = time.monotonic()
    bus.send(Queue.LEASES, Envelope(b"untaken"))
    await reports.holds(1)
    assert time.monotonic() - sent_at > 0.69
    assert reports[0].envelope.headers[base.DEATH_REASON_HEADER] == "expired"
    await holder.close()
    await reports.holds(2)
    assert reports.bodies == [b"untaken", b"held"]


async def test_an_untaken_render_moves_to_the_reports(rig, monkeypatch):
    monkeypatch.setattr(base, "LEASE_TTL_S", 0.1)
    bus = await rig.bus()
    reports = Inbox(bus, Queue.REPORTS)
    bus.send(Queue.RENDERS, Envelope(b"untaken"))
    await reports.holds(1)
    assert reports[0].envelope.headers[base.DEATH_QUEUE_HEADER] == "crawler.render"


async def test_a_worker_with_long_turns_takes_in_much_at_each(rig):
    bus = await rig.bus()
    for envelope in numbered(64, 200_000):
        bus.send(Queue.RESULTS, envelope)
    await bus.flush()
    results, turns = Inbox(bus, Queue.RESULTS), 0
    await until(lambda: results)
    while len(results) < 64:
        time.sleep(0.03)
        await asyncio.sleep(0)
        turns += 1
    assert turns < 100, "at pika's own 100 KB a turn, it takes 125"


async def test_only_pages_worth_parsing_reach_the_parsers_and_all_are_confirmed(rig):
    bus = await rig.bus()
    parsed = ["html.200.org.example", "text.226.a", "sitemap.203.1.0.0.127", "html.200", "html.200."]
    dropped = ["html.404.org.example", "robots.200.a", "other.200.a", "html.2000.a", "html", ""]
    confirmed = []
    for key in dropped + parsed:
        bus.publish_page(key, Envelope(key.encode()), partial(confirmed.append, key))
    assert not confirmed
    await bus.flush()
    assert sorted(confirmed) == sorted(parsed + dropped)
    pages = Inbox(bus, Queue.PAGES)
    await pages.holds(len(parsed))
    assert pages.bodies == [key.encode() for key in parsed]


async def test_a_full_pages_queue_holds_up_pages_and_nothing_else(rig, small_pages_queue):
    bus, other = await rig.bus(), await rig.bus()
    count, confirmed = 400, []
    for envelope in numbered(count, 100_000):
        bus.publish_page("html.200.a", envelope, partial(confirmed.append, 1))
    assert bus.congested
    reports = Inbox(other, Queue.REPORTS)
    await until(lambda: len(confirmed) * 100_000 >= small_pages_queue)
    for number, envelope in enumerate(numbered(20), 1):
        bus.send(Queue.REPORTS, envelope)
        await reports.holds(number)
    # RabbitMQ also takes what was already on its way.
    assert (await other.depth(Queue.PAGES)).ready * 100_000 < small_pages_queue + 6 * 2**20
    assert bus.congested
    assert bus.connected

    pages = Inbox(other, Queue.PAGES)
    await bus.flush()
    await pages.holds(count)
    assert sorted(pages.numbers) == list(range(count))
    assert len(confirmed) == count
    assert not bus.congested


async def test_many_small_unconfirmed_messages_congest(rig):
    bus = await rig.bus()
    for envelope in numbered(base.MAX_UNCONFIRMED_MESSAGES):
        bus.publish_page("other.200.a", envelope)
    assert not bus.congested
    bus.send(Queue.SEEDS, Envelope(b""))
    assert bus.congested
    await bus.flush()
    assert not bus.congested


async def test_every_listener_hears_a_broadcast_even_beside_one_that_raises(rig):
    bus, other = await rig.bus(), await rig.bus()
    own, others = [], []
    other.listen(lambda _: 1 / 0)
    other.listen(others.append)
    bus.listen(own.append)
    sent = numbered(3)
    for envelope in sent:
        bus.broadcast(envelope)
    await until(lambda: len(own) == len(others) == 3)
    assert own == others == sent
