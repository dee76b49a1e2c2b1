"""The faults. Each breaks something and sees to its repair, at once or later, while the next fault is under way."""

import asyncio
import re
import signal
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from random import Random

import pika
import psutil

from bench.faults import bad_days
from bench.faults.machine import Worker
from bench.faults.rig import Rig, Topology
from bench.processes import BenchError, wait_until
from crawler.bus.base import SCHEDULER_QUEUES, Address, Delivery, Queue
from crawler.bus.rabbit.bus import RabbitBus
from crawler.schedule.leasing.leases import SILENT_TICKS
from tests.support.broker import QUEUE_SAVED_AFTER_S

Fault = Callable[[Rig, Random], None]

_WORK_QUEUES = (Queue.LEASES, Queue.REPORTS, Queue.PAGES, Queue.RESULTS)
_PAST_A_LEASE_S = SILENT_TICKS + 4


def faults_of(topology: Topology) -> dict[str, Fault]:
    faults: dict[str, Fault] = {"kill everything": kill_everything}
    faults |= {
        "a site's outage": bad_days.site_outage,
        "a wall": bad_days.wall,
        "a hanging proxy": bad_days.hanging_proxy,
        "our network cut": bad_days.cut_our_network,
    }
    if not topology.postgres:
        faults |= {"full disk": fill_disk, "second writer": start_second_writer}
    if not topology.broker_nodes:
        return faults | {
            "kill the crawl": partial(kill, "crawl"),
            "kill a child": kill_child,
            "freeze a child": freeze_child,
        }
    for role in ("scheduler", "downloader", "parser"):
        faults |= {f"kill a {role}": partial(kill, role), f"freeze a {role}": partial(freeze, role)}
    faults |= {
        "kill a broker node": kill_node,
        "broker comes back empty": wipe_broker,
        "memory alarm": raise_alarm,
        "cut a connection": cut_connection,
        "black-hole a connection": black_hole_connection,
        "purge the queues": purge_queues,
        "delete a queue": delete_queue,
        "messages twice, late and out of order": jumble_messages,
    }
    if topology.postgres:
        faults["restart PostgreSQL"] = restart_postgres
    if topology.far_host:
        faults["cut a host off"] = cut_host_off
    return faults


def _one(rig: Rig, chance: Random, role: str) -> Worker:
    return chance.choice([worker for worker in rig.workers if worker.role == role])


def _work_addresses(rig: Rig) -> list[Address]:
    desks = range(rig.topology.schedulers)
    return [Address(queue, desk) for desk in desks for queue in (SCHEDULER_QUEUES if desk else _WORK_QUEUES)]


def kill(role: str, rig: Rig, chance: Random) -> None:
    _one(rig, chance, role).kill()


def kill_child(rig: Rig, chance: Random) -> None:
    if children := rig.workers[0].children():
        with suppress(psutil.NoSuchProcess):
            chance.choice(children).kill()


def kill_everything(rig: Rig, chance: Random) -> None:
    _let_queues_be_saved(rig)
    servers = [*rig.nodes, *([rig.postgres] if rig.postgres else [])]
    for worker in rig.workers:
        worker.kill_group()
    for server in servers:
        server.kill()
    # The nodes of a cluster wait for each other.
    with ThreadPoolExecutor() as pool:
        starting = []
        for server in servers:
            starting.append(pool.submit(server.start))
            rig.pause(0.5)
        for each in starting:
            each.result()


def freeze(role: str, rig: Rig, chance: Random) -> None:
    worker = _one(rig, chance, role)
    with suppress(psutil.NoSuchProcess):
        _freeze(rig, [psutil.Process(worker.process.pid), *worker.children()])


def freeze_child(rig: Rig, chance: Random) -> None:
    # A grandchild reads one page, and to its parent a frozen one is a page that hangs.
    with suppress(psutil.NoSuchProcess):
        if children := psutil.Process(rig.workers[0].process.pid).children():
            _freeze(rig, [chance.choice(children)])


def _freeze(rig: Rig, processes: list[psutil.Process]) -> None:
    def send(number: int) -> None:
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)

    send(signal.SIGSTOP)
    rig.later(_PAST_A_LEASE_S, partial(send, signal.SIGCONT))


def fill_disk(rig: Rig, chance: Random) -> None:
    rig.do_chores(all_now=True)
    writer = rig.workers[0]
    said_before = writer.log.stat().st_size

    def complained() -> bool:
        return bool(re.search(rb"the disk is (nearly )?full", writer.log.read_bytes()[said_before:]))

    with rig.disk.full(writer):
        if rig.nodes:
            rig.wait(complained, "the scheduler to say that the disk is full")
        else:
            wait_until(lambda: writer.process.poll() is not None, "the crawl to stop on a full disk")
    if not rig.nodes and writer.process.returncode > 0:
        if writer.process.returncode not in (1, 3) or not complained():
            raise BenchError(f"the crawl did not say that the disk is full:\n{writer.log.read_text()[-2000:]}")
        writer.start()


