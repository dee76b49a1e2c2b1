"""The default fetcher: libcurl, on the asyncio loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial

from crawler.download import open_files
from crawler.download.curl.handle import CurlTransfer, HandlePool
from crawler.download.curl.resolver import Resolver
from crawler.download.curl.route import plan
from crawler.download.fetcher import Failure, Request, Response
from crawler.download.transfer import FetchError, OpenTransfers
from crawler.reasons import Fault


class CurlFetcher:
    """Resolves a request's first hop, asks the address guard, and hands the request to libcurl."""

    def __init__(self, capacity: int | None = None) -> None:
        self.capacity = capacity or open_files.curl_capacity()
        self._transfers = OpenTransfers()
        self._resolver = Resolver()
        self._handles = HandlePool(self.capacity)

    def start(
        self, request: Request, on_sent: Callable[[], None], on_done: Callable[[Response | Failure], None]
    ) -> CurlTransfer:
        transfer = CurlTransfer(self._transfers, request, on_sent, on_done)
        try:
            route, transfer.target = plan(request.url, request.proxy)
            transfer.route = route
            if route.proxy:
                route.check(request.rules)
            hop = route.first_hop
            if addresses := hop.addresses or self._resolver.known(hop.host):
                self._connect(transfer, addresses)
            else:
                resolved = partial(self._resolved, asyncio.get_running_loop(), transfer)
                self._resolver.look_up(hop.host).add_done_callback(resolved)
        except FetchError as error:
            asyncio.get_running_loop().call_soon(transfer.finish, error.failure)
        return transfer

    def close(self) -> None:
        self._transfers.close()
        self._resolver.close()
        self._handles.close()

    def _resolved(
        self, loop: asyncio.AbstractEventLoop, transfer: CurlTransfer, answer: Future[tuple[str, ...]]
    ) -> None:
        with suppress(RuntimeError):  # The loop has closed meanwhile.
            loop.call_soon_threadsafe(self._resume, transfer, answer)

    def _resume(self, transfer: CurlTransfer, answer: Future[tuple[str, ...]]) -> None:
        if error := answer.exception():
            transfer.finish(transfer.route.unreachable(Fault.DNS, str(error)).failure)
        elif transfer.is_open:
            try:
                self._connect(transfer, answer.result())
            except FetchError as refused:
                transfer.finish(refused.failure)

    def _connect(self, transfer: CurlTransfer, addresses: tuple[str, ...]) -> None:
        transfer.route.check(transfer.request.rules, addresses)
        self._handles.begin(transfer, addresses)
