"""The four benchmarks. Each takes a folder and its size in tenths, and yields lines of figures."""

import json
import subprocess
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from bench.processes import BenchError, output_of, started
from bench.scale.setting import TREE_PAGES, Job, cpu_s, hosts, memory_mb, workers_of
from crawler.bus.base import Queue
from tests.support.broker import Broker
from tests.support.command import PROGRAM

_CRAWL = [*PROGRAM, "crawl"]
_URLS_PER_HOST = 100
_SMALL_FRONTIER_HOSTS = 1000
_WARM_UP_PAGES, _TIMED_PAGES = 20_000, 50_000
_STALLED_S = 20


def frontier(folder: Path, tenths: int) -> Iterator[str]:
    """10 million pending URLs on 100,000 hosts, beside 100,000 on 1,000"""
    costs = []
    with hosts(folder, 10_000 * tenths) as origins:
        for some in (origins[:_SMALL_FRONTIER_HOSTS], origins):
            job = Job(folder / str(len(some)), [origin + "/page" for origin in some])
            job.multiply(_URLS_PER_HOST)
            yield f"{job.status().pending:,} URLs on {len(some):,} hosts:"
            with started(_CRAWL, job.env) as crawl:
                before, cpu_before_s, since = job.reach(crawl, _WARM_UP_PAGES), cpu_s(crawl.pid), time.monotonic()
                pages = job.reach(crawl, before + _TIMED_PAGES) - before
                costs.append(((cpu_s(crawl.pid) - cpu_before_s) / pages, pages / (time.monotonic() - since)))
                yield f"  scheduler: {costs[-1][0] * 1e6:.0f} µs of CPU a page, {memory_mb(crawl.pid):.0f} MB at most"
                since = time.monotonic()
                output_of([*PROGRAM, "status"], job.env)
                yield f"  {costs[-1][1]:,.0f} pages a second; status answers in {time.monotonic() - since:.2f} s"
                crawl.kill()
                crawl.wait()
                crawl.returncode = 0  # `started` would take it for a failure.
            before, since = job.status().pages, time.monotonic()
            with started(_CRAWL, job.env) as crawl:
                job.reach(crawl, before + 1)
                took = f"{time.monotonic() - since:.1f} s ({cpu_s(crawl.pid):.1f} s of scheduler CPU)"
                yield f"  after kill -9, the first new page is stored in {took}"
    (small_cpu_s, small_rate), (large_cpu_s, large_rate) = costs
    yield f"speed kept: {small_cpu_s / large_cpu_s:.0%} by scheduler CPU, {large_rate / small_rate:.0%} by the clock"


def long_crawl(folder: Path, tenths: int) -> Iterator[str]:
    """a million pages, while an export with a slow reader is open"""
    with hosts(folder, 9 * tenths) as origins:
        job, total = (
            Job(folder / "data", [origin + "/tree" for origin in origins], per_host=8),
            len(origins) * TREE_PAGES,
        )
        peaks_mb: defaultdict[str, list[float]] = defaultdict(lambda: [0.0] * 5)
        with started(_CRAWL, job.env) as crawl:
            job.reach(crawl, 2000)
            workers = workers_of(crawl.pid)
            export_pages = [*PROGRAM, "export", "pages", "--format", "jsonl"]
            with started(export_pages, job.env, stdout=subprocess.PIPE) as export:
                assert export.stdout
                for now in job.watch(crawl, lambda now: now.finished):
                    if not export.stdout.readline():
                        raise BenchError("the export ended before the crawl")
                    sizes_mb = {name: memory_mb(pid, "VmRSS") for name, pid in workers.items()}
                    for log in job.data.glob("*-wal"):
                        sizes_mb["write-ahead log"] = log.stat().st_size / 1e6
                    fifth = min(4, 5 * now.pages // total)
                    for name, size_mb in sizes_mb.items():
                        peaks_mb[name][fifth] = max(peaks_mb[name][fifth], size_mb)
        _check_whole(job, total)
    yield f"{total:,} pages; the most MB in each fifth of the crawl:"
    for name, peaks in peaks_mb.items():
        yield f"  {name:16}" + "".join(f"{peak:6.0f}" for peak in peaks)


def backlog(folder: Path, tenths: int) -> Iterator[str]:
    """the service with no parser, on 100,000 pages of 2 KB and then of 1 MiB"""
    with hosts(folder, 100 * tenths, 2**20) as origins:
        for name in ("small", "large"):
            job = Job(folder / name, [f"{origin}/{name}" for origin in origins])
            job.multiply(_URLS_PER_HOST)
            with Broker(folder / f"broker-{name}") as broker, ExitStack() as stack:
                env = job.env | {"CRAWLER_BROKER": broker.url}
                _, downloader = (stack.enter_context(started([*PROGRAM, r], env)) for r in ("scheduler", "downloader"))
                since = time.monotonic()
                for _ in range(2):
                    time.sleep(_STALLED_S)
                    queues = json.loads(broker.ctl("list_queues", "--formatter", "json", "name", "messages"))
                    messages = {queue["name"]: int(queue["messages"] or 0) for queue in queues}
                    # RabbitMQ 3.10 does not tell the bytes in a quorum queue.
                    on_disk = int(output_of(["du", "-sb", broker.folder / "data"]).split()[0])
                    yield (
                        f"{job.status().pending:,} {name} pages, after {time.monotonic() - since:.0f} s: "
                        f"{sum(messages.values()):,} messages, {messages[Queue.PAGES.full_name]:,} of them pages; "
                        f"{on_disk / 1e6:.0f} MB on the broker's disk; downloader {memory_mb(downloader.pid):.0f} MB"
                    )


def flood(folder: Path, tenths: int) -> Iterator[str]:
    """1,000 hosts that each send 10 MiB at once; then small pages under a hard limit of 1,024 open files"""
    with hosts(folder, 100 * tenths, 10 * 2**20) as origins:
        # Under a soft limit alone, which is the usual default, the downloader raises it and fetches more at once.
        for name, files in (("large", "1024:"), ("small", "1024:1024")):
            job = Job(folder / name, [f"{origin}/{name}" for origin in origins], timeout=900, retries=0)
            if name == "small":
                job.multiply(20)
            total, peaks_mb = job.status().pending, defaultdict[str, float](float)
            with started(["prlimit", f"--nofile={files}", *_CRAWL], job.env) as crawl:
                job.reach(crawl, 1)
                workers = workers_of(crawl.pid)
                for _ in job.watch(crawl, lambda now: now.finished):
                    for role, pid in workers.items():
                        peaks_mb[role] = max(peaks_mb[role], memory_mb(pid))
            _check_whole(job, total)
            peaks = ", ".join(f"{role} {size_mb:.0f}" for role, size_mb in peaks_mb.items())
            yield f"all {total:,} {name} pages of {len(origins):,} hosts, with --nofile={files}; the most MB: {peaks}"


def _check_whole(job: Job, pages: int) -> None:
    if (now := job.status()).pages != pages or now.failed:
        raise BenchError(f"{pages:,} pages were expected: {now}")


WORKLOADS = {"frontier": frontier, "long": long_crawl, "backlog": backlog, "flood": flood}
