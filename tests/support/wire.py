"""A server that sends exactly the bytes it is told to, and a way to drive a fetcher from a plain test."""

import asyncio
import socket
import ssl
import threading
import time
from contextlib import suppress
from dataclasses import dataclass

from crawler.download.fetcher import Request
from crawler.messages import FetchRules

CLOSE = object()


def reply(body=b"hello", status=200, head=b""):
    return b"HTTP/1.1 %d X\r\n%bContent-Length: %d\r\n\r\n%b" % (status, head, len(body), body)


def drip(start, piece=b"x"):
    yield start
    for _ in range(1000):
        time.sleep(0.02)
        yield piece


def loopback_rules(**changes):
    return FetchRules(**{"timeout_s": 20, "allowed_networks": ("127.0.0.0/8", "::1")} | changes)


@dataclass
class Heard:
    method: str
    target: str
    headers: dict
    body: bytes


class WireServer:
    """`answer` is bytes, an iterable of bytes and CLOSE, or a function from `Heard` to either."""

    def __init__(self, answer, certificate=None, host="127.0.0.1"):
        self.answer = answer
        self.heard = []
        self.heard_at = []
        self.accepted = 0
        self.ended = []
        self.tls = None
        if certificate:
            self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            certificate.configure_cert(self.tls)
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self._listener = socket.create_server((host, 0), family=family, backlog=1024)
        self.port = self._listener.getsockname()[1]
        self.url = f"{'https' if certificate else 'http'}://{f'[{host}]' if ':' in host else host}:{self.port}/"
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                connection, _ = self._listener.accept()
                self.accepted += 1
                threading.Thread(target=self._serve, args=(connection,), daemon=True).start()

    def _serve(self, connection):
        with suppress(OSError):
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if self.tls:
                connection = self.tls.wrap_socket(connection, server_side=True)
            with connection.makefile("rb") as reader:
                while reader.peek(1) and self._respond(reader, connection):
                    pass
        connection.close()
        self.ended.append(connection)

    def _respond(self, reader, connection):
        heard = None
        if reader.peek(1)[:1].isupper():
            method, target, _ = reader.readline().decode("latin-1").split(" ")
            lines = iter(lambda: reader.readline().decode("latin-1").rstrip("\r\n"), "")
            headers = {name.lower(): value.strip() for name, _, value in (line.partition(":") for line in lines)}
            heard = Heard(method, target, headers, reader.read(int(headers.get("content-length", 0))))
            self.heard.append(heard)
            self.heard_at.append(time.monotonic())
        else:
            reader.read1()  # TLS or SOCKS.
        answer = self.answer(heard) if callable(self.answer) else self.answer
        for piece in [answer] if isinstance(answer, bytes) else answer:
            if piece is CLOSE:
                return False
            connection.sendall(piece)
        return True


class Driver:
    def __init__(self, fetcher):
        self.fetcher = fetcher
        self.loop = asyncio.new_event_loop()
        self.errors = []
        self.sent = 0
        self.loop.set_exception_handler(lambda _, context: self.errors.append(context))

    def get(self, url, **options):
        return self.run(self.fetch(url, **options))

    def run(self, coroutine):
        return self.loop.run_until_complete(coroutine)

    def get_all(self, urls, **options):
        async def together():
            return await asyncio.gather(*(self.fetch(url, **options) for url in urls))

        return self.run(together())

    async def fetch(self, url, **options):
        """Also checks the order of the callbacks."""
        events = []
        done = self.loop.create_future()

        def on_done(outcome):
            events.append("done")
            done.set_result(outcome)

        self.start(url, lambda: events.append("sent"), on_done, **options)
        assert not events
        outcome = await done
        assert events == ["sent", "done"] or (events == ["done"] and hasattr(outcome, "fault"))
        self.sent += "sent" in events
        return await self.fetch(url, **options) if getattr(outcome, "ask_again", False) else outcome

    def start(self, url, on_sent, on_done, headers=(), max_bytes=2**20, **options):
        rules = {name: options.pop(name) for name in FetchRules.__struct_fields__ if name in options}
        request = Request(url, headers, max_bytes, loopback_rules(**rules), **options)
        return self.fetcher.start(request, on_sent, on_done)

    def close(self):
        self.fetcher.close()
        self.loop.close()
        assert not self.errors, self.errors
