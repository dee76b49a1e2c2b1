"""A contact sheet for a list of domains, beside Scrapy. It needs root, iproute2, nftables and nginx's echo module.

Of the domains, 4% do not resolve, 1% drop every packet and 2% have no https.
"""

import argparse
import json
import os
import resource
import sys
import time
from dataclasses import astuple
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from bench.contenders import RIVAL_PROCESSES
from bench.domains.internet import NETWORK, Internet, internet
from bench.processes import BenchError, Cost, compile_crawler, measured, run_together

_MAX_DOMAINS = 30_000


def ours(web: Internet, folder: Path) -> tuple[Cost, set[str]]:
    settings, sheet = {"CRAWLER_DATA": str(folder)}, folder / "sheet.jsonl"
    crawl = ["crawler", "crawl", "--seeds", str(web.folder / "domains.txt"), "--focus", "contacts"]
    crawl += ["--max-pages-per-host", "5", "--ca-file", str(web.folder / "ca.pem"), "--allow-network", NETWORK]
    with measured() as cost:
        run_together(crawl, settings=settings)
        run_together(["crawler", "export", "sites", "-o", sheet], settings=settings)
    return cost, _emails_in(sheet)


def scrapy(web: Internet, folder: Path) -> tuple[Cost, set[str]]:
    names, commands = list(web.fates), []
    for at in range(RIVAL_PROCESSES):
        (share := folder / f"{at}.txt").write_text("\n".join(names[at::RIVAL_PROCESSES]))
        commands.append([sys.executable, "-m", "bench.rivals.domains_scrapy", str(share), f"{share}.jsonl"])
    with measured() as cost:
        run_together(*commands)
    return cost, {email for out in folder.glob("*.jsonl") for email in _emails_in(out)}


def _emails_in(path: Path) -> set[str]:
    return {email for line in path.read_bytes().splitlines() for email in json.loads(line)["emails"] or ()}


def compare(count: int, rounds: int, *, alone: bool) -> None:
    field = {"crawler": ours} if alone else {"crawler": ours, "Scrapy": scrapy}
    figures: dict[str, list[tuple[float, ...]]] = {name: [] for name in field}
    with internet(count) as web:
        for number in range(rounds):
            for name in reversed(field) if number % 2 else field:
                with TemporaryDirectory(prefix="bench-") as folder:
                    started_at = time.time()
                    cost, found = field[name](web, Path(folder))
                if found != web.addresses:
                    wrong = sorted(found ^ web.addresses)
                    raise BenchError(f"{name} is wrong about {len(wrong)} addresses, such as {wrong[:3]}")
                times = web.take_contact_times()
                figures[name].append((times[len(times) * 99 // 100 - 1] - started_at, *astuple(cost)))
    medians = {name: list(map(median, zip(*each, strict=True))) for name, each in figures.items()}
    print(f"  {f'{count:,} domains':16}99% at s  wall s   CPU s  peak MB  99%/ours  wall/ours")
    for name, (most_s, wall_s, cpu_s, peak_mb) in medians.items():
        ratios = f"{most_s / medians['crawler'][0]:10.2f}{wall_s / medians['crawler'][1]:11.2f}"
        print(f"  {name:16}{most_s:8.1f}{wall_s:8.1f}{cpu_s:8.1f}{peak_mb:9.0f}{ratios}")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.domains", description=__doc__)
    parser.add_argument("--domains", type=int, default=2000, metavar="N", help="default: 2000")
    parser.add_argument("--rounds", type=int, default=3, metavar="N", help="runs of each crawler (default: 3)")
    parser.add_argument("--alone", action="store_true", help="leave Scrapy out")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if not 100 <= given.domains <= _MAX_DOMAINS or given.rounds < 1:
        parser.error(f"give 100 to {_MAX_DOMAINS:,} domains, and at least one round")
    if not given.inside:
        # The namespaces have no name, so they end with this process.
        os.execvp(
            "unshare", ["unshare", "--net", "--mount", sys.executable, "-m", "bench.domains", *sys.argv[1:], "--inside"]
        )
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 16_384), most_files))
    compile_crawler()
    try:
        compare(given.domains, given.rounds, alone=given.alone)
    except BenchError as error:
        print(f"failed: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
