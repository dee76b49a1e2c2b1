"""The real scheduler, parsers and store, on a web that is a dictionary."""

from crawler.commands import Seeds
from crawler.inputs.seeds import parse_seed
from crawler.messages import ExtractionConfig, ExtractionConfigWanted, Outcome, Report, ResponseHead, Result, Results
from crawler.operations.crawling import control
from crawler.operations.results import reading, search
from crawler.parse.extractors.pipeline import Extractor
from crawler.parse.response import read_page
from crawler.reasons import Fault
from crawler.schedule.core import Scheduler, Tick
from crawler.store import open_store
from crawler.store.queries.crawls import get_crawl
from crawler.web.compression import for_travel

_HEAD = "HTTP/1.1 200 OK\r\nContent-Type: text/html; charset=utf-8\r\n\r\n"


class MovedTo(str):
    pass


class MovedForGood(MovedTo):
    pass


class Rig:
    """`web` maps a URL to HTML, (kind, type, bytes), a status, a `Fault` or a `MovedTo`. Others are 404."""

    def __init__(self, settings):
        self.settings = settings
        self.db = open_store(settings, create=True)
        self.web = {}
        self.fetched = []
        self._now = 1_700_000_000.0

    def crawl(self, *seeds, name="default", steps=10**9, **options):
        seeds = [parse_seed(seed) if isinstance(seed, str) else seed for seed in seeds]
        self.work(name, [Seeds(name, seeds, {"rate": None, "retries": 0, "ignore_robots": True} | options)], steps)
        return self

    def work(self, name="default", messages=(), steps=10**9, most_reparsed=None):
        """Until the crawl is finished, or for some steps, after which what is in flight is lost."""
        assert self.db.try_lock()
        scheduler, recipe = Scheduler(self.db, self.settings, self._now, only={name}), ExtractionConfig()
        for _ in range(steps):
            self._now += 1
            out = scheduler.step(messages, self._now, Tick(True, 1, 1))
            if get_crawl(self.db, name).finished_at and not out.pages:
                break
            pages, messages = out.pages[:most_reparsed], []
            for lease in out.leases:
                messages.append(Report(lease.id, [self._fetch(lease, task, pages) for task in lease.tasks], [], 0))
            if any(page.crawl.recipe > recipe.version for page, _ in pages):
                later = scheduler.step([ExtractionConfigWanted(pages[0][0].crawl.key)], self._now)
                (recipe,) = (each for each in later.broadcasts if isinstance(each, ExtractionConfig))
                pages += later.pages
                messages += later.leases
            extractor = Extractor(recipe)
            results = [Result(page, read_page(page, body, extractor), recipe.version, body) for page, body in pages]
            messages.append(Results(results))
        self.db.unlock()

    def send(self, *commands):
        """As the command line does when no scheduler is running."""
        control.submit(self.db, self.settings, commands)

    def rows(self, table, name="default", **more):
        return list(reading.table(self.db, name, table, **more).dicts())

    def found(self, query, name="default", **more):
        while search.search(self.db, name, "").unindexed:
            pass
        return [result.url for result in search.search(self.db, name, query, **more).results]

    def _fetch(self, lease, task, pages):
        self.fetched.append(url := task.url)
        match self.web.get(task.address or url, 404):
            case MovedTo() as target:
                return Outcome(url, 301 if isinstance(target, MovedForGood) else 302, location=target.encode())
            case Fault() as fault:
                return Outcome(url, fault=fault, only_status=task.expects == "status")
            case int(status):
                return Outcome(url, status)
            case _ if task.expects == "status":
                return Outcome(url, 200, only_status=True)
            case (kind, content_type, data):
                body, coding = for_travel(data, "", 2**24)
                pages.append(
                    (ResponseHead(lease.crawl, url, kind, 200, content_type, coding, _HEAD, 2**24, self._now), body)
                )
                return Outcome(url, 200, parsing=True)
            case html:
                body, coding = for_travel(html.encode(), "", 2**24)
                page = ResponseHead(
                    lease.crawl, url, "html", 200, "text/html; charset=utf-8", coding, _HEAD, 2**24, self._now
                )
                pages.append((page, body))
                return Outcome(url, 200, parsing=True)
