"""The fetcher for logged-in sessions and auth plug-ins: requests on a pool of threads, sending through libcurl."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import requests
from requests.structures import CaseInsensitiveDict

from crawler.download import open_files
from crawler.download.curl.fetcher import CurlFetcher
from crawler.download.curl.route import encode_header, plan
from crawler.download.fetcher import Failure, Request, Response, Transfer
from crawler.download.pacer import Pacer
from crawler.download.session.adapter import RawResponse, RequestContext, current_context
from crawler.download.session.login import Login, SessionFactory, describe
from crawler.download.threads import DaemonPool
from crawler.download.transfer import BaseTransfer, FetchError, OpenTransfers, late
from crawler.reasons import Fault

_USUAL_LOGIN_REQUESTS = 5
"""The time that their pace takes is not counted against the request that waits for them."""


class RequestsFetcher:
    """`session_factory` gives the user's own Session, whose cookies, headers, auth and hooks then apply.

    If it has a parameter, it is passed a Session to log in with, which keeps to the proxy, guard,
    authorities and timeout of the request that needed it. Only such a factory is called behind a proxy.
    """

    def __init__(self, session_factory: SessionFactory | None = None) -> None:
        self.capacity = open_files.thread_capacity()
        self._transfers = OpenTransfers()
        self._client = CurlFetcher(self.capacity)
        self._pacer = Pacer()
        self._login = Login(session_factory)
        # A thread can outlive its request, in the user's code.
        self._threads = DaemonPool(4 * self.capacity, "fetcher")

    def start(
        self, request: Request, on_sent: Callable[[], None], on_done: Callable[[Response | Failure], None]
    ) -> Transfer:
        transfer = _ThreadTransfer(self._transfers, request, on_sent, on_done, self._login, self._client, self._pacer)
        self._threads.submit(transfer.run)
        return transfer

    def close(self) -> None:
        self._transfers.close()
        self._threads.close()
        self._client.close()


class _ThreadTransfer(BaseTransfer):
    """A request that a thread takes through the Session."""

    def __init__(
        self,
        transfers: OpenTransfers,
        request: Request,
        on_sent: Callable[[], None],
        on_done: Callable[[Response | Failure], None],
        login: Login,
        client: CurlFetcher,
        pacer: Pacer,
    ) -> None:
        super().__init__(transfers, request, on_sent, on_done)
        self._loop = asyncio.get_running_loop()
        self._login = login
        self._context = RequestContext(self._loop, client, pacer, request, self.announce_sent)
        if request.pacing and not login.is_done:
            self.deadline += _USUAL_LOGIN_REQUESTS * request.pacing.host_gap_s

    def timed_out(self) -> Failure:
        if (transfer := self._context.transfer) and transfer.is_open:
            return transfer.timed_out()
        return Failure(Fault.TIMEOUT if self._login.is_done else Fault.LOGIN, late(self.request.rules.timeout_s))

    def release(self) -> None:
        self._context.abort()

    def run(self) -> None:
        """On a thread of the pool."""
        outcome: Response | Failure
        token = current_context.set(self._context)
        try:
            outcome = self._fetch()
        except FetchError as error:
            outcome = error.failure
        except (requests.exceptions.InvalidURL, requests.exceptions.InvalidHeader) as error:
            outcome = Failure(Fault.BAD_REQUEST, type(error).__name__)  # The message would quote a header's value.
        except (Exception, SystemExit) as error:  # From the user's auth or hooks.
            outcome = Failure(Fault.LOGIN, describe(error))
        finally:
            current_context.reset(token)
        with suppress(RuntimeError):  # The loop has closed meanwhile.
            self._loop.call_soon_threadsafe(self.finish, outcome)

    def _fetch(self) -> Response:
        route, target = plan(self.request.url, None)
        url = route.origin + target
        session = self._login.session(self._context)
        headers: CaseInsensitiveDict[bytes] = CaseInsensitiveDict()
        for name, text in self.request.headers:
            value = encode_header(name, text)[1]
            # A login may be tied to the session's own headers, but only the crawler knows what it can unpack.
            if name not in session.headers or name.lower() == "accept-encoding":
                separator = b"; " if name.lower() == "cookie" else b", "
                headers[name] = headers[name] + separator + value if name in headers else value
        texts = {name: value.decode("latin-1") for name, value in headers.items() if name.lower() != "cookie"}
        finish = partial(_finish_preparing, session, url, headers.get("Cookie", b"").decode("latin-1"))
        method, body = self.request.method, self.request.body
        raw = session.request(
            method, url, data=body, headers=texts, auth=finish, allow_redirects=False, stream=True
        ).raw
        if not isinstance(raw, RawResponse):
            raise FetchError(Fault.BAD_REQUEST, "the session gave a response that it did not fetch")
        return raw.fetched


def _finish_preparing(
    session: requests.Session, url: str, cookies: str, prepared: requests.PreparedRequest
) -> requests.PreparedRequest:
    """Stands in for the session's auth, so as to undo requests' respelling of the URL before that auth signs it."""
    if not session.params:
        prepared.url = url
    if cookies:
        own = [pair for pair in str(prepared.headers.get("Cookie", "")).split("; ") if pair]
        own_names = {pair.partition("=")[0] for pair in own}
        added = [pair for pair in cookies.split("; ") if pair.partition("=")[0] not in own_names]
        prepared.headers["Cookie"] = "; ".join(own + added)
    if session.auth:
        prepared.prepare_auth(session.auth)
    return prepared
