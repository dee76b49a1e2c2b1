"""The requests Session that a fetcher uses: a plain one, or the user's own, logged in once."""

import inspect
import re
import threading
import time
from collections.abc import Callable, Iterator
from http.cookiejar import DefaultCookiePolicy
from typing import Any

import requests
from requests.utils import default_headers

from crawler.download.fetcher import Request
from crawler.download.session.adapter import CurlAdapter, RequestContext, current_context
from crawler.download.transfer import FetchError, late
from crawler.reasons import Fault

SessionFactory = Callable[[], requests.Session] | Callable[[requests.Session], requests.Session]

FIRST_RETRY_S = 5.0
LAST_RETRY_S = 300.0
_MAX_LOGIN_PAGE_BYTES = 10 * 2**20
_URL_SECRETS = re.compile(r"(?<=//)[^/\s]*@|\?\S+")


class Login:
    """Calls the factory when the session is first wanted. After a failure it waits, longer each time."""

    def __init__(self, factory: SessionFactory | None) -> None:
        self._factory: Callable[..., requests.Session] | None = factory
        self._lock = threading.Lock()
        self._problem = ""
        self._retry_at = 0.0
        self._retry_after_s = FIRST_RETRY_S
        self._session: requests.Session | None = None
        if factory is None:
            self._session = self._guard(requests.Session())
            self._session.cookies.set_policy(DefaultCookiePolicy(allowed_domains=[]))

    @property
    def is_done(self) -> bool:
        return self._session is not None

    def session(self, context: RequestContext) -> requests.Session:
        """The login has a context of its own, so it goes on if the request that set it off is cancelled."""
        if self._session:
            return self._session
        request = context.request
        if not self._lock.acquire(timeout=request.rules.timeout_s):
            raise FetchError(Fault.LOGIN, late(request.rules.timeout_s))
        try:
            own = Request(request.url, request.headers, _MAX_LOGIN_PAGE_BYTES, request.rules, request.proxy)
            own.pacing = request.pacing
            self._session = self._session or self._log_in(context.for_login(own))
            return self._session
        finally:
            self._lock.release()

    def _log_in(self, context: RequestContext) -> requests.Session:
        assert self._factory
        if time.monotonic() < self._retry_at:
            raise FetchError(Fault.LOGIN, self._problem)
        takes_session = _takes_session(self._factory)
        if context.request.proxy and not takes_session:
            raise FetchError(Fault.LOGIN, "behind a proxy, the session factory must take a Session and log in with it")
        token = current_context.set(context)
        try:
            session = self._factory(self._guard(requests.Session())) if takes_session else self._factory()
            if not isinstance(session, requests.Session):
                raise TypeError(f"the session factory returned {type(session).__name__}, not a Session")
            return self._guard(session)
        except (Exception, SystemExit) as error:
            if isinstance(error, FetchError) and error.failure.fault is Fault.PROXY:
                raise  # The next request may come with a better proxy.
            self._problem = describe(error)
            self._retry_at = time.monotonic() + self._retry_after_s
            self._retry_after_s = min(2 * self._retry_after_s, LAST_RETRY_S)
            raise FetchError(Fault.LOGIN, self._problem) from error
        finally:
            current_context.reset(token)

    def _guard(self, session: requests.Session) -> requests.Session:
        session.trust_env = False
        session.adapters.clear()
        session.mount("", CurlAdapter())
        for name, value in default_headers().items():
            if session.headers.get(name) == value:
                del session.headers[name]

        def resolve_redirects(*args: Any, yield_requests: bool = False, **options: Any) -> Iterator[Any]:
            # requests prepares the next hop even when told not to follow it, and raises on a sloppy Location.
            return iter(()) if yield_requests else type(session).resolve_redirects(session, *args, **options)

        vars(session)["resolve_redirects"] = resolve_redirects
        return session


def describe(error: BaseException) -> str:
    """An error from the user's code, less the parts of URLs that hold secrets."""
    text = str(error) if isinstance(error, FetchError) else f"{type(error).__name__}: {error}"
    return _URL_SECRETS.sub("", text[:2000])[:300]


def _takes_session(factory: Callable[..., object]) -> bool:
    """Only a parameter without a default asks for one."""
    try:
        inspect.signature(factory).bind()
    except TypeError:
        return True
    return False
