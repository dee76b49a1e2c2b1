"""The short deadline of a first contact is for the TCP connection alone."""

import asyncio
import socket
import sys
from contextlib import ExitStack, closing

import pytest

from crawler.download.curl.fetcher import CurlFetcher
from crawler.download.fetcher import Request
from crawler.messages import NO_CONNECTION, FetchRules
from crawler.reasons import Fault


def fetch(url, timeout_s):
    async def run():
        done = asyncio.get_running_loop().create_future()
        rules = FetchRules(timeout_s, allowed_networks=("127.0.0.0/8",), connect_s=0.2)
        with closing(CurlFetcher()) as fetcher:
            fetcher.start(Request(url, (), 1000, rules), lambda: None, done.set_result)
            return await done

    return asyncio.run(run())


@pytest.mark.skipif(sys.platform != "linux", reason="Linux drops the SYNs that a full backlog has no room for")
def test_a_host_that_drops_packets_meets_the_deadline():
    with socket.create_server(("127.0.0.1", 0), backlog=0) as listener, ExitStack() as stack:
        for _ in range(3):
            filler = stack.enter_context(socket.socket())
            filler.setblocking(False)
            filler.connect_ex(listener.getsockname())
        failure = fetch("http://{}:{}/".format(*listener.getsockname()), 60)
    assert (failure.fault, failure.detail) == (Fault.CONNECT, f"{NO_CONNECTION} 0.2 s")


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_one_that_connects_keeps_its_whole_timeout(scheme):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        assert fetch("{}://{}:{}/".format(scheme, *listener.getsockname()), 0.8).fault is Fault.TIMEOUT
