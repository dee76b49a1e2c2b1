"""Small web sites on loopback that log what they are asked."""

import itertools
import os
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_numbers = itertools.count()


@dataclass
class Visit:
    path: str
    headers: dict
    at: float
    method: str = "GET"
    body: bytes = b""


@dataclass
class Answer:
    body: str | bytes = ""
    status: int = 200
    headers: dict | None = None
    delay_s: float = 0


def redirect(location, status=302, **headers):
    return Answer(status=status, headers={"Location": location, **{k.replace("_", "-"): v for k, v in headers.items()}})


def text(body):
    return Answer(body, headers={"Content-Type": "text/plain"})


def linking(*targets, says=""):
    return f"<p>{says}</p>" + "".join(f'<a href="{target}">on</a> ' for target in targets)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        site = self.server
        visit = Visit(self.path, {name.lower(): value for name, value in self.headers.items()}, time.monotonic())
        visit.method, visit.body = self.command, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with site.lock:
            site.visits.append(visit)
            site.in_flight += 1
            site.most_in_flight = max(site.most_in_flight, site.in_flight)
        answer = site.pages.get(self.path, site.fallback)
        answer = answer(visit) if callable(answer) else answer
        answer = answer if isinstance(answer, Answer) else Answer(answer)
        time.sleep(answer.delay_s)
        with site.lock:
            site.in_flight -= 1
        body = answer.body.encode() if isinstance(answer.body, str) else answer.body
        self.send_response_only(answer.status)
        usual = {"Content-Type": "text/html; charset=utf-8", "Content-Length": len(body)}
        for name, value in (usual | (answer.headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_PUT = do_GET

    do_OPTIONS = do_GET

    def log_message(self, *_):
        """Such as a TLS greeting on the plain port."""


class Site(ThreadingHTTPServer):
    """A host with a loopback address of its own. `site[path]` is HTML, an `Answer`, or a function of a `Visit`."""

    request_queue_size = 128

    def __init__(self, host=None):
        number = next(_numbers)
        self.host = host or f"127.{1 + os.getpid() % 200}.{number // 250}.{1 + number % 250}"
        super().__init__((self.host, 0), _Handler)
        self.url = f"http://{self.host}:{self.server_address[1]}"
        self.pages = {"/robots.txt": Answer(status=404)}
        self.fallback = Answer("no such page", 404)
        self.visits = []
        self.lock = threading.Lock()
        self.in_flight = self.most_in_flight = 0
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def server_bind(self):
        # The usual one looks the address up in the DNS.
        self.socket.bind(self.server_address)
        self.server_address = self.socket.getsockname()

    def handle_error(self, request, client_address):
        """Crawlers hang up."""

    def __setitem__(self, path, answer):
        self.pages[path] = answer

    def grow(self, size, fan=6):
        """A tree of distinct pages below `/`, each with the word `heron` once and an address of its own."""
        paths = ["/", *(f"/p{number}" for number in range(1, size))]
        for number, path in enumerate(paths):
            children = paths[number * fan + 1 : number * fan + fan + 1]
            says = f"heron at {self.host}, write to desk{number}@example.org"
            self[path] = f"<title>Page {number}</title>" + linking(*children, "/", says=says)
        return self

    @property
    def page_visits(self):
        return [visit for visit in self.visits if visit.path != "/robots.txt"]

    @property
    def paths(self):
        """What was asked for, sorted, without robots.txt."""
        return sorted(visit.path for visit in self.page_visits)

    def gaps_s(self):
        return [later - earlier for earlier, later in itertools.pairwise(sorted(visit.at for visit in self.visits))]

    def close(self):
        self.shutdown()
        self.server_close()
