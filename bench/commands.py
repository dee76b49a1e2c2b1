"""Everything else that users call, on a small store and on one ten times as large: python -m bench.commands"""

import random
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from bench import sites
from bench.contenders import FLAT_OUT
from bench.processes import Command, compile_crawler, run_together
from bench.server import serving

_ITERATE = """
import sys, crawler
with crawler.crawl(sys.argv[1:], name="api", rate="unlimited", per_host=8) as crawl:
    assert sum(1 for page in crawl) == crawl.status().pages
"""
_LOAD_SEEDS = """
import sys
from crawler.operations.crawling import control, seeding
from crawler.settings import Settings
from crawler.store import open_store
with open_store(settings := Settings(data=sys.argv[2]), create=True) as db:
    seeds = seeding.file_seeds([sys.argv[1]], None, print)
    control.submit(db, settings, seeding.commands_for("default", (), seeds, {}, ()))
"""
_TABLES = ("urls", "pages", "links", "broken", "emails", "sites", "keywords", "words")


def _commands(seeds: list[str], folder: Path, seed_count: int) -> dict[str, Command]:
    noise, seed_file = random.Random(1), folder / "seeds.txt"
    seed_file.write_text("".join(f"https://{noise.randbytes(6).hex()}.test/\n" for _ in range(seed_count)))
    commands: dict[str, Command] = {"crawl": ["crawl", *FLAT_OUT, *seeds]}
    commands["crawl --fetcher requests"] = ["crawl", *FLAT_OUT, *seeds, "--fetcher", "requests", "--name", "other"]
    commands["reparse --keyword"] = ["reparse", "--keyword", "index"]
    commands |= {"status": ["status"], "why": ["why", seeds[0].replace("index", "sql-select")]}
    commands |= {"search, the first": ["search", "index"], "search": ["search", "foreign", "key"]}
    commands |= {f"export {table}": ["export", table] for table in _TABLES}
    for ending in ("csv", "xlsx", "parquet", "warc.gz"):
        commands[f"export pages as {ending}"] = ["export", "pages", "-o", folder / f"pages.{ending}"]
    return {name: ["crawler", *words] for name, words in commands.items()} | {
        "the Python API, every page read": [sys.executable, "-c", _ITERATE, *seeds],
        "seeds, 100,000 for each host": [sys.executable, "-c", _LOAD_SEEDS, seed_file, folder / "seeded"],
    }


def main() -> None:
    compile_crawler()
    times_s: dict[str, list[float]] = {}
    for hosts in (1, 10):
        with serving(sites.manual(), hosts) as server, TemporaryDirectory(prefix="bench-") as folder:
            for name, command in _commands(server.seeds, Path(folder), 100_000 * hosts).items():
                started_at = time.perf_counter()
                run_together(command, settings={"CRAWLER_DATA": f"{folder}/data"})
                times_s.setdefault(name, []).append(time.perf_counter() - started_at)
    print(f"{'seconds, for the manual on':34}  1 host  10 hosts")
    for name, (small_s, large_s) in times_s.items():
        print(f"{name:34}{small_s:8.2f}{large_s:10.2f}")


if __name__ == "__main__":
    main()
