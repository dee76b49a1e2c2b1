"""Listening, and telling the user how to sign in."""

import errno
import os
import socket
import sys
import threading
from collections.abc import Callable, Sequence
from functools import partial

import uvicorn

from crawler.admin.app import SIGN_IN_PATH, make_app
from crawler.admin.guard import Guard, Tickets
from crawler.errors import CrawlerError
from crawler.operations.maintenance.tokens import find_token
from crawler.operations.rpc.token import TOKEN_VARIABLE, admin_token, token_from_environment, token_path
from crawler.orphans import stop_with_supervisor
from crawler.settings import Settings
from crawler.store import open_store
from crawler.store.queries.tokens import NamedToken

_LINK_LIFE_S = 3600.0
_SHUTDOWN_S = 3


def serve(
    settings: Settings, host: str, port: int, host_names: Sequence[str], say: Callable[[str], None], *, alongside: bool
) -> None:
    """Until a signal. `alongside` another command, it takes any free port if need be, and ends with standard input."""
    listener = _listen(host, port, any_port=alongside)
    token, tickets = admin_token(settings), Tickets()
    app = make_app(settings, token, tickets, lambda: server.should_exit)
    server: uvicorn.Server = uvicorn.Server(
        uvicorn.Config(
            Guard(app, token, partial(_named_token, settings), tickets, host, host_names),
            log_config=None,
            access_log=False,
            server_header=False,
            # Else a guesser on loopback could name a new address with each guess.
            proxy_headers=False,
            ws="none",
            timeout_graceful_shutdown=_SHUTDOWN_S,
        )
    )

    def stop_with_input() -> None:
        while os.read(sys.stdin.fileno(), 1):
            pass
        server.should_exit = True

    if alongside:
        threading.Thread(target=stop_with_input, daemon=True).start()
    else:
        stop_with_supervisor()
    # The message may land in a log, so its link holds a ticket and not the token.
    say(f"The admin page: {_address(host, listener)}/#ticket={tickets.issue(SIGN_IN_PATH, _LINK_LIFE_S)}")
    where = TOKEN_VARIABLE if token_from_environment() else token_path(settings)
    say(f"The link signs in once, within an hour. After that, sign in with the token in {where}")
    server.run([listener])


def _listen(host: str, port: int, *, any_port: bool) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:
        if getattr(error, "errno", None) != errno.EADDRINUSE:
            raise CrawlerError(f"cannot listen on {host}, port {port}: {error}") from None
        if any_port:
            return _listen(host, 0, any_port=False)
        raise CrawlerError(f"port {port} is in use, perhaps by another admin: choose one with --port") from None
    # Connections inherit it. Without it, an answer's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _address(host: str, listener: socket.socket) -> str:
    name = socket.gethostname() if host in ("", "0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    return f"http://{name}:{listener.getsockname()[1]}"


def _named_token(settings: Settings, token: bytes) -> NamedToken | None:
    with open_store(settings, create=True) as db:
        return find_token(db, token)
