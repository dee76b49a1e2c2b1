"""The optional part of a spider's requests.

Several pages may ask for one key. The request that counts is the first from the page of lowest rank, whatever the order
of arrival, and each other one with another purpose is noted as dropped. A page whose request or depth changes is given
to its callback again, which passes the change on. Under a new recipe a request is idle until it is asked for again, so
a reparse spreads from the seeds and gives what a fresh crawl would.
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from msgspec.structs import replace

from crawler.messages import TRANSIENT_STATUSES, Content, ResponseHead, Result
from crawler.request import PLAIN, RequestDetails, echoed, key_of, redirected, url_of
from crawler.schedule.sharding.messages import Edges
from crawler.store.queries.requests import Asked, RequestTable
from crawler.store.queries.urls import Entry
from crawler.web.sitemaps import MAX_SITEMAP_BYTES
from crawler.web.urls import origin_of

if TYPE_CHECKING:
    from crawler.schedule.frontier.graph import Frontier

_MAX_LEASE_BYTES = 4 * 2**20
_ALWAYS = 2**31 - 1
"""As a recipe: no page has to ask for a seed."""
_SEED = Asked(_ALWAYS, 0, 0, 0, "", PLAIN)


class SpiderRequests:
    """The only writer of a crawl's requests. A crawl without a spider has none."""

    def __init__(self, frontier: "Frontier") -> None:
        self._frontier = frontier
        self.table = RequestTable(frontier.db, frontier.crawl.id, frontier.router.shards)

    def details_of(self, entry: Entry) -> RequestDetails:
        if (asked := self.table.get(entry.id)) is None:
            return PLAIN
        # A page may drop off its list in a recrawl, and then nothing would ask for it again.
        crawl = self._frontier.crawl
        is_wanted = asked.recipe >= crawl.recipe or asked.round < crawl.round
        return asked.details if is_wanted else replace(asked.details, idle=True)

    # In

    def take(self, edges: Edges) -> list[Edges]:
        """Call it once the targets are entries. Return the redirects that must pass a change on."""
        frontier, table = self._frontier, self.table
        ours = [(entry, details) for key, details in edges.requests if (entry := frontier.urls.cached.get(key))]
        table.load(entry.id for entry, _ in ours)
        onward, taken = [], set()
        for entry, details in ours:
            old = table.get(entry.id) or (None if entry.found_on else _SEED)
            new = Asked(*edges.asked_in, edges.depth, edges.hops, edges.found_on, details)
            is_update = old is not None and old.by == new.by and entry.id not in taken and new[:2] >= old[:2]
            taken.add(entry.id)
            if old and not is_update:
                winner, loser = (new, old) if new.beats(old) else (old, new)
                is_rival = winner.recipe == _ALWAYS or winner[:2] == loser[:2]
                if is_rival and not details.same_purpose(old.details):
                    table.drop(entry, loser)
                new = winner
            if new != table.get(entry.id):
                before = self.details_of(entry)
                table.put(entry, new)
                if not before.same_purpose(self.details_of(entry)):
                    self.call_again(entry)
                onward += [frontier.hop(entry, [entry.redirect])] if entry.redirect else []
        return onward

    def take_seeds(self, keys: Iterable[str], given: dict[str, RequestDetails]) -> None:
        """A seed with no request of its own keeps one that the spider's `start` gave."""
        requests = []
        for key in keys:
            old = None if key in given else self.table.get(self._frontier.urls.cached[key].id)
            if key in given or (old and old.by):
                requests.append((key, given.get(key, PLAIN)))
        edges = Edges(self._frontier.crawl.key, "", 0, 0, [], requests=tuple(requests), asked_in=_SEED[:2])
        self._frontier.offer(*self.take(edges))

    def pass_on(self, source: Entry, edges: Edges) -> None:
        """Have a redirect take its source's request along."""
        asked, (target,) = self.table.get(source.id) or _SEED, edges.targets
        same_origin = origin_of(source.url) == origin_of(target)
        details = redirected(asked.details, url_of(source.url), source.status or 307, same_origin=same_origin)
        edges.requests, edges.asked_in = ((target, details),), asked[:2]

    def follow(self, entry: Entry, result: Result, content: Content) -> None:
        """For a result that is being recorded."""
        frontier = self._frontier
        if not self.details_of(entry).same_purpose(result.page.request or PLAIN):
            self.call_again(entry)  # Its request changed while it was away.
        elif content.requests:
            requests = tuple((key_of(*each), each[1]) for each in content.requests)
            edges = frontier.links(entry, list(dict.fromkeys(key for key, _ in requests)), content.preferred)
            edges.requests, edges.asked_in = requests, (result.recipe, frontier.crawl.round)
            frontier.offer(edges)

    def record_errback(self, entry: Entry, result: Result) -> None:
        if entry.is_page or entry.state not in ("failed", "skipped"):
            return
        if self.table.claim_errback(entry, result.recipe) and isinstance(content := result.finding, Content):
            self._frontier.pages.replace_findings(entry, content.findings)
            self.follow(entry, result, content)

    def call_again(self, entry: Entry) -> None:
        if entry.is_page or entry.state in ("failed", "skipped"):
            self.table.outdate(entry.id)
            self._frontier.may_be_outdated = True

    # Out

    def fitting(self, entries: list[Entry]) -> list[Entry]:
        """Those at the start whose requests fit in one lease."""
        self.table.load(entry.id for entry in entries)
        room = _MAX_LEASE_BYTES
        for count, details in enumerate(map(self.details_of, entries)):
            if (room := room - len(details.body) - details.size) < 0:
                return entries[:count]
        return entries

    def has_callback(self, entry: Entry) -> bool:
        """Not what the crawl fetches for itself, unless the spider has asked for it too."""
        return not (entry.is_sitemap or entry.role == "asset") or self.table.get(entry.id) is not None

    def for_task(self, entry: Entry) -> RequestDetails:
        details = self.details_of(entry)
        # The callback gets a status that may pass only on the last try.
        if details.statuses and entry.attempts < self._frontier.crawl.options.retries:
            details = replace(details, statuses=tuple(set(details.statuses) - TRANSIENT_STATUSES))
        return replace(details, depth=entry.depth)

    def with_request(self, page: ResponseHead) -> ResponseHead:
        """For a stored page."""
        if entry := self._frontier.urls.get(page.url):
            page.request = echoed(self.for_task(entry))
        if page.kind == "sitemap":
            page.max_bytes = MAX_SITEMAP_BYTES
        return page

    def due_errbacks(self, limit: int) -> list[ResponseHead]:
        """Each failure as a page with no body."""
        pages = []
        for key in self.table.due_errbacks(limit):
            entry = self._frontier.urls.get(key)
            assert entry is not None
            page = ResponseHead(self._frontier.ref, key, "data", entry.status or 0, "", "", "", 1, 0.0, stored=True)
            page.failure = entry.reason or "failed"
            pages.append(self.with_request(page))
        return pages
