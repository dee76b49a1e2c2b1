"""The real scheduler, parsers and store with a spider, on a web of functions. Answers may come in any order."""

import json
import textwrap
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

from crawler.bus.codec import open_page, seal_page
from crawler.download.fetcher import Response
from crawler.download.responses import read_response
from crawler.inputs.options import parse_options
from crawler.messages import Outcome, Report, Result, Results
from crawler.operations.crawling.seeding import commands_for
from crawler.operations.maintenance.stored import start_reparse
from crawler.operations.results import reading
from crawler.operations.results.scraping import scrape_summary
from crawler.parse.extractors.pipeline import Extractor
from crawler.parse.response import read_page
from crawler.parse.spiders.loading import spider_of
from crawler.reasons import Fault
from crawler.request import PLAIN, url_of
from crawler.schedule.command_handler import extraction_config
from crawler.schedule.core import Scheduler, Tick
from crawler.store.queries.crawls import get_crawl
from tests.support.site import Answer

SHOP = "https://shop.example"
_MOST_STEPS = 3000


class Sent(NamedTuple):
    method: str
    url: str
    body: bytes
    headers: dict


def as_json(value, status=200):
    return Answer(json.dumps(value), status, {"Content-Type": "application/json"})


class SpiderRig:
    """`web` maps a URL, or a path on the shop, to HTML, an `Answer`, a `Fault`, or a function of a `Sent`."""

    def __init__(self, rig, folder):
        self.db, self.settings = rig.db, rig.settings
        self.file = Path(folder, "shop.py")
        self.web, self.sent, self.notices = {}, [], []
        self.chance = None
        """If set, results wait and overtake each other, and the scheduler is killed now and then."""
        self._now = 1_700_000_000.0

    def write(self, code):
        self.file.write_text("import crawler, scrapy\n" * ("scrapy" in code) or "import crawler\n")
        with self.file.open("a") as file:
            file.write(textwrap.dedent(code).lstrip("\n"))

    def crawl(self, code, *seeds, **options):
        if code:
            self.write(code)
        changes = parse_options({"rate": None, "retries": 0} | ({"spider": self.file} if code else {}) | options)
        self.work(list(commands_for("default", seeds, (), changes, (), warn=self.notices.append)))
        return self

    def reparse(self, code=None, reset=(), **options):
        if code:
            self.write(code)
        start_reparse(self.db, self.settings, "default", parse_options(options), reset)
        self.work([])

    def work(self, messages):
        assert self.db.try_lock()
        new_scheduler = partial(Scheduler, self.db, self.settings)
        scheduler, waiting, extractors = new_scheduler(self._now), [], {}
        for _ in range(_MOST_STEPS):
            self._now += 1
            out = scheduler.step(messages, self._now, Tick(not waiting, 1, 1))
            if (crawl := get_crawl(self.db, "default")).finished_at:
                self.db.unlock()
                return
            if crawl.recipe not in extractors:
                config = extraction_config(crawl.options, crawl.key, crawl.recipe)
                extractors[crawl.recipe] = Extractor(config)
                extractors[crawl.recipe].spider = spider_of(config, None, embedded=True) if config.spider else None
            pages = out.pages
            messages = [
                Report(each.id, [self._fetch(each, task, pages) for task in each.tasks], [], 0) for each in out.leases
            ]
            for page, body in pages:
                page = open_page(seal_page(page, body))
                waiting.append(Result(page, read_page(page, body, extractors[crawl.recipe]), crawl.recipe, body))
            count = len(waiting)
            if self.chance:
                self.chance.shuffle(waiting)
                count = self.chance.randint(0, count)
                if self.chance.random() < 0.1:
                    scheduler = new_scheduler(self._now)
            # Some results come twice.
            messages.append(Results(waiting[:count] + waiting[: count // 3 if self.chance else 0]))
            del waiting[:count]
        raise AssertionError("the crawl does not end")

    def rows(self, table):
        return list(reading.table(self.db, "default", table).dicts())

    def items(self, *names):
        return sorted(tuple(row[name] for name in names) if names[1:] else row[names[0]] for row in self.rows("items"))

    @property
    def summary(self):
        return scrape_summary(self.db, "default")

    @property
    def problems(self):
        return " | ".join(f"{each.problem}: {each.example} {each.url}" for each in self.summary.problems)

    @property
    def paths(self):
        return sorted(each.url.removeprefix(SHOP) for each in self.sent)

    def _fetch(self, lease, task, pages):
        details, url = task.request or PLAIN, url_of(task.url)
        sent = Sent(details.method, url, details.body, dict(details.headers) | {"jar": task.cookie})
        if task.expects != "robots":
            self.sent.append(sent)
        answer = self.web.get(url.removeprefix(SHOP), Answer(status=404))
        answer = answer(sent) if callable(answer) else answer
        if isinstance(answer, Fault):
            return Outcome(task.url, fault=answer)
        answer = answer if isinstance(answer, Answer) else Answer(answer)
        headers = {"Content-Type": "text/html; charset=utf-8"} | (answer.headers or {})
        head = "".join([f"HTTP/1.1 {answer.status} X\r\n", *(f"{k}: {v}\r\n" for k, v in headers.items()), "\r\n"])
        body = answer.body.encode() if isinstance(answer.body, str) else answer.body
        stream = SimpleNamespace(take=lambda: body, peek=lambda: body)
        outcome, published = read_response(lease, task, Response(answer.status, head.encode(), stream))
        if outcome.parsing:
            pages.append(published)
        return outcome
