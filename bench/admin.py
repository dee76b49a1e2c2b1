"""Time the admin: `views` on a store of a million URLs, and `watching` for what an open dashboard costs a crawl.

`watching` needs a quiet machine and what `python -m bench` needs.
"""

import argparse
import itertools
import json
import random
import socket
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import psutil
import requests

from bench import sites
from bench.contenders import FLAT_OUT
from bench.processes import BenchError, measured, run_together, started, wait_until
from bench.server import Server, serving
from crawler.messages import Content, CrawlRef, ResponseHead, Result, Seed, pack_words
from crawler.operations.results.search import search
from crawler.options import CrawlOptions
from crawler.settings import Settings
from crawler.store import open_store
from crawler.store.database import Database
from crawler.store.queries import words
from crawler.store.queries.crawls import create_crawl, save_crawl
from crawler.store.queries.pages import PageWriter
from crawler.store.queries.sites import add_seeds
from crawler.store.queries.urls import FIRST, Entry, UrlTable

URLS = 1_000_000
HOSTS = 2000
VOCABULARY = 200_000
PAGE_WORDS = 60
BUDGET_MS = 300

_TOKEN = "bench"
_BATCH = 20_000
_FATES = [("fetched", None)] * 10 + [("failed", "http 404"), ("failed", "timeout")]
_FATES += [("skipped", "depth limit")] * 38 + [("pending", None)] * 50


def _url(number: int) -> str:
    return f"https://www.site{number % (HOSTS - 1)}.example/section/{number % 97}/article-{number}.html"


_PAGE = _url(500_000)
_QUICK_TABLES = ("pages", "emails", "keywords", "words", "urls", "broken", "link_warnings")
_SCREENS = {
    "the overview's push": ["events"],
    "overview": ["pace", "pace/pages"],
    "log": ["log?limit=500"],
    "start": ["options"],
    "hosts": ["rows?table=hosts", "rates"],
    "proxies": ["proxies"],
    **{table: [f"rows?table={table}"] for table in _QUICK_TABLES},
    **{
        f"pages by {by}": [f"rows?table=pages&sort={by}&descending=true"]
        for by in ("title", "url", "depth", "fetched_at")
    },
    "pages from row 90,000": ["rows?table=pages&offset=90000"],
    "emails by page_count": ["rows?table=emails&sort=page_count&descending=true"],
    "keywords by keyword": ["rows?table=keywords&sort=keyword"],
    "words by page_count": ["rows?table=words&sort=page_count&descending=true"],
    "urls of a reason": ["rows?table=urls&reason=depth limit"],
    "urls by url": ["rows?table=urls&sort=url"],
    "urls of a reason by url": ["rows?table=urls&reason=depth limit&sort=url"],
    # A filter that matches nothing reads every row.
    **{f"{table}, no match": [f"rows?table={table}&containing=nowhere"] for table in _QUICK_TABLES},
    "search, a common word": ["search?query=word1"],
    "search, two words": ["search?query=word1234 word2"],
    "a page": [f"page?url={_PAGE}&query=word1"],
    "a rule": ["options", f"page/source?url={_PAGE}", "rules/try"],
    "why": [f"why?url={_url(999_999)}"],
    "why, unknown": ["why?url=https://never.example/"],
    "changes": ["changes", "changes/counts", "changes/coverage"],
}
"""The calls that the page makes for each screen."""
_SLOW_SCREENS = {
    "contact sheet": ["rows?table=sites&limit=250", "contacts/counts"],
    **{table: [f"rows?table={table}&limit=250"] for table in ("items", "problems", "links", "history", "articles")},
    "trends": ["trends"],
}
"""Their tables are made from every page. The admin answers "ask again" until it has them, and then keeps them."""
_BODIES = {"rules/try": {"name": "default", "url": _PAGE, "options": {"field": ["all=css:body"]}, "stored_only": True}}


