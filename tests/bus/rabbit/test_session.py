"""One connection to the broker."""

import asyncio
import os
import socket

from crawler.bus.rabbit.address import read_broker_url
from crawler.bus.rabbit.session import Session
from crawler.bus.rabbit.socket_loop import SocketLoop


async def test_it_can_be_closed_by_two_at_once_and_again(rabbit):
    session = Session(read_broker_url(rabbit.broker.url))
    await session.opened()
    await asyncio.gather(session.close(), session.close())
    await session.close()
    assert session.ended.result() == "closed"


async def test_one_turn_reads_all_that_waits_and_a_hang_up_reaches_both_ends(runner):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        loop, pieces, ended = SocketLoop(), [], asyncio.Event()

        def read():
            pieces.append(os.read(ours.fileno(), 1))
            ended.set()
            if not pieces[-1]:
                loop.remove_reader(ours.fileno())

        theirs.sendall(b"x" * 50)
        loop.add_reader(ours.fileno(), read)
        await ended.wait()
        assert pieces == [b"x"] * 50
        ended.clear()
        loop.hang_up()
        await ended.wait()
        assert pieces[-1] == theirs.recv(1) == b""
