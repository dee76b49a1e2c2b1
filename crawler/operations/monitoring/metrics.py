"""The crawls and the cluster as Prometheus metrics."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import accumulate

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from crawler.cluster.presence import LATENCY_BOUNDS_S, WorkerInfo
from crawler.cluster.queues import QueueInfo
from crawler.operations.monitoring.health import releases_of
from crawler.operations.monitoring.status import Status
from crawler.store.disk import Room

_STATES = ("fetched", "failed", "skipped", "pending")
_WORKER_LABELS = ("host", "role", "pid")


class _Fixed(Collector):
    def __init__(self, metrics: list[Metric]) -> None:
        self._metrics = metrics

    def collect(self) -> list[Metric]:
        return self._metrics


def exposition(
    crawls: list[Status],
    cluster: tuple[list[QueueInfo], list[WorkerInfo]] | None,
    stalls_s: dict[str, float],
    room: Room | None,
) -> bytes:
    metrics = [*_of_crawls(crawls), _gauge("broker_up", "Whether the broker answered.", [], [(cluster is not None,)])]
    metrics.append(_gauge("stalled_seconds", "Time with work to do and no request.", ["crawl"], stalls_s.items()))
    if room:
        metrics.append(_gauge("disk_free_bytes", "Free on the store's disk.", [], [(room.free_bytes,)]))
        metrics.append(_gauge("disk_floor_bytes", "With less free, crawls pause.", [], [(room.floor_bytes,)]))
    if cluster:
        metrics += [*_of_queues(cluster[0]), *_of_workers(cluster[1])]
    return generate_latest(_Fixed(metrics))


def _gauge(name: str, meaning: str, labels: Iterable[str], rows: Iterable[tuple[object, ...]]) -> Metric:
    """Each row holds the labels' values and then the gauge's."""
    gauge = GaugeMetricFamily(f"crawler_{name}", meaning, labels=list(labels))
    for *values, number in rows:
        assert isinstance(number, int | float)
        gauge.add_metric([str(value) for value in values], number)
    return gauge


def _of_crawls(crawls: list[Status]) -> Iterator[Metric]:
    """Gauges, since a recrawl or a raised limit takes URLs out of a count again."""
    yield _gauge("pages", "Pages stored.", ["crawl"], [(crawl.name, crawl.pages) for crawl in crawls])
    yield _gauge("backlog", "URLs still to be fetched.", ["crawl"], [(crawl.name, crawl.pending) for crawl in crawls])
    by_state = [(crawl.name, state, getattr(crawl, state)) for crawl in crawls for state in _STATES]
    yield _gauge("urls", "URLs in scope.", ["crawl", "state"], by_state)
    sites = [(crawl.name, kind, getattr(crawl, f"sites_{kind}")) for crawl in crawls for kind in ("away", "blocked")]
    yield _gauge("waiting_sites", "Sites that worked and then stopped.", ["crawl", "kind"], sites)
    for name, state in (("errors", "failed"), ("skips", "skipped")):
        rows = [(crawl.name, r.reason, r.count) for crawl in crawls for r in crawl.reasons if r.state == state]
        yield _gauge(name, f"URLs that ended as {state}.", ["crawl", "reason"], rows)


def _of_queues(queues: list[QueueInfo]) -> Iterator[Metric]:
    yield _gauge("queue_depth", "Messages that wait.", ["queue"], [(queue.name, queue.depth) for queue in queues])
    yield _gauge("queue_consumers", "Consumers.", ["queue"], [(queue.name, queue.consumers) for queue in queues])


def _of_workers(workers: list[WorkerInfo]) -> Iterator[Metric]:
    """Each worker has series of its own, so that one's leaving does not look like a reset of the others' counts."""
    roles = Counter(dict.fromkeys(("scheduler", "downloader", "parser"), 0))
    roles.update(worker.role for worker in workers)
    yield _gauge("workers", "Living workers.", ["role"], roles.items())
    yield _gauge("releases", "How many different releases they run.", [], [(len(releases_of(workers)),)])
    handled = CounterMetricFamily("crawler_worker_handled", "Requests, pages or messages.", labels=_WORKER_LABELS)
    latency = HistogramMetricFamily("crawler_fetch_seconds", "How long fetches took.", labels=_WORKER_LABELS)
    bounds = [*map(str, LATENCY_BOUNDS_S), "+Inf"]
    # A worker in a container comes back under the pid that it died with.
    latest = {(w.host, w.role, str(w.pid)): w for w in sorted(workers, key=lambda worker: worker.started_at)}
    for labels, worker in latest.items():
        handled.add_metric(labels, worker.handled)
        if worker.latency and len(worker.latency.counts) == len(bounds):
            buckets = list(zip(bounds, accumulate(worker.latency.counts), strict=True))
            latency.add_metric(labels, buckets, worker.latency.total_s)
    memory = [(*labels, worker.memory_bytes) for labels, worker in latest.items()]
    yield from (handled, latency, _gauge("worker_memory_bytes", "Resident memory.", _WORKER_LABELS, memory))
