"""Everything else that users call, at a usual size and at ten times that: python -m bench.commands [GROUP ...]"""

import argparse
import random
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from bench import admin, shop, sites
from bench.contenders import FLAT_OUT
from bench.processes import BenchError, Command, Cost, compile_crawler, measured, output_of, run_together
from bench.server import serving
from bench.service import service

Job = Command | Callable[[], object]
Jobs = Iterator[tuple[str, Job]]
"""Each is timed while its group waits at the `yield`. The store is `data` in the group's folder."""

SIZES = (1, 10)
MAX_GROWTH = 13
"""Ten times the work may cost this many times the CPU time before it is pointed out."""

_SAMPLE_S = 0.25
"""A job that ends sooner shows no memory."""
_TABLES = ("urls", "pages", "links", "broken", "emails", "sites", "keywords", "words")
_ITERATE = """
import sys, crawler
with crawler.crawl(sys.argv[1:], name="api", rate="unlimited", per_host=8) as crawl:
    assert sum(1 for page in crawl) == crawl.status().pages
"""
_READ_ROWS = "import sys, crawler; assert sum(1 for row in crawler.open_crawl().rows(sys.argv[1]))"
_LOAD_SEEDS = """
import sys
from crawler.operations.crawling import control, seeding
from crawler.settings import Settings
from crawler.store import open_store
with open_store(settings := Settings(data=sys.argv[2]), create=True) as db:
    seeds = seeding.file_seeds([sys.argv[1]], None, print)
    control.submit(db, settings, seeding.commands_for("default", (), seeds, {}, ()))
"""


def _crawler(*words: str | Path) -> Command:
    return ["crawler", *words]


def _python(program: str, *words: str | Path) -> Command:
    return [sys.executable, "-c", program, *words]


@contextmanager
def _admin_api(folder: Path) -> Iterator[Callable[[str], Job]]:
    """A job for each path. A screen is asked again for as long as it says that it is still reading."""
    with admin.running_admin(str(folder / "data")) as (session, api, _):

        def ask(path: str) -> None:
            while True:
                (response := session.get(api + path)).raise_for_status()
                if not (path.startswith("rows") and response.json()["reading"]):
                    return

        yield lambda path: partial(ask, path)


def manual(size: int, folder: Path) -> Jobs:
    """The PostgreSQL manual on each host: 1,169 pages."""
    with serving(sites.manual(), size, files=sites.manual_files()) as server:
        seeds = server.seeds
        yield "crawl", _crawler("crawl", *FLAT_OUT, *seeds)
        yield "reparse --keyword", _crawler("reparse", "--keyword", "index")
        yield "status", _crawler("status")
        yield "why", _crawler("why", seeds[0].replace("index", "sql-select"))
        yield "search, the first", _crawler("search", "index")
        yield "search", _crawler("search", "foreign", "key")
        yield from ((f"export {table}", _crawler("export", table)) for table in _TABLES)
        for ending in ("csv", "xlsx", "parquet", "warc.gz"):
            yield f"export pages as {ending}", _crawler("export", "pages", "-o", folder / f"pages.{ending}")
        yield "export pages --where", _crawler("export", "pages", "--where", "text~vacuum", "--columns", "url")
        yield "export pages --sort", _crawler("export", "pages", "--sort", "title", "--columns", "url,title")
        yield "export links --where", _crawler("export", "links", "--where", "target~select")
        yield "backup", _crawler("backup", folder / "backup.db")
        yield "restore", _crawler("restore", folder / "backup.db", "--data", folder / "restored")
        yield "forget", _crawler("forget", "pgsql-bugs@lists.postgresql.org", "+44 20 7946 0958")
        yield "check", _crawler("check", "--offline", *FLAT_OUT, *seeds)
        yield "crawl --fetcher requests", _crawler("crawl", *FLAT_OUT, *seeds, "--fetcher=requests", "--name=other")
        yield "Python: crawl, every page read", _python(_ITERATE, *seeds)


def articles(size: int, folder: Path) -> Jobs:
    """Real news pages on each host: 181, of 174 KB."""
    with serving(sites.news(), size) as server:
        yield "crawl --keyword", _crawler("crawl", *FLAT_OUT, "--keyword", "police", *server.seeds)
    yield "export articles, the first", _crawler("export", "articles")
    yield "export articles", _crawler("export", "articles")
    yield "export trends", _crawler("export", "trends")
    yield "export pages --with main_text", _crawler("export", "pages", "--with", "main_text")
    yield "export pages as a Markdown folder", _crawler("export", "pages", "--format=markdown", "-o", f"{folder}/md/")
    yield "Python: articles", _python(_READ_ROWS, "articles")
    with _admin_api(folder) as asking:
        yield "admin: articles", asking("rows?table=articles")
        yield "admin: articles, sorted", asking("rows?table=articles&sort=published&descending=true")
        yield "admin: articles, filtered", asking("rows?table=articles&containing=nowhere at all")
        yield "admin: trends", asking("rows?table=trends")
    yield "forget", _crawler("forget", "tips@example.org", "+44 20 7946 0958")


def scraping(size: int, folder: Path) -> Jobs:
    """A shop of 500 pages on each host."""
    with serving(shop.shop(500)[0], size) as server:
        yield "crawl --item --field", _crawler("crawl", *FLAT_OUT, *shop.RULES, *server.seeds)
        yield (
            "crawl --spider",
            _crawler("crawl", *FLAT_OUT, "--name=spider", "--spider", shop.OUR_SPIDER, *server.seeds),
        )
    yield "reparse --field", _crawler("reparse", "--field", "about=css:p")
    yield "export items", _crawler("export", "items")
    yield "export items --where --sort", _crawler("export", "items", "--where", "price>100", "--sort", "price:desc")
    yield "Python: items", _python(_READ_ROWS, "items")
    with _admin_api(folder) as asking:
        yield "admin: items", asking("rows?table=items")
        yield "admin: items, sorted", asking("rows?table=items&sort=price")
        yield "admin: scraping", asking("scraping")


