"""Schedulers with no workers: each lease is answered at once with results that were parsed beforehand."""

import hashlib
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import count
from random import Random
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import psutil
from msgspec.structs import replace

from bench.processes import BenchError
from bench.sites import Pages
from crawler.bus.base import Envelope
from crawler.bus.codec import Opener, seal
from crawler.commands import Seeds
from crawler.messages import (
    Content,
    ExtractionConfig,
    Lease,
    Outcome,
    Report,
    ResponseHead,
    Result,
    Results,
    Seed,
    pack_words,
    unpack_words,
)
from crawler.parse.extractors.pipeline import Extractor
from crawler.parse.readers import read_document
from crawler.runtime.roles import tune_memory
from crawler.schedule.core import Scheduler
from crawler.settings import Settings
from crawler.store import open_store
from crawler.store.queries.crawls import get_crawl
from crawler.store.shards import SHARDS, fair_share, shard_of
from crawler.web.compression import for_travel
from crawler.web.urls import path_of

_RESULTS_PER_STEP = 256
_RARE_WORDS = 80
_MODEL = "http://model.test"
_HEAD = "HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n"

_open = Opener[Report | Results](Report | Results)


class ReadyWeb:
    """The same site on many hosts.

    If `varied`, each page also links to its twin on the next host, and has rare words, so that the vocabulary never
    stops growing.
    """

    def __init__(self, pages: Pages, hosts: int, *, varied: bool = False) -> None:
        self._varied = varied
        self._chance = Random(0)
        extractor = Extractor(ExtractionConfig())
        # One in each shard in turn, so that every scheduler has as many.
        names = (f"site{number}.test" for number in count())
        self.hosts = [next(name for name in names if shard_of(name) == at % SHARDS) for at in range(hosts)]
        self._next_host = dict(zip(self.hosts, [*self.hosts[1:], self.hosts[0]], strict=True))
        self._pages: dict[str, tuple[Content, bytes]] = {}
        for name, html in pages.items():
            content = extractor.extract(read_document(f"{_MODEL}/{name}", html, "text/html"))
            self._pages[f"/{name}"] = content, for_travel(html, "", len(html))[0]
        self.size = len(pages) * hosts

    def answer(self, lease: Lease) -> tuple[Report, list[Result]]:
        outcomes, results = [], []
        for task in lease.tasks:
            found = self._pages.get(path := path_of(task.url))
            outcomes.append(Outcome(task.url, 200 if found else 404, parsing=bool(found)))
            if found:
                content, body = found
                links = content.links.replace(_MODEL, f"http://{lease.host}")
                if self._varied:
                    links += f"\nhttp://{self._next_host[lease.host]}{path}"
                    content = replace(content, words=_with_rare_words(content.words, self._chance))
                content = replace(content, links=links, digest=hashlib.sha256(task.url.encode()).digest())
                page = ResponseHead(
                    lease.crawl, task.url, "html", 200, "text/html", "zstd", _HEAD, task.max_bytes, time.time()
                )
                results.append(Result(page, content, 0, body))
        return Report(lease.id, outcomes, [], 0.0), results


def _with_rare_words(packed: bytes, chance: Random) -> bytes:
    """Ranks follow Zipf's law over the tail of a vocabulary of 100 million words."""
    words, counts = unpack_words(packed)
    rare = (b"w%d" % 10 ** chance.uniform(4, 8) for _ in range(_RARE_WORDS))
    return pack_words(dict(zip(words.split(b"\n"), counts, strict=False)) | dict.fromkeys(rare, 1))


class Costs(NamedTuple):
    """CPU seconds a page."""

    schedulers: list[float]
    server: float
    """Of the PostgreSQL processes that serve the schedulers."""


def cpu_per_page_s(web: ReadyWeb, store: str | None = None, desk_count: int = 1) -> Costs:
    """Each scheduler's CPU time, the decoding of its messages included, over the pages that it recorded."""
    with TemporaryDirectory(prefix="bench-") as data, ExitStack() as stack:
        settings = Settings(data=data, store=store)
        dbs = [stack.enter_context(open_store(settings, create=True)) for _ in range(desk_count)]
        schedulers = []
        for rank, db in enumerate(dbs):
            db.try_lock(shards := fair_share(rank, desk_count))
            schedulers.append(Scheduler(db, settings, time.time(), shards=shards))
        seeds = [Seed(host, f"http://{host}/index.html") for host in web.hosts]
        first = schedulers[0].step([Seeds("default", seeds, {"rate": None, "per_host": 8})], time.time()).leases
        desks = [_Desk(scheduler, web, first if rank == 0 else []) for rank, scheduler in enumerate(schedulers)]
        tune_memory()
        now = time.time()
        while (crawl := get_crawl(dbs[0], "default")).finished_at is None:
            # They take turns here, but their clock runs as if each had a host of its own.
            now += max(desk.step(now) for desk in desks)
        if (pages := dbs[0].value("SELECT count(*) FROM pages WHERE crawl_id = ?", crawl.id)) != web.size:
            raise BenchError(f"{pages} pages were stored, not {web.size}")
        servers = [psutil.Process(db.value("SELECT pg_backend_pid()")) for db in dbs if store]
        server_s = sum(sum(server.cpu_times()[:2]) for server in servers)
        return Costs([desk.cpu_s / desk.pages for desk in desks], server_s / web.size)


class _Desk:
    def __init__(self, scheduler: Scheduler, web: ReadyWeb, leases: Sequence[Lease]) -> None:
        self._scheduler = scheduler
        self._web = web
        self._leases = leases
        self._results: deque[Result] = deque()
        self.cpu_s = 0.0
        self.pages = 0

    def step(self, now: float) -> float:
        """Return the seconds that the scheduler took."""
        envelopes: list[Envelope] = []
        for lease in self._leases:
            report, results = self._web.answer(lease)
            envelopes.append(seal(report))
            self._results += results
        batch = [self._results.popleft() for _ in range(min(_RESULTS_PER_STEP, len(self._results)))]
        self.pages += len(batch)
        envelopes.append(seal(Results(batch)))
        started_s, started_at = time.process_time(), time.perf_counter()
        self._leases = self._scheduler.step([_open(envelope) for envelope in envelopes], now).leases
        self.cpu_s += time.process_time() - started_s
        return time.perf_counter() - started_at


@contextmanager
def private_postgres() -> Iterator[Any]:
    from tests.support import postgres

    server: Any = postgres.Postgres
    with server() as running:
        yield running
