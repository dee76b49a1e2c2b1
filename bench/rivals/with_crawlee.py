"""Crawlee for Python, with its queue in memory and its concurrency fixed."""

import asyncio

from crawlee import ConcurrencySettings
from crawlee.crawlers import ParselCrawler, ParselCrawlingContext
from crawlee.http_clients import ImpitHttpClient
from crawlee.storage_clients import MemoryStorageClient

from bench.rivals.job import PER_HOST, Job, run


async def crawl(job: Job) -> None:
    async def handle(context: ParselCrawlingContext) -> None:
        if new := job.record(context.request.url, context.selector.root):
            await context.add_requests(new)

    slots = PER_HOST * len(job.seeds)
    crawler = ParselCrawler(
        request_handler=handle,
        storage_client=MemoryStorageClient(),
        http_client=ImpitHttpClient(persist_cookies_per_session=False, verify=False, follow_redirects=False),
        concurrency_settings=ConcurrencySettings(slots, slots, desired_concurrency=slots),
        use_session_pool=False,
        retry_on_blocked=False,
        configure_logging=False,
    )
    await crawler.run(job.seeds)


if __name__ == "__main__":
    run(lambda job: asyncio.run(crawl(job)))
