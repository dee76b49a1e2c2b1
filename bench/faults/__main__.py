"""python -m bench.faults [--topology NAME] [--faults N] [--seed N] [--only KIND] [--spider]"""

import argparse
import shutil
import signal
import sys
import time
from pathlib import Path
from tempfile import mkdtemp

from bench.faults.rig import TOPOLOGIES
from bench.faults.runner import RATE, run
from bench.processes import BenchError


def main() -> None:
    parser = argparse.ArgumentParser(description="Break crawls at random moments, and check that no result changes.")
    parser.add_argument("--topology", choices=TOPOLOGIES, default="service")
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", metavar="KIND", action="append", default=[], help="Repeatable.")
    parser.add_argument("--spider", action="store_true", help="Crawl with bench/faults/spider.py.")
    given = parser.parse_args()
    if given.faults < 1:
        parser.error("--faults must be 1 or more")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    folder = Path(mkdtemp(prefix="faults-"))
    try:
        tally = run(
            TOPOLOGIES[given.topology], folder, given.faults, given.seed, only=given.only, spider=given.spider, say=_say
        )
    except BenchError as error:
        sys.exit(f"{error}\nThe logs are in {folder}")
    shutil.rmtree(folder)
    print(f"{tally.faults.total()} faults in {tally.rounds} crawls of {tally.urls_a_round} URLs: no result changed")
    print(f"{tally.requests} requests at --rate {RATE}")
    print(f"at most {tally.busiest_second} to a site within a second, after {tally.busiest_after}")
    for kind, times in sorted(tally.faults.items()):
        print(f"{times:5} {kind}")


def _say(text: str) -> None:
    print(time.strftime("%H:%M:%S"), text, file=sys.stderr, flush=True)


main()
