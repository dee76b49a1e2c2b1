"""The sample site, served on loopback."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


@contextmanager
def sample_site() -> Iterator[str]:
    """Served by a process rather than a thread, since the crawl forks."""
    import multiprocessing
    import signal
    from functools import partial
    from http.server import SimpleHTTPRequestHandler
    from socketserver import ThreadingTCPServer

    class QuietHandler(SimpleHTTPRequestHandler):
        def log_message(self, *_: Any) -> None:
            pass

    def serve(parent: int) -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        while os.getppid() == parent:
            server.handle_request()

    handler = partial(QuietHandler, directory=Path(__file__).with_name("sample_site"))
    with ThreadingTCPServer(("127.0.0.1", 0), handler) as server:
        server.timeout = 1
        process = multiprocessing.get_context("fork").Process(target=serve, args=(os.getpid(),))
        process.start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}/"
        finally:
            process.terminate()
            process.join()
