"""Measure how memory, speed and queues grow. Each benchmark runs at a tenth of its size, then in full.

Needs Linux, `pip install -e ".[bench,test]"`, nginx, rabbitmq-server, and 20 GB free in the temporary folder.
"""

import argparse
import resource
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.processes import BenchError
from bench.scale.workloads import WORKLOADS


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m bench.scale",
        description=__doc__,
        epilog="\n".join(f"  {name:10}{workload.__doc__}" for name, workload in WORKLOADS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("names", nargs="+", choices=WORKLOADS)
    parser.add_argument("--size", choices=("tenth", "full"), help="run this size alone")
    given = parser.parse_args()
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 16_384), most_files))
    for name in given.names:
        for size in [given.size] if given.size else ["tenth", "full"]:
            print(f"{name}, {size} size", flush=True)
            started_at = time.monotonic()
            with TemporaryDirectory(prefix="scale-") as folder:
                try:
                    for line in WORKLOADS[name](Path(folder), 10 if size == "full" else 1):
                        print(f"  {line}", flush=True)
                except BenchError as error:
                    sys.exit(f"  failed: {error}")
            print(f"  took {time.monotonic() - started_at:.0f} s", flush=True)


main()
