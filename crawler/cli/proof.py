"""A deploy's proof of a release: with its own settings and plug-ins, it crawls the sample site into a scratch store."""

import sys
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from crawler.cli.folders import sample_site
from crawler.errors import CrawlerError
from crawler.inputs.config import load_settings
from crawler.inputs.options import parse_options
from crawler.operations.crawling import running, seeding
from crawler.operations.results import reading
from crawler.runtime.embedded import run_embedded
from crawler.settings import DEFAULT_CRAWL
from crawler.store import open_store
from crawler.store.queries import inbox

_EXPECTED = (("pages", "title", "Contact"), ("emails", "email", "hello@example.org"), ("words", "word", "茶叶"))


def prove() -> None:
    with TemporaryDirectory() as folder, sample_site() as url:
        # The defaults for users' crawls might keep it from the sample's pages.
        settings = replace(load_settings(), data=folder, store=None, crawl={})
        options = parse_options({"rate": "unlimited", "retries": 0})
        with open_store(settings, create=True) as db:
            running.take_store(db)
            inbox.post(db, seeding.commands_for(DEFAULT_CRAWL, [url], (), options, ()))
            run_embedded(db, settings, DEFAULT_CRAWL, lambda _: None)
            for table, column, value in _EXPECTED:
                if value not in [row[column] for row in reading.table(db, DEFAULT_CRAWL, table).dicts()]:
                    seed = next(reading.table(db, DEFAULT_CRAWL, "urls").dicts())
                    outcome = ": ".join(filter(None, (seed["state"], seed["reason"], seed["detail"])))
                    raise CrawlerError(f"its table {table} lacks {value!r}. The first URL was {outcome}")


if __name__ == "__main__":
    try:
        prove()
    except CrawlerError as error:
        sys.exit(str(error))
