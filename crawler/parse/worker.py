"""The parser's loop: pages in, batches of results out. A page is acknowledged once the bus has its result."""

import asyncio
import gc
import logging
from collections import deque
from functools import partial
from typing import Any, NamedTuple

from crawler.bus.base import Bus, Delivery, Envelope, Queue
from crawler.bus.codec import BadMessage, Opener, open_page, seal, seal_in_parts
from crawler.messages import (
    Asset,
    Content,
    ExtractionConfig,
    ExtractionConfigWanted,
    Finding,
    ResponseHead,
    Result,
    Results,
)
from crawler.parse import isolation
from crawler.parse.extractors.pipeline import Extractor
from crawler.parse.plugins import load_plugins
from crawler.parse.readers import reader_for
from crawler.parse.response import finding_in, open_response, read_page
from crawler.settings import Settings
from crawler.web.kinds import KINDS

PREFETCH = 192

_BATCH_S = 0.02
_BATCH_BYTES = 2 * 2**20
_ASK_AGAIN_S = 1.0
_MAX_CONFIGS = 32
_DRAIN_S = 5.0
_KINDS_READ_APART = frozenset(kind.name for kind in KINDS.values() if kind.apart)

_open_config = Opener[ExtractionConfig](ExtractionConfig)

log = logging.getLogger(__name__)


class _Job(NamedTuple):
    """A page that waits to be read."""

    page: ResponseHead
    delivery: Delivery


