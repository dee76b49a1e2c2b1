"""The default fetcher: libcurl, on the asyncio loop."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial

from crawler.download import open_files
from crawler.download.curl import tls
from crawler.download.curl.handle import CurlTransfer, HandlePool
from crawler.download.curl.resolver import Resolver
from crawler.download.curl.route import plan
from crawler.download.fetcher import Failure, Request, Response, fetched
from crawler.download.guard import evident_addresses
from crawler.download.transfer import FetchError, OpenTransfers
from crawler.reasons import Fault

_MAX_CERTIFICATE_BYTES = 2**16


class CurlFetcher:
    """Resolves a request's first hop, asks the address guard, and hands the request to libcurl."""

    def __init__(self, capacity: int | None = None) -> None:
        self.capacity = capacity or open_files.curl_capacity()
        self._transfers = OpenTransfers()
        self._resolver = Resolver()
        self._handles = HandlePool(self.capacity, self._mend_chain)
        self._chains: dict[tuple[str, str], asyncio.Task[bytes | Failure]] = {}
        """The searches under way, by origin and `ca_pem`."""

    def start(
        self, request: Request, on_sent: Callable[[], None], on_done: Callable[[Response | Failure], None]
    ) -> CurlTransfer:
        return self._begin(CurlTransfer(self._transfers, request, on_sent, on_done))

    def _begin(self, transfer: CurlTransfer) -> CurlTransfer:
        request = transfer.request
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

    def look_up(self, request: Request, on_done: Callable[[Response | Failure], None]) -> CurlTransfer:
        """Only resolve the request's host. A failure that says `ask_again` means that `address_of` now knows it."""
        transfer = CurlTransfer(self._transfers, request, lambda: None, on_done)
        transfer.address_only = True
        return self._begin(transfer)

    def address_of(self, host: str) -> str:
        """One of the name's addresses, the same in whatever order they come. Empty unless it was asked of late."""
        addresses = evident_addresses(host) or self._resolver.known(host)
        return min(addresses, key=lambda address: (":" in address, address), default="")

    def close(self) -> None:
        self._transfers.close()
        for search in self._chains.values():
            search.cancel()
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
        if transfer.address_only:
            raise FetchError(Fault.DNS, ask_again=True)
        transfer.addresses = addresses
        self._handles.begin(transfer)

    def _mend_chain(self, transfer: CurlTransfer, failure: Failure) -> None:
        key = transfer.route.origin, transfer.request.rules.ca_pem
        if key not in self._chains:
            self._chains[key] = asyncio.create_task(self._find_chain(transfer))
            self._chains[key].add_done_callback(lambda _: self._chains.pop(key))

        def go_on(search: asyncio.Task[bytes | Failure]) -> None:
            if search.cancelled():
                return
            found = search.result()
            if isinstance(found, Failure) or not found:
                transfer.finish(found or failure)
                return
            self._handles.quirks_of(transfer.route).chains[key[1]] = found
            if transfer.is_open:
                self._handles.begin(transfer)

        transfer.awaited_chain = True
        self._chains[key].add_done_callback(go_on)

    async def _find_chain(self, failed: CurlTransfer) -> bytes | Failure:
        from crawler.download.curl.issuers import complete_chain

        request = failed.request
        headers = (("User-Agent", request.header("user-agent")),)

        def fetch(url: str) -> Awaitable[Response | Failure]:
            return fetched(self, Request(url, headers, _MAX_CERTIFICATE_BYTES, request.rules, request.proxy))

        presented: asyncio.Future[Response | Failure] = asyncio.get_running_loop().create_future()
        look = CurlTransfer(self._transfers, request, lambda: None, presented.set_result)
        look.route, look.target, look.certificates_only = failed.route, failed.target, True
        self._connect(look, failed.addresses)
        if isinstance(answer := await presented, Failure):
            return answer if answer.fault.transient else b""
        try:
            bundle = tls.bundle_path(request.rules.ca_pem)
            return await complete_chain(failed.route.site.host, answer.body.take(), bundle, fetch)
        except FetchError as error:
            return error.failure
