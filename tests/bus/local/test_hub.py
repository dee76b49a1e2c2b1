"""What only the local bus does, and its queues under random use."""

import asyncio
import socket
import subprocess
import sys
from types import SimpleNamespace
from unittest.mock import patch

from hypothesis import given
from hypothesis import strategies as st

from crawler.bus import base
from crawler.bus.base import Envelope, Queue
from crawler.bus.local.queues import MAX_DEAD_MESSAGES, Peer, Queues
from crawler.bus.local.wire import Ack, Confirm, Consume, Deliver, Put
from tests.bus.rig import Inbox, numbered, until, until_ready

CHILD = """
import asyncio, socket, sys
from crawler.bus.base import Queue
from crawler.bus.local.bus import LocalClient

async def main():
    bus = await LocalClient.connect(socket.socket(fileno=int(sys.argv[1])))
    bus.consume(Queue.PAGES, lambda delivery: bus.send(Queue.RESULTS, delivery.envelope), 5)
    await bus.closed()
    assert not bus.connected and "pika" not in sys.modules

asyncio.run(main())
"""


async def start_child(hub):
    ours, theirs = socket.socketpair()
    with theirs:
        child = subprocess.Popen([sys.executable, "-c", CHILD, str(theirs.fileno())], pass_fds=[theirs.fileno()])
    await hub.attach(ours)
    return child


async def test_a_killed_child_gives_back_its_work_and_a_live_one_ends_with_the_hub(local):
    hub = local.hub
    echoes = Inbox(hub, Queue.RESULTS)
    for envelope in numbered(8):
        hub.send(Queue.PAGES, envelope)
    with await start_child(hub) as child:
        try:
            await echoes.holds(5)
        finally:
            child.kill()
    await until_ready(hub, Queue.PAGES, 8)
    with await start_child(hub) as child:
        try:
            await echoes.holds(10)
        finally:
            await hub.close()
        assert child.wait(30) == 0
    assert echoes.numbers == [0, 1, 2, 3, 4] * 2


async def test_a_report_overtakes_the_pages_that_wait_for_the_socket(local):
    client, order = await local.bus(), []
    for queue in (Queue.PAGES, Queue.REPORTS):
        local.hub.consume(queue, lambda _, queue=queue: order.append(queue), 1000)
    for envelope in numbered(100, 500_000):
        client.publish_page("html.200.a", envelope)
    await asyncio.sleep(0)
    client.send(Queue.REPORTS, Envelope(b""))
    await until(lambda: len(order) == 101)
    assert order.index(Queue.REPORTS) < 70


async def test_only_the_latest_dead_messages_are_kept(local, caplog):
    hub = local.hub
    hub.consume(Queue.SEEDS, lambda delivery: delivery.reject(), 100)
    for envelope in numbered(50):
        hub.send(Queue.SEEDS, envelope)
    await until(lambda: len(caplog.messages) == 50)
    dead = Inbox(hub, Queue.DEAD)
    await dead.holds(MAX_DEAD_MESSAGES)
    assert dead.numbers[-1] == 49


@given(st.lists(st.tuples(st.sampled_from(["put", "ack", "crash"]), st.integers(0, 99))))
def test_each_page_is_acknowledged_once_and_the_bounds_hold(steps):
    queues, limit_bytes, prefetch = Queues(), 150, 2
    sizes, acked, confirms = [], [], []
    sender = Peer(confirms.append, confirms.append)
    queues.join(sender)

    def join():
        inbox = []
        worker = SimpleNamespace(peer=Peer(inbox.append, inbox.append), inbox=inbox)
        queues.join(worker.peer)
        queues.apply(worker.peer, [Consume(Queue.PAGES, 1, prefetch)], 0)
        return worker

    def ack(worker, choice):
        delivery = worker.inbox.pop(choice % len(worker.inbox))
        assert isinstance(delivery, Deliver)
        acked.append(int(delivery.envelope.content_type))
        queues.apply(worker.peer, [Ack(delivery.tag)], 0)

    workers = [join(), join()]
    with patch.object(base, "MAX_PAGES_QUEUE_BYTES", limit_bytes):
        for action, number in steps:
            worker = workers[number % 2]
            if action == "put":
                queues.apply(sender, [Put(Queue.PAGES, Envelope(bytes(number), {}, str(len(sizes))), len(sizes))], 0)
                sizes.append(number)
            elif action == "crash":
                queues.leave(worker.peer)
                workers[number % 2] = join()
            elif worker.inbox:
                ack(worker, number // 2)
            queues.dispatch(0)
            assert all(len(worker.inbox) <= prefetch for worker in workers)
            assert sum(sizes[: len(confirms)]) - sum(sizes[page] for page in acked) < limit_bytes + 100
        while busy := [worker for worker in workers if worker.inbox]:
            ack(busy[0], 0)
            queues.dispatch(0)
    assert sorted(acked) == list(range(len(sizes)))
    assert confirms == [Confirm(page) for page in range(len(sizes))]
