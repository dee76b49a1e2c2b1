"""Scrapy, tuned for a broad crawl: each domain's home page and four more, contact pages first."""

import re
import sys
from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from typing import Any, TextIO

from scrapy import Request, Spider
from scrapy.crawler import CrawlerProcess

from bench.rivals.job import Job

_MORE_PAGES = 4
_is_promising = re.compile("contact|about|impressum").search


class DomainSpider(Spider):
    name = "domains"
    names: list[str]
    out: TextIO

    async def start(self) -> AsyncIterator[Request]:
        for name in self.names:
            yield Request(f"https://{name}/", errback=self.try_http, dont_filter=True)

    def try_http(self, failure: Any) -> Iterator[Request]:
        yield Request(failure.request.url.replace("https", "http", 1), dont_filter=True, priority=1)

    def parse(self, response: Any, **_: Any) -> Iterator[Request]:
        job = Job(self.out, "regex", [response.url])
        links = sorted(job.record(response.url, response.selector.root), key=lambda url: not _is_promising(url))
        for url in links[:_MORE_PAGES]:
            yield Request(url, self.record, cb_kwargs={"job": job}, dont_filter=True, priority=2)

    def record(self, response: Any, job: Job) -> None:
        job.record(response.url, response.selector.root)


if __name__ == "__main__":
    unused = "COOKIES LOG TELNETCONSOLE REMOTE_CONTROL MEMUSAGE REFERER METAREFRESH HTTPPROXY AUTOTHROTTLE RETRY"
    process = CrawlerProcess(
        {
            "CONCURRENT_REQUESTS": 256,
            "CONCURRENT_REQUESTS_PER_DOMAIN": 2,
            "DOWNLOAD_DELAY": 0,
            "DOWNLOAD_TIMEOUT": 15,
            "REACTOR_THREADPOOL_MAXSIZE": 50,
            "ROBOTSTXT_OBEY": True,
            "SCHEDULER_PRIORITY_QUEUE": "scrapy.pqueues.ScrapyPriorityQueue",
            **{f"{part}_ENABLED": False for part in unused.split()},
        }
    )
    with open(sys.argv[2], "w", encoding="utf-8") as out:
        process.crawl(DomainSpider, names=Path(sys.argv[1]).read_text().split(), out=out)
        process.start()