def documents(size: int, folder: Path) -> Jobs:
    """On each host, 50 PDF files of 10 pages and 50 Word files."""
    with serving(sites.documents(50), size) as server:
        yield "crawl --documents", _crawler("crawl", *FLAT_OUT, "--documents", *server.seeds)
        server.check("--documents", _exported(folder, "pages", "url"))
    yield "export pages as original", _crawler("export", "pages", "--format=original", "-o", f"{folder}/files/")


def contacts(size: int, folder: Path) -> Jobs:
    """200 companies, each with a home page, a contact page and two more."""
    with serving(sites.company(), 200 * size) as server:
        (seeds := folder / "companies.txt").write_text("\n".join(server.seeds))
        words = *FLAT_OUT, "--allow-network", "127.0.0.0/8"
        yield "contacts", _crawler("contacts", seeds, *words, "-o", folder / "sheet.xlsx")
        yield "crawl, with no focus", _crawler("crawl", *words, "--seeds", seeds)
    yield "export sites", _crawler("export", "sites", "--name", "companies")
    yield "export sites, no focus, the first", _crawler("export", "sites")
    yield "export sites, no focus", _crawler("export", "sites")
    with _admin_api(folder) as asking:
        yield "admin: sites", asking("rows?table=sites&name=companies")
        yield "admin: counts of contacts", asking("contacts/counts?name=companies")


def seeds(size: int, folder: Path) -> Jobs:
    """30,000 seeds, each on a host of its own, in random order."""
    noise, path = random.Random(1), folder / "seeds.txt"
    path.write_text("".join(f"https://{noise.randbytes(6).hex()}.test/\n" for _ in range(30_000 * size)))
    yield "loading them", _python(_LOAD_SEEDS, path, folder / "data")


def over_rabbitmq(size: int, folder: Path) -> Jobs:
    """The shop and the documents, seeded into a running service. Its broker and workers are counted."""
    pages = shop.shop(500)[0]
    files = {f"file-{name}": body for name, body in sites.documents(50, "file-").items()}
    with serving(pages, size, files=files) as server, service(server) as settings:

        def seeding(*words: str | Path) -> Job:
            return partial(run_together, _crawler("seed", "--wait", *FLAT_OUT, *words), settings=settings)

        yield "seed --item --field", seeding(*shop.RULES, *server.seeds)
        indexes = [seed.replace("index", "file-index") for seed in server.seeds]
        yield "seed --documents", seeding("--name=documents", "--documents", *indexes)


def upgrade(older: Path, size: int, folder: Path) -> Jobs:
    """The manual on each host, crawled by an older release."""
    with serving(sites.manual(), size) as server:
        yield "crawl, by the older release", [older, "crawl", *FLAT_OUT, "--keyword", "index", *server.seeds]
    yield "status, with backup and migration", _crawler("status")


def _exported(folder: Path, table: str, column: str) -> list[str]:
    words = "export", table, "--columns", column, "--format", "csv", "--data", folder / "data"
    return output_of(_crawler(*words)).decode().split()[1:]


def _time(group: Callable[[int, Path], Jobs], sizes: list[int]) -> dict[str, list[Cost]]:
    costs = defaultdict(list)
    for size in sizes:
        with TemporaryDirectory(prefix="bench-") as folder:
            for name, job in group(size, Path(folder)):
                with measured(_SAMPLE_S) as cost:
                    job() if callable(job) else run_together(job, settings={"CRAWLER_DATA": f"{folder}/data"})
                costs[name].append(cost)
    return costs


def _report(costs: dict[str, list[Cost]]) -> None:
    for name, each in costs.items():
        figures = "".join(f"{cost.wall_s:9.2f}{cost.cpu_s:7.2f}{round(cost.peak_mb) or '-':>6}" for cost in each)
        is_steep = len(each) > 1 and each[-1].cpu_s > max(1, MAX_GROWTH * each[0].cpu_s)
        print(f"  {name:36}{figures}{'  grows faster than the job' * is_steep}", flush=True)


GROUPS = {group.__name__: group for group in (manual, articles, scraping, documents, contacts, seeds)}
GROUPS["service"] = over_rabbitmq


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.commands", description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"{', '.join(GROUPS)}, upgrade (default: all)")
    parser.add_argument("--older", type=Path, metavar="FILE", help="an older release's `crawler`, which upgrade needs")
    parser.add_argument("--size", type=int, metavar="N", help="only at this many times the usual size")
    arguments = parser.parse_args()
    groups = GROUPS | ({"upgrade": partial(upgrade, arguments.older.absolute())} if arguments.older else {})
    if unknown := set(arguments.groups) - set(groups):
        parser.error("upgrade needs --older" if "upgrade" in unknown else f"no group is called {unknown.pop()}")
    compile_crawler()
    sizes = [arguments.size] if arguments.size else list(SIZES)
    print(" " * 38 + "".join(f"{f'{size}x: wall':>9}{'CPU s':>7}{'MB':>6}" for size in sizes))
    try:
        for name in arguments.groups or groups:
            print(f"{name}. {getattr(groups[name], 'func', groups[name]).__doc__}", flush=True)
            _report(_time(groups[name], sizes))
    except BenchError as error:
        print(f"failed: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
