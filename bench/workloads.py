"""The benchmarks. Each prints its figures, and raises if a crawler got the wrong pages."""

import time
from bisect import bisect_left
from collections import defaultdict
from dataclasses import astuple, dataclass
from functools import partial
from statistics import median

from bench import contenders, scheduling, shop, sites
from bench.contenders import Contender, embedded, seeded
from bench.processes import BenchError, Cost, measured, run_together
from bench.server import Hit, Server, serving
from bench.service import service, supervised


@dataclass
class Options:
    rounds: int
    all_rivals: bool


def small(options: Options) -> None:
    """The PostgreSQL manual on 8 hosts, embedded"""
    with serving(sites.manual(), 8) as server:
        _race(server, embedded, options)


def over_rabbitmq(options: Options) -> None:
    """The same over RabbitMQ: the broker's cost is counted, the workers' start-up is not"""
    with serving(sites.manual(), 8) as server:
        _race(server, contenders.over_rabbitmq, options)


def large(options: Options) -> None:
    """News pages on 16 hosts, with HTTPS and gzip, embedded"""
    with serving(sites.news(), 16, https_gzip=True) as server:
        _race(server, embedded, options)


def chinese(options: Options) -> None:
    """The Debian Reference in Chinese on 16 hosts, embedded; the rivals use jieba"""
    with serving(sites.chinese(), 16) as server:
        _race(server, embedded, options, words="jieba")


def scraping(options: Options) -> None:
    """A shop of 10,000 list and detail pages on 8 hosts: rules and spiders, beside a Scrapy spider on its own engine"""
    shop.compare(10_000, options.rounds)


def wide(options: Options) -> None:
    """250 hosts at 4 requests a second, as a share of what politeness allows"""
    rate = 4
    for latency_s in (0, 0.2):
        with serving(sites.manual_excerpt(60), 250, latency_s=latency_s) as server:
            rounds = []
            for _ in range(options.rounds):
                cost, urls = embedded(server, ["--rate", str(rate)])
                server.check("crawler", urls)
                hits = server.take_hits()
                _check_pace(hits, rate)
                shortest_s = (len(hits) / len(server.seeds) - 1) / rate
                requesting_s = hits[-1].arrived_at - hits[0].arrived_at
                rounds.append((shortest_s / requesting_s, shortest_s / cost.wall_s, cost.cpu_s, cost.peak_mb))
        share, whole_share, cpu_s, peak_mb = map(median, zip(*rounds, strict=True))
        print(
            f"  {latency_s * 1000:3.0f} ms latency: {share:.0%} from first request to last, "
            f"{whole_share:.0%} of the whole command; {cpu_s:.1f} s CPU, {peak_mb:.0f} MB"
        )


def polite(_: Options) -> None:
    """4 downloaders keep to one pace for each host"""
    rate = 10
    with serving(sites.manual_excerpt(120), 8) as server, service(server, downloaders=4) as settings:
        server.check("crawler", seeded(server, settings, ["--rate", str(rate)])[1])
        most = _check_pace(server.take_hits(), rate)
    print(f"  at {rate} requests a second, the busiest 5 seconds of any host had {most}")


def startup(options: Options) -> None:
    """`crawler --help` and the time to the first request, against `scrapy version`"""
    times_s = defaultdict(list)
    with serving(sites.manual_excerpt(1), 1) as server:
        for _ in range(options.rounds):
            for command in ("scrapy version", "crawler --help"):
                started_at = time.perf_counter()
                run_together(command.split())
                times_s[command].append(time.perf_counter() - started_at)
            started_at = time.time()
            server.check("crawler", embedded(server)[1])
            times_s["first request"].append(server.take_hits()[0].arrived_at - started_at)
    for name, times in times_s.items():
        print(f"  {name:16}{median(times):6.3f} s{median(times) / median(times_s['scrapy version']):6.2f} of Scrapy's")


def idle(_: Options) -> None:
    """The CPU that a service uses with nothing to do, broker included"""
    with serving(sites.manual_excerpt(1), 1) as server, service(server):
        time.sleep(3)
        with measured() as cost:
            time.sleep(20)
    print(f"  {cost.cpu_s / cost.wall_s:.1%} of a core, {cost.peak_mb:.0f} MB")


def scheduler(options: Options) -> None:
    """The scheduler alone, on SQLite, fed ready results of the manual on 16 hosts"""
    web = scheduling.ReadyWeb(sites.manual(), 16)
    cpu_s = median(scheduling.cpu_per_page_s(web).schedulers[0] for _ in range(options.rounds))
    print(f"  {cpu_s * 1e6:.0f} µs of CPU a page: {1 / cpu_s:,.0f} pages a second on one core")