class Parser:
    """The worker that reads pages. It asks the scheduler for a crawl's `ExtractionConfig` when it first needs it."""

    def __init__(self, bus: Bus, settings: Settings, *, embedded: bool = False) -> None:
        self._bus = bus
        self._code_folder = settings.code_folder
        self._embedded = embedded
        self._loop = asyncio.get_running_loop()
        self._plugins = load_plugins(settings.plugins)
        self._default = Extractor(ExtractionConfig(), self._plugins)
        self._configs: dict[int, ExtractionConfig] = {}
        self._extractors: dict[int, Extractor] = {}
        self._jobs: deque[_Job] = deque()
        self._awaiting_config: list[_Job] = []
        self._asked_at: dict[int, float] = {}
        self._news = asyncio.Event()
        self._documents = isolation.DocumentOpener()
        self.handled = 0
        """Pages so far."""

    async def run(self, stop: "asyncio.Future[Any]") -> None:
        """Work until `stop` is done, then finish the pages in hand."""
        isolation.arm_watchdog()
        stop.add_done_callback(lambda _: self._news.set())
        self._bus.listen(self._on_broadcast)
        self._bus.consume(Queue.PAGES, self._on_page, prefetch=PREFETCH)
        while not stop.done():
            if self._jobs:
                await self._work_a_little()
                continue
            self._news.clear()
            timer = self._loop.call_later(_ASK_AGAIN_S, self._retry_waiting) if self._awaiting_config else None
            await self._news.wait()
            if timer:
                timer.cancel()
        self._bus.stop_consuming()
        give_up_at = self._loop.time() + _DRAIN_S
        while self._jobs and self._bus.connected and self._loop.time() < give_up_at:
            await self._work_a_little()
        self._documents.close()

    def _on_page(self, delivery: Delivery) -> None:
        try:
            self._jobs.append(_Job(open_page(delivery.envelope), delivery))
        except BadMessage as error:
            log.warning("a page went to the dead letters: %s", error)
            delivery.reject()
        self._news.set()

    def _on_broadcast(self, envelope: Envelope) -> None:
        try:
            config = _open_config(envelope)
        except BadMessage:
            return  # Meant for others.
        if self._asked_at.pop(config.crawl_key, None) is None:
            return
        for key in [config.crawl_key, *list(self._configs)[:-_MAX_CONFIGS]]:
            self._configs.pop(key, None)
            self._extractors.pop(key, None)
        self._configs[config.crawl_key] = config
        self._retry_waiting()

    def _retry_waiting(self) -> None:
        self._jobs += self._awaiting_config
        self._awaiting_config.clear()
        self._news.set()

    def _extractor_for(self, job: _Job) -> tuple[Extractor, int] | None:
        """With the version of its config; or none, if the job has been put aside or dropped."""
        crawl, config = job.page.crawl, self._configs.get(job.page.crawl.key)
        if config and config.version >= crawl.recipe:
            if crawl.key not in self._extractors:
                self._extractors[crawl.key] = self._make_extractor(config)
            return self._extractors[crawl.key], config.version
        if crawl.recipe == 0:
            return self._default, 0
        if config and config.version < 0:
            job.delivery.ack()
            return None
        self._awaiting_config.append(job)
        if self._loop.time() - self._asked_at.get(crawl.key, -_ASK_AGAIN_S) >= _ASK_AGAIN_S and self._bus.connected:
            self._asked_at[crawl.key] = self._loop.time()
            self._bus.send(Queue.REPORTS, seal(ExtractionConfigWanted(crawl.key)), scheduler_id=crawl.scheduler_id)
        return None

    def _make_extractor(self, config: ExtractionConfig) -> Extractor:
        extractor = Extractor(config, self._plugins)
        if config.spider:
            from crawler.parse.spiders.loading import spider_of

            extractor.spider = spider_of(config, self._code_folder, embedded=self._embedded)
        return extractor

    async def _work_a_little(self) -> None:
        by_desk: dict[int, tuple[list[Result], list[Delivery]]] = {}
        ends_at, size = self._loop.time() + _BATCH_S, 0
        while self._jobs and size < _BATCH_BYTES and self._loop.time() < ends_at:
            job = self._jobs.popleft()
            if (found := self._extractor_for(job)) is None:
                continue
            finding, body = await self._read(job, found[0]), job.delivery.envelope.body
            is_new_content = isinstance(finding, (Content, Asset)) and not job.page.stored
            results, deliveries = by_desk.setdefault(job.page.crawl.scheduler_id, ([], []))
            results.append(Result(job.page, finding, found[1], body if is_new_content else b""))
            deliveries.append(job.delivery)
            size += len(body)
        for desk, (results, deliveries) in by_desk.items():
            self._send(Results(results), deliveries, desk)
        # An lxml parser with a target is a cycle that holds its whole page, and the collector counts no bytes.
        gc.collect(1)
        await asyncio.sleep(0)
        while self._bus.congested and self._bus.connected:
            await asyncio.sleep(_BATCH_S)

    async def _read(self, job: _Job, extractor: Extractor) -> Finding:
        page, body = job.page, job.delivery.envelope.body
        read = partial(read_page, page, body, extractor)
        if page.kind in _KINDS_READ_APART:
            reader_for(page.kind)  # Imported once, not in each child.
            opened = await self._documents.open(partial(open_response, page, body), partial(self._show_life, page))
            read = partial(finding_in, page, body, opened, extractor)
        if not job.delivery.redelivered:
            try:
                return isolation.read_watched(read)
            except isolation.Slow:
                log.info("crawl %s: %s is slow to parse", job.page.crawl.name, job.page.url)
        return await isolation.read_apart(read, partial(self._show_life, page))

    def _show_life(self, page: ResponseHead) -> None:
        self._send(Results([]), [], page.crawl.scheduler_id)

    def _send(self, results: Results, deliveries: list[Delivery], desk: int) -> None:
        envelopes = seal_in_parts(results)
        unconfirmed = len(envelopes)
        self.handled += len(deliveries)

        def confirmed() -> None:
            nonlocal unconfirmed
            unconfirmed -= 1
            if not unconfirmed:
                for delivery in deliveries:
                    delivery.ack()

        for envelope in envelopes:
            self._bus.send(Queue.RESULTS, envelope, confirmed, desk)