def build_store(db: Database) -> None:
    """Through the scheduler's own write path. One URL in ten is a page, with words, an address and an item."""
    dice, now = random.Random(0), time.time()
    vocabulary = [f"word{rank}" for rank in range(1, VOCABULARY + 1)]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, VOCABULARY + 1)))
    with db.transaction():
        crawl = create_crawl(db, "default", CrawlOptions(keywords=("heron",)), now - URLS / 1000)
        homes = [f"https://www.site{number}.example/" for number in range(HOSTS - 1)]
        add_seeds(db, crawl.id, [Seed(home, home) for home in homes])
    books, pages, ref = UrlTable(db, crawl.id), PageWriter(db, crawl.id), CrawlRef(crawl.name, crawl.key, 0, 0)
    for start in range(0, URLS, _BATCH):
        with db.transaction():
            for number in range(start, start + _BATCH):
                url, (state, reason) = _url(number), _FATES[number % len(_FATES)]
                host, source = url.split("/")[2], _url(number // 1000 * 100) if number else ""
                entry = Entry(db.new_id(), crawl.id, url, host, len(str(number)), 0, source, "page", FIRST)
                books.add(entry, state, reason)
                if state == "fetched":
                    entry.status, entry.is_page = 200, 1
                    books.count_page(host)
                    content = _content(number, dice.choices(vocabulary, cum_weights=weights, k=PAGE_WORDS))
                    page = ResponseHead(
                        ref, url, "html", 200, "text/html", "", "", 2**20, crawl.started_at + number / 1000
                    )
                    pages.add(entry, Result(page, content, 0, content.text.encode()), content)
            books.forget_cached()
            pages.write()
    with db.transaction():
        words.Merger(db).merge_all()
        crawl.finished_at = now
        save_crawl(db, crawl)
    while search(db, crawl.name, "").unindexed:
        pass


def _content(number: int, text: list[str]) -> Content:
    context = " ".join(text[:14])
    return Content(
        title=" ".join(text[:6]),
        text=" ".join(text),
        digest=number.to_bytes(16),
        links="\n".join(_url((number * 10 + step) % URLS) for step in range(10)),
        emails=[(f"desk{number % 30_011}@example.org", context)],
        keywords=[("heron", 1 + number % 7, context)],
        findings={"items": [(0, json.dumps({"name": text[0], "price": number % 997}))]},
        words=pack_words(Counter(map(str.encode, text))),
    )


@contextmanager
def running_admin(data: str) -> Iterator[tuple[requests.Session, str, int]]:
    """A session, the API's URL, and the admin's process id."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    settings = {"CRAWLER_DATA": data, "CRAWLER_ADMIN_TOKEN": _TOKEN}
    with started(["crawler", "admin", "--port", str(port)], settings) as process, requests.Session() as session:
        session.trust_env, api = False, f"http://127.0.0.1:{port}/api/"
        session.headers["Authorization"] = f"Bearer {_TOKEN}"

        def answers() -> bool:
            with suppress(requests.ConnectionError):
                return session.get(api + "status").ok
            return False

        wait_until(answers, "the admin")
        yield session, api, process.pid


def views(data: str, rounds: int) -> None:
    with open_store(Settings(data=data), create=True) as db:
        if not db.row("SELECT 1 FROM crawls"):
            build_store(db)
    late = []
    with running_admin(data) as (session, api, pid):
        admin = psutil.Process(pid)

        def is_whole(call: str, headers: dict[str, str]) -> bool:
            method = "POST" if call in _BODIES else "GET"
            with session.request(method, api + call, json=_BODIES.get(call), headers=headers, stream=True) as response:
                first = next(response.iter_lines(None), b"")
            if not response.ok:
                raise BenchError(f"{call} answered {first.decode()}")
            return response.status_code == 200 and not first.endswith(b'"reading":true}')

        def open_screen(calls: list[str], headers: dict[str, str]) -> tuple[float, bool]:
            started_at = time.perf_counter()
            with ThreadPoolExecutor() as pool:
                whole = all(list(pool.map(is_whole, calls, itertools.repeat(headers))))
            return (time.perf_counter() - started_at) * 1000, whole

        print(f"  {'':28}{'wall':>8}{'CPU':>8}   at the first visit, if it is not whole at once")
        for screen, calls in (_SCREENS | _SLOW_SCREENS).items():
            headers = {"Prefer": "respond-async"} if screen in _SLOW_SCREENS else {}
            first_visit = [open_screen(calls, headers)]
            while not first_visit[-1][1]:
                first_visit.append(open_screen(calls, headers))
            cpu_before_s = sum(admin.cpu_times()[:2])
            took_ms = median(open_screen(calls, headers)[0] for _ in range(rounds))
            cpu_ms = (sum(admin.cpu_times()[:2]) - cpu_before_s) / rounds * 1000
            line, waits_ms = f"  {screen:28}{took_ms:5.0f} ms{cpu_ms:5.0f} ms", [each for each, _ in first_visit]
            if len(first_visit) > 1:
                took_ms = max(took_ms, median(waits_ms))
                line += f"   answers in {median(waits_ms):.0f} ms, and is whole after {sum(waits_ms) / 1000:.1f} s"
            print(line, flush=True)
            if took_ms > BUDGET_MS:
                late.append(screen)
    if late:
        raise BenchError(f"over {BUDGET_MS} ms: {', '.join(late)}")


def watching(rounds: int) -> None:
    with serving(sites.manual(), 16) as server:
        pairs = [[_crawl_s(server, watched) for watched in (False, True)] for _ in range(rounds)]
    alone_s, watched_s = map(median, zip(*pairs, strict=True))
    print(f"  alone {alone_s:.2f} s, with a dashboard {watched_s:.2f} s: {watched_s / alone_s - 1:+.1%}")


def _crawl_s(server: Server, watched: bool) -> float:
    """The admin runs in both cases, and is idle unless `watched`. It is asked what the overview asks."""
    with TemporaryDirectory(prefix="bench-") as data, running_admin(data) as (session, api, _):
        done = threading.Event()

        def watch() -> None:
            state = None
            with session.get(api + "events", stream=True) as response:
                for line in filter(None, response.iter_lines(None)):
                    if done.is_set():
                        return
                    chosen = json.loads(line.removeprefix(b"data: "))["chosen"]
                    if chosen and chosen["state"] != state:
                        state = chosen["state"]
                        session.get(api + "pace?last_s=300").raise_for_status()

        watcher = threading.Thread(target=watch if watched else done.wait)
        watcher.start()
        try:
            with measured() as cost:
                run_together(["crawler", "crawl", *FLAT_OUT, *server.seeds], settings={"CRAWLER_DATA": data})
        finally:
            done.set()
            watcher.join()
        if (pages := session.get(api + "status").json()["pages"]) != len(server.urls):
            raise BenchError(f"the crawl got {pages} pages of {len(server.urls)}")
    return cost.wall_s


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.admin", description=__doc__)
    parser.add_argument("name", choices=["views", "watching"])
    parser.add_argument("--rounds", type=int, default=5, metavar="N", help="figures are their medians (default: 5)")
    parser.add_argument("--data", type=Path, metavar="DIR", help="keep the large store here, to use it again")
    arguments = parser.parse_args()
    try:
        if arguments.name == "watching":
            watching(arguments.rounds)
        else:
            with TemporaryDirectory(prefix="bench-") as scratch:
                views(str(arguments.data.absolute()) if arguments.data else scratch, arguments.rounds)
    except BenchError as error:
        print(f"failed: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