def shards(options: Options) -> None:
    """One to eight schedulers on PostgreSQL, fed the same way with 4 hosts each: their CPU time and the server's"""
    with scheduling.private_postgres() as postgres:
        for varied, label in ((False, "the manual"), (True, "with rare words and a link to another host on each page")):
            print(f"  {label}")
            for count in (1, 2, 4, 8):
                web = scheduling.ReadyWeb(sites.manual(), 4 * count, varied=varied)
                runs = [scheduling.cpu_per_page_s(web, postgres.new_database(), count) for _ in range(options.rounds)]
                highest_s, server_s = median(max(run.schedulers) for run in runs), median(run.server for run in runs)
                print(
                    f"    {count}: the busiest takes {highest_s * 1e6:.0f} µs a page, PostgreSQL {server_s * 1e6:.0f}"
                )


def on_postgres(options: Options) -> None:
    """The manual on 8 hosts, embedded, on PostgreSQL beside SQLite; the server shares the cores"""
    with serving(sites.manual(), 8) as server, scheduling.private_postgres() as postgres:
        _compare(
            server,
            {"crawler": embedded, "on PostgreSQL": lambda server: embedded(server, store=postgres.new_database())},
            options,
        )


def link_check(options: Options) -> None:
    """`crawler check` beside `crawler crawl` on the manual, on 8 hosts and on one; fragments are checked"""
    for host_count in (8, 1):
        with serving(sites.manual(), host_count, files=sites.manual_files()) as server:
            _compare(server, {"crawler": contenders.checking, "crawl": embedded}, options)


def wget_check(_: Options) -> None:
    """The manual gives the same pages embedded, under supervisor and with `wget -r`"""
    with serving(sites.manual(), 1) as server:
        server.check("wget", contenders.wget(server)[1])
        server.check("crawler crawl", embedded(server)[1])
        with supervised() as settings:
            server.check("the supervised service", seeded(server, settings)[1])
    print(f"  all three got the same {len(server.urls):,} pages")


def _race(server: Server, ours: Contender, options: Options, words: str = "regex") -> None:
    field: dict[str, Contender] = {
        "crawler": ours,
        "Scrapy": partial(contenders.rival, module="with_scrapy", words=words),
    }
    if options.all_rivals:
        field |= {"Crawlee": partial(contenders.rival, module="with_crawlee", words=words), "wget2": contenders.wget2}
    _compare(server, field, options)


def _compare(server: Server, field: dict[str, Contender], options: Options) -> None:
    costs = defaultdict(list)
    for number in range(options.rounds):
        for name in reversed(field) if number % 2 else field:
            cost, urls = field[name](server)
            server.check(name, urls)
            costs[name].append(astuple(cost))
    medians = {name: Cost(*map(median, zip(*rounds, strict=True))) for name, rounds in costs.items()}
    print(f"  {f'{len(server.urls):,} pages':14}  wall s   CPU s  peak MB  pages/s  wall/ours  CPU/ours")
    for name, cost in medians.items():
        print(
            f"  {name:14}{cost.wall_s:8.2f}{cost.cpu_s:8.2f}{cost.peak_mb:9.0f}{len(server.urls) / cost.wall_s:9.0f}"
            f"{cost.wall_s / medians['crawler'].wall_s:11.2f}{cost.cpu_s / medians['crawler'].cpu_s:10.2f}"
        )


def _check_pace(hits: list[Hit], rate: int, window_s: int = 5) -> int:
    """The most requests that one host had in any window. One more than the rate allows is forgiven."""
    arrivals = defaultdict(list)
    for hit in hits:
        arrivals[hit.host].append(hit.arrived_at)
    most, host = max(
        (bisect_left(times, start + window_s) - at, host)
        for host, times in arrivals.items()
        for at, start in enumerate(times)
    )
    if most > rate * window_s + 1:
        raise BenchError(f"{host} had {most} requests in {window_s} s, at a rate of {rate} a second")
    return most


WORKLOADS = {
    "small": small,
    "service": over_rabbitmq,
    "large": large,
    "chinese": chinese,
    "shop": scraping,
    "wide": wide,
    "polite": polite,
    "startup": startup,
    "idle": idle,
    "scheduler": scheduler,
    "shards": shards,
    "postgres": on_postgres,
    "check": link_check,
    "wget-check": wget_check,
}
