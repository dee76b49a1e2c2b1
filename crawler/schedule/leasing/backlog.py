"""The pages that are with the parsers: fresh ones, and stored ones to be parsed again."""

from crawler.messages import ResponseHead
from crawler.schedule.frontier.graph import Frontier
from crawler.settings import MAX_PAGE_BYTES
from crawler.store.queries.urls import Entry
from crawler.web.urls import host_of

PAGES_PER_PARSER = 1024
QUIET_TICKS = 12
"""When the parsers have had nothing to do for this many seconds, the pages that we still wait for are lost."""

OVERTAKEN_TICKS = 120
"""The parsers work in order, so a page is lost too once one that was fetched this many seconds later has come back."""

_REPARSE_BATCH = 256
_REPARSE_BATCH_BYTES = 16 * 2**20


class ParseBacklog:
    """Bounds the parsers' queue, and notices the pages that were lost in it."""

    def __init__(self) -> None:
        self.parsers = 1
        self._fresh: dict[tuple[Frontier, str], tuple[int, int]] = {}
        """With the counts of ticks and of quiet ticks at the time each was fetched."""
        self._ticks = self._newest_back = 0
        self._stored: dict[Frontier, set[str]] = {}
        self._all_out: set[Frontier] = set()
        """The crawls whose last outdated pages have been sent."""
        self._quiet_ticks = 0
        self._stored_since = 0

    def __len__(self) -> int:
        return len(self._fresh) + sum(map(len, self._stored.values()))

    @property
    def full(self) -> bool:
        return len(self._fresh) >= PAGES_PER_PARSER * self.parsers

    @property
    def ample(self) -> bool:
        return len(self._fresh) >= PAGES_PER_PARSER * self.parsers // 4

    def expect(self, frontier: Frontier, entry: Entry) -> None:
        if frontier.is_taken(entry):
            self._fresh[frontier, entry.url] = self._ticks, self._quiet_ticks

    def arrived(self, frontier: Frontier, page: ResponseHead) -> None:
        if page.stored:
            self._stored.get(frontier, set()).discard(page.url)
            self._stored_since = self._quiet_ticks
        elif since := self._fresh.pop((frontier, page.url), None):
            self._newest_back = max(self._newest_back, since[0])

    def forget(self, frontiers: set[Frontier]) -> None:
        self._fresh = {key: since for key, since in self._fresh.items() if key[0] not in frontiers}
        self._stored = {frontier: urls for frontier, urls in self._stored.items() if frontier not in frontiers}
        self._all_out -= frontiers

    def tick(self, quiet: bool) -> None:
        """Call it each second. In a quiet one the parsers' queue was empty and they said nothing."""
        self._ticks += 1
        self._quiet_ticks += quiet
        long_ago, overtaken = self._quiet_ticks - QUIET_TICKS, self._newest_back - OVERTAKEN_TICKS
        for frontier, url in [
            key for key, since in self._fresh.items() if since[0] <= overtaken or since[1] <= long_ago
        ]:
            del self._fresh[frontier, url]
            frontier.release(host_of(url), url)
        if self._stored_since <= long_ago:
            self._stored.clear()

    def wants_outdated(self, frontier: Frontier) -> bool:
        """Whether `outdated_pages` is worth calling. The last few pages are left to come back first."""
        if not (frontier.may_be_outdated and frontier.worked_on):
            return False
        out = len(self._stored.get(frontier, ()))
        return out == 0 or (_REPARSE_BATCH <= out <= _REPARSE_BATCH * self.parsers and frontier not in self._all_out)

    def outdated_pages(self, frontier: Frontier) -> list[tuple[ResponseHead, bytes]]:
        """The next stored pages to send to the parsers."""
        out = self._stored.setdefault(frontier, set())
        outdated = frontier.pages.outdated(frontier.crawl.recipe, len(out) + _REPARSE_BATCH)
        frontier.may_be_outdated = bool(outdated)
        pages, size = [], 0
        for url_id, url in outdated:
            if url not in out and size < _REPARSE_BATCH_BYTES:
                out.add(url)
                pages.append(frontier.pages.stored(url_id, frontier.ref, MAX_PAGE_BYTES))
                size += len(pages[-1][1])
        if spider := frontier.spider:
            failures = spider.due_errbacks(len(out) + _REPARSE_BATCH)
            frontier.may_be_outdated |= bool(failures)
            pages = [(spider.with_request(page), body) for page, body in pages]
            pages += [(page, b"") for page in failures if page.url not in out]
            out.update(page.url for page in failures)
        if pages:
            self._stored_since = self._quiet_ticks
            self._all_out.discard(frontier)
        else:
            self._all_out.add(frontier)
        return pages
