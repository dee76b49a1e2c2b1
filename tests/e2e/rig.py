"""Running one crawl on either bus, and reading its results without starting a command for each question."""

import itertools

import crawler
from tests.support.parts import wait_for

LOOPBACK = ("--allow-network", "127.0.0.0/8")
# A busy test machine notes some requests late, which makes the next seem early.
JITTER_S = 0.3


class Way:
    def __init__(self, cli, bus, fetcher):
        self.cli = cli
        self.is_service = bus == "service"
        self.downloaders = 1
        self._fetcher = ("--fetcher", fetcher)
        self._workers = []

    def crawl(self, *words, **options):
        return self.cli.run(*self._command(), *words, **options)

    def start(self, *words):
        return self.cli.start(*self._command(), *words)

    def restart(self, process):
        """Stop the crawl and all its workers, and return the process that follows it from there."""
        for each in (process, *self._workers):
            each.terminate()
        for each in (process, *self._workers):
            each.wait(30)
        self._workers = []
        return self.start()

    def _command(self):
        if not self.is_service:
            return ("crawl", *self._fetcher)
        roles = [("scheduler",), ("parser",), *[("downloader", *self._fetcher)] * self.downloaders]
        self._workers = self._workers or [self.cli.start(*role) for role in roles]
        return ("seed", "--wait")


def stored(cli, name="default"):
    return crawler.open_crawl(name, data=cli.data)


def rows(cli, table, name="default"):
    with stored(cli, name) as crawl:
        return list(crawl.rows(table))


def fates(cli, origin, name="default"):
    """For each of the origin's paths: its status if it was fetched, and else its state and reason."""
    origin = origin.rstrip("/")
    return {
        row["url"].removeprefix(origin): (
            row["status"] if row["state"] == "fetched" else f"{row['state']}: {row['reason']}"
        )
        for row in rows(cli, "urls", name)
        if row["url"].startswith(origin + "/")
    }


def status(cli, name="default"):
    """None until the crawl exists."""
    try:
        with stored(cli, name) as crawl:
            return crawl.status()
    except crawler.CrawlerError:
        return None


def wait_for_status(cli, condition, name="default"):
    return wait_for(lambda: (now := status(cli, name)) and condition(now) and now)


def assert_paced(visits, rate):
    """No stretch of time holds more requests than the rate allows."""
    times = sorted(visit.at for visit in visits)
    assert len(times) > 2
    for (first, earlier), (last, later) in itertools.combinations(enumerate(times), 2):
        assert later - earlier >= (last - first) / rate - JITTER_S, f"requests {first} to {last} came too fast"
