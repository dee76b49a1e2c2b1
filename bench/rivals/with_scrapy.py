"""Scrapy, with everything that the job does not need switched off."""

from collections.abc import AsyncIterator, Iterator
from typing import Any

from scrapy import Request, Spider
from scrapy.crawler import CrawlerProcess

from bench.rivals.job import PER_HOST, Job, run


class JobSpider(Spider):
    name = "job"
    job: Job

    async def start(self) -> AsyncIterator[Request]:
        for url in self.job.seeds:
            yield Request(url, dont_filter=True)

    def parse(self, response: Any, **_: Any) -> Iterator[Request]:
        for url in self.job.record(response.url, response.selector.root):
            yield Request(url, dont_filter=True)


def crawl(job: Job) -> None:
    unused = "COOKIES LOG TELNETCONSOLE REMOTE_CONTROL MEMUSAGE REFERER REDIRECT METAREFRESH HTTPPROXY AUTOTHROTTLE"
    process = CrawlerProcess(
        {
            "CONCURRENT_REQUESTS": PER_HOST * len(job.seeds),
            "CONCURRENT_REQUESTS_PER_DOMAIN": PER_HOST,
            "DOWNLOAD_DELAY": 0,
            "ROBOTSTXT_OBEY": False,
            **{f"{part}_ENABLED": False for part in unused.split()},
        }
    )
    process.crawl(JobSpider, job=job)
    process.start()


if __name__ == "__main__":
    run(crawl)
