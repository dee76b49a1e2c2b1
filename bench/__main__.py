"""Time the crawler beside its rivals, on sites that a private nginx serves on loopback.

Needs Linux, `pip install -e ".[bench,test]"` and Debian's nginx, libnginx-mod-http-echo, rabbitmq-server,
postgresql-doc-15, debian-reference-zh-cn, wget and wget2. Figures are medians of the rounds.
"""

import argparse
import resource
import sys

from bench.processes import BenchError, compile_crawler
from bench.workloads import WORKLOADS, Options


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python -m bench",
        description=__doc__,
        epilog="\n".join(f"  {name:12}{workload.__doc__}" for name, workload in WORKLOADS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("names", nargs="*", help="the benchmarks to run (default: all)")
    parser.add_argument("--rounds", type=int, default=3, metavar="N", help="runs of each crawler (default: 3)")
    parser.add_argument("--all-rivals", action="store_true", help="add Crawlee, and wget2 for downloading alone")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in WORKLOADS]:
        parser.error(f"no benchmark named {unknown[0]}; choose from {', '.join(WORKLOADS)}")
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")

    # nginx inherits this, and needs a descriptor for each host and each connection.
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 8192), most_files))
    compile_crawler()
    failed = False
    for name in arguments.names or WORKLOADS:
        print(f"{name}: {WORKLOADS[name].__doc__}", flush=True)
        try:
            WORKLOADS[name](Options(arguments.rounds, arguments.all_rivals))
        except BenchError as error:
            print(f"  failed: {error}", file=sys.stderr)
            failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
