"""Who may ask: the checks that every request meets before it reaches the page or the API.

There are no cookies. A browser sends those to every port of a host and with other sites' requests, so the page keeps
the token in its own origin's storage and sends it as a header, as any other client does.
"""

import hashlib
import hmac
import ipaddress
import secrets
import socket
import time
from collections.abc import Callable, Iterable
from urllib.parse import urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from crawler.errors import CrawlerError
from crawler.operations.maintenance.tokens import OWNER
from crawler.operations.rpc.endpoints import only_reads
from crawler.store.queries.tokens import NamedToken

HEALTH_PATH = "/health"
MAX_WRONG_TOKENS = 10
WRONG_TOKEN_MEMORY_S = 60

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}

Clock = Callable[[], float]


def refusal(status: int, message: str, headers: dict[str, str] | None = None, field: str | None = None) -> Response:
    return JSONResponse({"error": message} | ({"field": field} if field else {}), status, headers)


class Tickets:
    """Each stands in for the token once, for one path: for links, which cannot carry a header."""

    def __init__(self, clock: Clock = time.monotonic) -> None:
        self._clock = clock
        self._expiries: dict[tuple[str, str], float] = {}

    def issue(self, path: str, life_s: float) -> str:
        now, ticket = self._clock(), secrets.token_urlsafe(18)
        self._expiries = {key: expiry for key, expiry in self._expiries.items() if expiry > now}
        self._expiries[path, ticket] = now + life_s
        return ticket

    def redeem(self, path: str, ticket: str) -> bool:
        return self._clock() < self._expiries.pop((path, ticket), float("-inf"))


class Guesses:
    """Wrong tokens by address. A repeat counts once, so that a forgotten tab with an old token locks nobody out."""

    def __init__(self, clock: Clock = time.monotonic) -> None:
        self._clock = clock
        self._by_address: dict[str, dict[bytes, float]] = {}

    def too_many(self, address: str) -> bool:
        since = self._clock() - WRONG_TOKEN_MEMORY_S
        # The address that guessed longest ago comes first.
        while self._by_address and max(self._by_address[oldest := next(iter(self._by_address))].values()) <= since:
            del self._by_address[oldest]
        return len(self._recent(address)) >= MAX_WRONG_TOKENS

    def note(self, address: str, guess: bytes) -> None:
        recent = self._recent(address)
        self._by_address.pop(address, None)
        self._by_address[address] = recent | {hashlib.sha256(guess).digest(): self._clock()}

    def _recent(self, address: str) -> dict[bytes, float]:
        since = self._clock() - WRONG_TOKEN_MEMORY_S
        return {guess: at for guess, at in self._by_address.get(address, {}).items() if at > since}


class Guard:
    """Lets a request through with its `state.caller`, and `state.is_allowed` for one that goes on for long."""

    def __init__(
        self,
        app: ASGIApp,
        token: str,
        find_token: Callable[[bytes], NamedToken | None],
        tickets: Tickets,
        own_host: str,
        allowed_hosts: Iterable[str],
    ) -> None:
        self._app = app
        self._token = token.encode()
        self._find_token = find_token
        self._tickets = tickets
        self._guesses = Guesses()
        self._allowed_hosts = {_host_in(name) for name in allowed_hosts} - {""}
        self._own_hosts = {"localhost", socket.gethostname().lower(), own_host.lower()}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                caching = "no-cache" if _is_public(scope["path"]) else "no-store"
                MutableHeaders(scope=message).update(_HEADERS | {"Cache-Control": caching})
            await send(message)

        refused = await self._refuse(Request(scope)) if scope["type"] == "http" else None
        await (refused or self._app)(scope, receive, send_with_headers)

    async def _refuse(self, request: Request) -> Response | None:
        host, path = request.headers.get("host", ""), request.scope["path"]
        if not self._is_ours(_host_in(host)):
            return refusal(403, "this host name is not the admin's: use its address, or start it with --allow-host")
        if _is_public(path):
            return None
        origin = request.headers.get("origin", f"//{host}").partition("//")[2]
        # A reverse proxy may rewrite Host, and then only the origin bears the name that was allowed.
        is_own_origin = origin.lower() == host.lower() or _host_in(origin) in self._allowed_hosts
        if not is_own_origin or request.headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
            return refusal(403, "requests from other sites are refused")
        if self._tickets.redeem(path, request.query_params.get("ticket", "")):
            request.state.caller = OWNER
            return None
        return await self._refuse_token(request)

    async def _refuse_token(self, request: Request) -> Response | None:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        address = request.client.host if request.client else ""
        if scheme.lower() == "bearer" and (guess := given.strip().encode()):
            # The right token waits too, or the answer would tell a guesser which one it is.
            if self._guesses.too_many(address):
                return refusal(429, "too many wrong tokens: wait a minute", {"Retry-After": str(WRONG_TOKEN_MEMORY_S)})
            is_owner = hmac.compare_digest(guess, self._token)
            try:
                caller = OWNER if is_owner else await run_in_threadpool(self._find_token, guess)
            except CrawlerError:
                self._guesses.note(address, guess)
                return refusal(503, "the token cannot be checked, for the store does not answer")
            if caller and caller.read_only and not only_reads(request.method, request.scope["path"]):
                return refusal(403, f"the token {caller.name!r} can only read")
            if caller:
                request.state.caller = caller
                request.state.is_allowed = lambda: is_owner or self._find_token(guess) is not None
                return None
            self._guesses.note(address, guess)
        return refusal(401, "the admin's token is missing or wrong", {"WWW-Authenticate": "Bearer"})

    def _is_ours(self, host: str) -> bool:
        """DNS rebinding needs a name that the attacker controls, so any address is safe."""
        try:
            ipaddress.ip_address(host)
        except ValueError:
            return host in self._own_hosts or host in self._allowed_hosts
        return True


def _is_public(path: str) -> bool:
    """The page's own files and the probe of health, which hold no data."""
    return path in ("/", HEALTH_PATH) or path.startswith("/static/")


def _host_in(authority: str) -> str:
    try:
        return (urlsplit(f"//{authority.rpartition('//')[2]}").hostname or "").rstrip(".")
    except ValueError:
        return ""
