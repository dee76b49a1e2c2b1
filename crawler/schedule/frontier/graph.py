"""One crawl as a graph: what was found, and how far from a seed it lies.

A URL's rank is (depth, redirects since the last link, the URL it was found on). Whenever a lower rank turns up it
replaces the old one and is passed on to the URL's own links, so the ranks do not depend on the order of arrival.
"""

from collections import deque
from collections.abc import Collection, Iterable, Mapping
from itertools import count, filterfalse
from typing import TYPE_CHECKING

from msgspec.structs import replace

from crawler.messages import TRANSIENT_STATUSES, Content, CrawlRef, FetchRules
from crawler.reasons import YIELD_TRAPS, Reason
from crawler.request import RequestDetails
from crawler.schedule.frontier.admission import WANTED, Admission
from crawler.schedule.frontier.checking import CheckAdmission
from crawler.schedule.frontier.revisits import FALLBACKS, Revisits
from crawler.schedule.frontier.states import UrlStates
from crawler.schedule.frontier.yields import Yields
from crawler.schedule.sharding.messages import Edges, MoveEnded
from crawler.schedule.sharding.router import ShardRouter
from crawler.store.database import Database
from crawler.store.queries import outages, sites
from crawler.store.queries.crawls import CrawlRecord
from crawler.store.queries.pages import PageWriter
from crawler.store.queries.urls import DOUBTFUL, FIRST, LATER, Entry, Role, UrlTable, read_entry
from crawler.store.shards import holds, shard_of
from crawler.web.hosts import is_address, twin_of
from crawler.web.kinds import DOCUMENT_PASSED_OVER
from crawler.web.path_sessions import PathSessions
from crawler.web.rendering import route_of
from crawler.web.robots import Robots
from crawler.web.scope import folder_moved_to
from crawler.web.urls import host_of, origin_of, path_of, resolve

if TYPE_CHECKING:
    from crawler.schedule.frontier.requests import SpiderRequests

MAX_HOPS = 20

_REVIEW_BATCH = 2000
_MAX_SENT_RANKS = 100_000