def start_second_writer(rig: Rig, chance: Random) -> None:
    """A second scheduler must wait and a second crawl refuse, both saying why."""
    rig.do_chores(all_now=True)
    first, words = rig.workers[0], ["scheduler"] if rig.nodes else ["crawl", *rig.crawl_words]
    second = rig.start_worker(*words)
    try:
        rig.wait(lambda: second.process.poll() is not None or "another" in second.log.read_text(), "a refusal")
        # It may have been let in because the first had just finished.
        if "another" not in second.log.read_text() and first.process.wait(10):
            raise BenchError(f"a second {second.role} was not turned away:\n{second.log.read_text()}")
    finally:
        second.kill_group()


def kill_node(rig: Rig, chance: Random) -> None:
    _let_queues_be_saved(rig)
    node = chance.choice(rig.nodes)
    node.kill()
    rig.pause(chance.uniform(0, 2 * len(rig.nodes)))
    node.start()


def wipe_broker(rig: Rig, chance: Random) -> None:
    for node in rig.nodes:
        node.wipe()
    # Workers that met the first node alone would declare queues that live on it alone.
    workers = [psutil.Process(worker.process.pid) for worker in rig.workers if worker.process.poll() is None]
    for process in workers if len(rig.nodes) > 1 else ():
        process.suspend()
    for node in rig.nodes:
        node.start()
    for process in workers:
        process.resume()
    rig.queues_are_new = True


def _let_queues_be_saved(rig: Rig) -> None:
    if rig.nodes and rig.queues_are_new:
        asyncio.run(_jumble(rig, Random(), []))
        rig.pause(QUEUE_SAVED_AFTER_S)
        rig.queues_are_new = False


def raise_alarm(rig: Rig, chance: Random) -> None:
    node = chance.choice(rig.nodes)
    node.ctl("set_vm_memory_high_watermark", 0)
    rig.pause(chance.uniform(2, 5))
    node.ctl("set_vm_memory_high_watermark", 0.4)


def cut_connection(rig: Rig, chance: Random) -> None:
    for relay in chance.choice([worker.relays for worker in rig.workers if worker.relays]):
        relay.cut()


def black_hole_connection(rig: Rig, chance: Random) -> None:
    for relay in chance.choice([worker.relays for worker in rig.workers if worker.relays]):
        relay.black_hole()
        rig.later(2, relay.heal)


def purge_queues(rig: Rig, chance: Random) -> None:
    """A queue is mostly empty, so the parsers first fall behind."""
    _let_queues_be_saved(rig)
    parsers = [worker for worker in rig.workers if worker.role == "parser"]
    for parser in parsers:
        parser.kill()
    time.sleep(1)
    with pika.Connection(pika.URLParameters(rig.nodes[0].url)) as connection:
        channel = connection.channel()
        for queue in _WORK_QUEUES:
            channel.queue_purge(queue.full_name)


def delete_queue(rig: Rig, chance: Random) -> None:
    with pika.Connection(pika.URLParameters(rig.nodes[0].url)) as connection:
        connection.channel().queue_delete(chance.choice(_work_addresses(rig)).full_name)
    rig.queues_are_new = True


def jumble_messages(rig: Rig, chance: Random) -> None:
    asyncio.run(_jumble(rig, chance, _work_addresses(rig)))


async def _jumble(rig: Rig, chance: Random, addresses: list[Address]) -> None:
    """Declare the queues. Take a share of the messages of some for a while, then send each twice, in any order."""
    bus = RabbitBus([node.url for node in rig.nodes])
    held: list[tuple[Address, Delivery]] = []
    try:
        async with asyncio.timeout(120):
            for at in addresses:
                bus.consume(
                    at.queue,
                    lambda delivery, at=at: held.append((at, delivery)),
                    prefetch=20,
                    scheduler_id=at.scheduler_id,
                )
            await bus.flush()
            await asyncio.sleep(2 if addresses else 0)
            bus.stop_consuming()
            for at, delivery in chance.sample(held * 2, 2 * len(held)):
                bus.send(at.queue, delivery.envelope, scheduler_id=at.scheduler_id)
            await bus.flush()
            for _, delivery in held:
                delivery.ack()
    finally:
        await bus.close()


def restart_postgres(rig: Rig, chance: Random) -> None:
    assert rig.postgres
    rig.postgres.kill()
    rig.pause(chance.uniform(0, 3))
    rig.postgres.start()


def cut_host_off(rig: Rig, chance: Random) -> None:
    assert rig.far
    rig.far.cut_off()
    rig.pause(chance.uniform(_PAST_A_LEASE_S, 2 * _PAST_A_LEASE_S))
    rig.far.let_back()