class Frontier:
    """The part of the crawl that lies in this scheduler's shards."""

    def __init__(self, db: Database, crawl: CrawlRecord, router: ShardRouter, *, worked_on: bool) -> None:
        self.db = db
        self.router = router
        self.urls = UrlTable(db, crawl.id, router.shards)
        self.states = UrlStates(self.urls)
        self.worked_on = worked_on
        """If not, this scheduler only applies commands to it."""
        self.pages = PageWriter(db, crawl.id, router.shards)
        self.taken: dict[str, dict[str, int]] = {}
        """By host, the pending URLs that are with a downloader or a parser, and their turns. Only memory knows them."""
        self.turn = 1
        """Counts the requests that have been leased, and so says which went out after which."""
        self.outages = outages.origins(db, crawl.id)
        self.taken_count = 0
        self.pardons = 0
        """Grows when the user gives cause to try again the sites that were given up."""
        self.review_from = self.urls.review_position()
        self._review_again = False
        self._sent_ranks: dict[str, tuple[int, int, str]] = {}
        self.path_sessions = PathSessions()
        self.yields = Yields()
        self.crawl = crawl
        self.spider: SpiderRequests | None = None
        self.reload(crawl)

    def reload(self, crawl: CrawlRecord) -> None:
        if (crawl.options, crawl.round) != (self.crawl.options, self.crawl.round):
            self.pardons += 1
        self.awaits_focus = crawl.options.focus is not None and bool(self.pages.outdated(crawl.recipe, 1))
        """Stored pages have yet to say which of their links come first, and others could use up a limit meanwhile."""
        if crawl.round != self.crawl.round:
            self.yields = Yields()
        self.crawl, options = crawl, crawl.options
        self.yields.spans_hosts = options.scope in ("domain", "any")
        self.states.round = crawl.round
        if not options.spider:
            self.spider = None
        elif self.spider is None:
            from crawler.schedule.frontier import requests

            self.spider = requests.SpiderRequests(self)
        self.admission = (CheckAdmission if options.check_links else Admission)(self.db, crawl, self.urls, self.yields)
        self._rules = FetchRules(options.timeout, options.ca_pem, options.allow_network, options.typed_endpoints)
        self._endpoints: dict[str, list[tuple[str, int]]] = {}
        for endpoint in options.typed_endpoints:
            self._endpoints.setdefault(endpoint[0], []).append(endpoint)
        self.ref = CrawlRef(crawl.name, crawl.key, crawl.round, crawl.recipe, self.router.scheduler_id)
        self.may_be_outdated = crawl.recipe > 0
        """Whether a stored page may have been parsed under an older recipe."""

    @property
    def done(self) -> bool:
        return self.crawl.finished_at is not None

    @property
    def may_fetch(self) -> bool:
        return self.worked_on and self.crawl.state == "running" and not self.awaits_focus

    @property
    def awaits_contact_pages(self) -> bool:
        """Whether a contact page that is to be tried again holds up its host, lest others use up the page limit."""
        return self.crawl.options.focus == "contacts" and self.crawl.options.max_pages_per_host is not None

    def rules_for(self, host: str) -> FetchRules:
        """An address needs no other typed address's exception, of which there may be thousands."""
        if not is_address(host):
            return self._rules
        own = (*self._endpoints.get(host, ()), *self._endpoints.get("localhost", ()))
        return replace(self._rules, allowed_endpoints=own)

    def look_up(self, url: str) -> Entry | None:
        """An entry of any shard. Another scheduler's is only to be read."""
        return self.urls.get(url) if self.router.owns(host_of(url)) else read_entry(self.db, self.crawl.id, url)

    # What the user asks for

    def add_seeds(self, roles: Mapping[str, Role], requests: dict[str, RequestDetails]) -> None:
        self.urls.load(roles)
        grown = self.admission.add_seeds(roles)
        for url, role in roles.items():
            if (entry := self.urls.cached.get(url)) is None:
                self._add(url, 0, 0, "", role, FIRST)
            elif entry.found_on:
                self.offer(*self._rerank(entry, 0, 0, "", entry.role))
            else:
                self._retry_seed(entry)
        if self.spider:
            self.spider.take_seeds(roles, requests)
        self._let_in(grown)
        if len(roles) >= _REVIEW_BATCH:
            self.urls.forget_cached()  # Most of a long list will not be fetched for a while.

    def start_review(self) -> None:
        """Have every URL judged again, a batch at a time. A pass under way ends first, or it might never."""
        self._review_again = bool(self.review_from)
        self.review_from = self.review_from or ""
        self.urls.set_review_position("")

    def review_some(self) -> None:
        assert self.review_from is not None
        entries, self.review_from = self.urls.after(self.review_from, _REVIEW_BATCH)
        if self._review_again and self.review_from is None:
            self.review_from, self._review_again = "", False
        self.urls.set_review_position("" if self._review_again else self.review_from)
        if self.crawl.options.scope == "domain":
            self._let_in(self.admission.add_seeds(entry.url for entry in entries if not entry.found_on))
        due = Revisits(self.db, self.crawl).due_among(entries) if self.crawl.recrawl else ()
        for entry in entries:
            self._offer_sitemaps_late(entry)
            is_lifted = entry.reason == Reason.NOT_FOUND_PAGE and self.admission.is_no_trap(entry.url)
            is_lifted |= entry.detail == DOCUMENT_PASSED_OVER and self.crawl.options.documents
            if (is_lifted or entry.id in due) and self.admission.judge(entry) == WANTED:
                self.try_again(entry)
            else:
                self._judge_again(entry)

    def revisit(self, urls: Collection[str]) -> None:
        """For pages that the round has left alone so far."""
        self.urls.load(urls)
        for entry in filter(None, map(self.urls.get, urls)):
            if self.admission.judge(entry) == WANTED:
                self.try_again(entry)
            else:
                self.states.pass_over(entry)

    def try_again(self, entry: Entry, *, revisit: bool = False) -> None:
        self.states.reopen(entry, self.admission.judge(entry), revisit=revisit)

    # Work in flight

    def next_turn(self) -> int:
        self.turn += 1
        return self.turn - 1

    def take(self, host: str, urls: Collection[str]) -> None:
        self.taken.setdefault(host, {}).update(zip(urls, count(self.turn), strict=False))
        self.turn += len(urls)
        self.taken_count += len(urls)

    def is_taken(self, entry: Entry) -> bool:
        return entry.url in self.taken.get(entry.host, ())

    def turn_of(self, entry: Entry) -> int:
        """Zero for an answer that an earlier scheduler asked for, or that was given up for lost."""
        return urls.get(entry.url, 0) if (urls := self.taken.get(entry.host)) else 0

    def release(self, host: str, url: str, *, settled: bool = False) -> None:
        if url not in (urls := self.taken.get(host, ())):
            return
        del self.taken[host][url]
        self.taken_count -= 1
        if not urls:
            del self.taken[host]
        if not settled or self.crawl.options.max_pages_per_host is not None or self.admission.answers:
            self.urls.hosts_with_news.add(host)

    def room(self, host: str | None = None) -> int | None:
        """How many more URLs may be taken before the crawl's page limit, or a host's, could be passed.

        None where no limit binds: also once it is reached, since all that would add a page is then refused.
        """
        if self.crawl.options.until_address and host is not None:
            return 0 if host in self.taken else 1  # Each page may be the last that is needed.
        if (left := self.admission.pages_left(host)) is None or left <= 0:
            return None
        if host is None:
            return left - self.taken_count
        return left - sum(len(self.taken.get(each, ())) for each in (host, twin_of(host)))

    # The graph

    def links(self, source: Entry, targets: list[str], preferred: Collection[str] = ()) -> Edges:
        """Of the links with one priority, those that come first here are fetched first."""
        targets = list(dict.fromkeys([*preferred, *targets])) if preferred else targets
        return Edges(self.crawl.key, source.url, source.depth + 1, 0, targets, preferred=frozenset(preferred))

    def assets(self, source: Entry, targets: str) -> Edges:
        return Edges(self.crawl.key, source.url, source.depth + 1, 0, targets.split(), "asset")

    def hop(self, source: Entry, targets: list[str], role: Role | None = None) -> Edges:
        """A redirect or a nested sitemap, which adds no depth."""
        role = role or ("sitemap" if source.is_sitemap else "asset" if source.role == "asset" else "page")
        targets = targets if source.hops < MAX_HOPS else []
        edges = Edges(self.crawl.key, source.url, source.depth, source.hops + 1, targets, role, source.priority)
        if self.spider and role == "page" and targets == [source.redirect]:
            self.spider.pass_on(source, edges)
        return edges

    def offer(self, *start: Edges) -> None:
        """Add the targets that are new, and lower the ranks of those that these edges bring closer."""
        cached, work = self.urls.cached, deque(start)
        while work:
            edges = work.popleft()
            depth, hops, found_on, preferred = edges.depth, edges.hops, edges.found_on, edges.preferred
            targets = edges.targets
            if unknown := list(filterfalse(cached.__contains__, targets)):
                ours = self._keep_ours(edges, unknown)
                if ours is not unknown:
                    targets = [*filter(cached.__contains__, targets), *ours]
                self.urls.load(ours)
            if edges.role == "asset":
                work += self._make_assets(targets)
            for url in targets:
                entry = cached.get(url)
                if entry is None:
                    self._add(url, depth, hops, found_on, edges.role, FIRST if url in preferred else edges.priority)
                    continue
                if entry.priority == DOUBTFUL and edges.priority != DOUBTFUL:
                    self.states.trust(entry, edges.priority)
                    self._judge_again(entry, has_news=True)
                if entry.depth >= depth and (depth, hops, found_on) < (entry.depth, entry.hops, entry.found_on):
                    role = edges.role if edges.role != "page" or entry.is_sitemap else entry.role
                    work += self._rerank(entry, depth, hops, found_on, role)
            for url in preferred.intersection(targets) if preferred else ():
                self.states.prefer(cached[url])
                if cached[url].reason == Reason.ADDRESS_FOUND:
                    self._judge_again(cached[url])
            if edges.requests and self.spider:
                work += self.spider.take(edges)

    def links_of_page(self, entry: Entry, content: Content, targets: list[str], *, unchanged: bool) -> list[Edges]:
        """Where a page that has just been fetched leads."""
        edges = self.links(entry, targets, content.preferred)
        if unchanged:
            edges.priority = DOUBTFUL
        elif self.yields.take_page(entry, content, targets, self.urls.cached):
            edges.priority, edges.preferred = DOUBTFUL, frozenset()
        while self.yields.revived:
            for each in self.urls.skipped_for(*self.yields.revived.pop()):
                self._judge_again(each, has_news=True)
        return [*self._move(entry, content.moves_to), edges]

    def _move(self, entry: Entry, target: str | None) -> list[Edges]:
        """A seed that leaves by a refresh or a script has moved, as by a redirect."""
        if entry.depth or not target or entry.hops >= MAX_HOPS:
            return []
        self.states.move_on(entry, target)
        return [self.hop(entry, [target])]

    def prefetch(self, urls: Iterable[str]) -> None:
        """Read in one query what a batch of results or shard messages will need."""
        router = self.router
        urls = set(filterfalse(self.urls.cached.__contains__, urls)).difference(self._sent_ranks)
        self.urls.load(urls if router.alone else [url for url in urls if router.owns(host_of(url))])

    def wants_sitemaps_of(self, entry: Entry) -> bool:
        return self.crawl.options.sitemaps and entry.depth == 0 and not entry.is_sitemap

    def offer_sitemaps(self, entry: Entry, robots: Robots) -> None:
        robots_url = origin_of(entry.url) + "/robots.txt"
        if named := [url for written in robots.sitemaps if (url := resolve(robots_url, written))]:
            self.offer(self.hop(entry, named, "sitemap"))
        else:
            self.offer(self.hop(entry, [origin_of(entry.url) + "/sitemap.xml"], "guessed sitemap"))

    def note_redirect(self, entry: Entry, target: str | None) -> None:
        """Call it before the URL's redirect is replaced by this one, or by none."""
        if entry.redirect and entry.redirect != target and not (entry.depth or entry.is_sitemap):
            self.router.send(shard_of(host_of(entry.redirect)), MoveEnded(self.crawl.key, entry.redirect, entry.url))

    def follow_moved_seed(self, entry: Entry) -> None:
        """For a page: if a seed's redirects ended there, its folder joins the scope."""
        if entry.depth or not entry.hops or entry.is_sitemap:
            return
        seed = entry
        while seed.found_on and (source := self.look_up(seed.found_on)):
            seed = source
        folder = folder_moved_to(entry.url, seed.url)
        for host in self.admission.add_folder(entry.host, folder):
            if self.crawl.options.check_links:
                self.start_review()  # Some of the folder's URLs may have been only asked for.
            for outsider in self.urls.near(host, folder, outside=True):
                self._judge_again(outsider)

    def _offer_sitemaps_late(self, entry: Entry) -> None:
        """They are offered as a URL goes out, and this one may not have wanted them then."""
        if self.wants_sitemaps_of(entry) and (entry.status or self.is_taken(entry)):
            stored = sites.load_robots(self.db, self.crawl.id, origin_of(entry.url))
            self.offer_sitemaps(entry, Robots(stored[1] if stored else b""))

    def _keep_ours(self, edges: Edges, targets: list[str]) -> list[str]:
        """Send the targets in other shards to their owners, unless those have had as low a rank from us before."""
        router = self.router
        if router.alone:
            return targets
        if len(self._sent_ranks) > _MAX_SENT_RANKS:
            self._sent_ranks.clear()
        rank, sent = (edges.depth, edges.hops, edges.found_on), self._sent_ranks
        ours: list[str] = []
        theirs: dict[int, list[str]] = {}
        for url in targets:
            if (
                url in sent
                and sent[url] <= rank
                and not (edges.redirect or edges.requests or edges.role == "asset")
                and url not in edges.preferred
            ):
                continue
            if holds(router.shards, shard := shard_of(host_of(url))):
                ours.append(url)
            else:
                if edges.priority != DOUBTFUL:
                    sent[url] = min(rank, sent.get(url, rank))
                theirs.setdefault(shard, []).append(url)
        for shard, urls in theirs.items():
            share = set(urls)
            requests = tuple(each for each in edges.requests if each[0] in share)
            router.send(shard, replace(edges, targets=urls, preferred=edges.preferred & share, requests=requests))
        return ours

    def _add(self, url: str, depth: int, hops: int, found_on: str, role: Role, priority: int = LATER) -> None:
        entry = Entry(self.db.new_id(), self.crawl.id, url, host_of(url), depth, hops, found_on, role, priority)
        self.states.add(entry, self.admission.judge(entry))

    def _make_assets(self, urls: list[str]) -> list[Edges]:
        """For those known so far only from links, such as a picture that is both linked to and shown."""
        redirects = []
        for entry in filter(None, map(self.urls.cached.get, urls)):
            if entry.role == "page" and entry.depth and not entry.is_page:
                self.states.rank(entry, entry.depth, entry.hops, entry.found_on, "asset")
                if entry.redirect:
                    redirects.append(self.hop(entry, [entry.redirect]))
                self._judge_again(entry)
        return redirects

    def _rerank(self, entry: Entry, depth: int, hops: int, found_on: str, role: Role) -> list[Edges]:
        """Give the entry a lower rank, and return its own edges if they gain by it."""
        closer, was_last_hop = (depth, hops) != (entry.depth, entry.hops), entry.hops >= MAX_HOPS
        self.states.rank(entry, depth, hops, found_on, role)
        if not closer:
            return []
        if was_last_hop and hops < MAX_HOPS and entry.reason == Reason.TOO_MANY_REDIRECTS:
            self.try_again(entry)
        self._judge_again(entry)
        self._offer_sitemaps_late(entry)
        edges = [self.hop(entry, [entry.redirect])] if entry.redirect else []
        if entry.state == "fetched" or entry.is_page:
            for kind, targets in self.pages.links_of(entry):
                if kind == "sitemaps":
                    edges.append(self.hop(entry, targets.split("\n"), "sitemap"))
                elif kind == "assets":
                    edges.append(self.assets(entry, targets))
                elif kind != "nofollow":
                    edges.append(self.links(entry, targets.split("\n")))
                    edges[-1].priority = DOUBTFUL if entry.priority == DOUBTFUL else LATER
        if entry.is_page:
            self.follow_moved_seed(entry)
        if self.spider:
            self.spider.call_again(entry)
        return edges

    def _judge_again(self, entry: Entry, *, has_news: bool = False) -> None:
        if entry.reason == Reason.ONLY_CHECKED and not self.admission.only_asks(entry):
            self.try_again(entry)
        if entry.state in ("fetched", "failed") or entry.reason in (Reason.NO_HTTPS, Reason.NO_SITEMAP, *FALLBACKS):
            return
        verdict = self.admission.judge(entry)
        if verdict[:2] == (entry.state, entry.reason):
            return
        # What showed a trap may be forgotten by now, so its URLs stay cut until there is cause to think otherwise.
        if entry.reason in YIELD_TRAPS and not (has_news or not entry.depth or self.admission.is_no_trap(entry.url)):
            return
        # A limit that came later does not replace a reason that was learnt from the site.
        if entry.state == "skipped" and verdict[1] in _LATE_LIMITS and entry.reason not in _OWN_REASONS:
            return
        self.states.judge(entry, verdict)

    def _let_in(self, grown_sites: Iterable[str]) -> None:
        for site in grown_sites if self.urls.counts["outside"] else ():
            for entry in self.urls.outside_below(site):
                self._judge_again(entry)

    def _retry_seed(self, seed: Entry) -> None:
        """A seed that is given again gets another chance if it failed for a cause that may have passed."""
        entry = seed
        for _ in range(MAX_HOPS):
            if entry.state != "failed" and entry.redirect:
                entry = self.look_up(entry.redirect) or entry
        # A login may have been added to the settings since.
        may_pass = entry.status in (None, 401) or entry.status in TRANSIENT_STATUSES
        if entry.state == "failed" and may_pass and self.router.owns(entry.host):
            self.pardons += 1
            self.try_again(entry)
            if seed.reason == Reason.TRIED_TWIN:
                self.try_again(seed)


def may_be_rendered(entry: Entry) -> bool:
    """A browser loads a page only by GET."""
    return not may_be_sitemap(entry) and ("#" not in entry.url or "#GET-" in entry.url or bool(route_of(entry.url)))


def may_be_sitemap(entry: Entry) -> bool:
    if entry.depth:
        return entry.is_sitemap
    path = path_of(entry.url).lower()
    return entry.is_sitemap or "sitemap" in path or path.endswith((".xml", ".xml.gz"))


_LATE_LIMITS = frozenset({Reason.PAGE_LIMIT, Reason.HOST_PAGE_LIMIT, Reason.ROUND_LIMIT, Reason.CANCELLED})
_OWN_REASONS = _LATE_LIMITS | {
    Reason.DEPTH_LIMIT,
    Reason.EXCLUDED,
    Reason.NOT_INCLUDED,
    Reason.MEDIA,
    Reason.ACTS,
    Reason.ADDRESS_FOUND,
}
