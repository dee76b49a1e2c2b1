"""One crawl as a graph: what was found, how far from a seed it lies, and what became of it.

A URL's rank is (depth, redirects since the last link, the URL it was found on). Whenever a lower rank turns up it
replaces the old one and is passed on to the URL's own links, so the ranks do not depend on the order of arrival.
"""

from collections import deque
from collections.abc import Collection, Container, Iterable, Sequence
from typing import NamedTuple

from crawler.messages import PASSING_STATUSES, Content, CrawlRef, FetchRules, Listing, Recipe, Result, Seed
from crawler.schedule.admission import Admission
from crawler.settings import CrawlOptions
from crawler.store import crawls, sites
from crawler.store.books import FIRST, LATER, Books, Entry, Role
from crawler.store.database import Database
from crawler.store.pages import PageWriter
from crawler.web.robots import Robots
from crawler.web.scope import folder_moved_to
from crawler.web.urls import host_of, origin_of, resolve

MAX_HOPS = 20
_REVIEW_BATCH = 2000


class Edges(NamedTuple):
    source: Entry
    targets: Sequence[str]
    hop: bool = False
    """A redirect or a nested sitemap, which adds no depth."""
    role: Role = "page"
    preferred: Container[str] = ()


class Frontier:
    def __init__(self, db: Database, crawl: crawls.Crawl) -> None:
        self._db = db
        self.crawl = crawl
        self.books = Books(db, crawl.id)
        self.pages = PageWriter(db, crawl.id)
        self.taken: dict[str, set[str]] = {}
        """By host, the pending URLs that are with a downloader or a parser. Only memory knows them."""
        self.taken_count = 0
        self.pardons = 0
        """Grows when the user gives cause to try again the sites that were given up."""
        self.may_be_outdated = True
        """Whether a stored page may have been parsed under an older recipe."""
        self._take_options()

    @property
    def ref(self) -> CrawlRef:
        return CrawlRef(self.crawl.name, self.crawl.key, self.crawl.round, self.crawl.recipe)

    @property
    def recipe(self) -> Recipe:
        return _recipe(self.crawl.options, self.crawl.key, self.crawl.recipe)

    @property
    def done(self) -> bool:
        return not self.books.counts["pending"] and self.crawl.review_from is None and not self.may_be_outdated

    def flush(self) -> None:
        self.books.flush()
        self.pages.flush()

    # What the user asks for

    def change_options(self, options: CrawlOptions) -> None:
        old, self.crawl.options = self.crawl.options, options
        if options == old:
            return
        self._take_options()
        if _recipe(options) != _recipe(old):
            self.outdate_pages()
        crawls.save_options(self._db, self.crawl)
        self.pardons += 1
        if _selection(options) != _selection(old):
            self.start_review()

    def outdate_pages(self) -> None:
        self.crawl.recipe += 1
        self.may_be_outdated = True
        crawls.save_options(self._db, self.crawl)

    def add_seeds(self, seeds: Collection[Seed]) -> None:
        books = self.books
        sites.add_seeds(self._db, self.crawl.id, seeds)
        roles: dict[str, Role] = {seed.url: "bare seed" if seed.bare else "page" for seed in seeds if seed.url}
        books.load(list(roles))
        grown = self.admission.add_seeds(roles)
        for url, role in roles.items():
            if (entry := books.cached.get(url)) is None:
                self._add(url, 0, 0, "", role, FIRST)
            elif entry.found_on:
                self.offer(*self._rerank(entry, 0, 0, ""))
            else:
                self._retry_seed(entry)
        self._let_in(grown)

    def start_review(self) -> None:
        """Have every URL that is not yet fetched judged again, a batch at a time."""
        if self.books.counts.total():
            self.crawl.review_from = ""
            crawls.save_progress(self._db, self.crawl)

    def review_some(self) -> None:
        assert self.crawl.review_from is not None
        entries = self.books.after(self.crawl.review_from, _REVIEW_BATCH)
        if self.crawl.options.scope == "domain":
            self._let_in(self.admission.add_seeds(entry.url for entry in entries if not entry.found_on))
        for entry in entries:
            self._judge_again(entry)
            if entry.state == "fetched" and self.wants_sitemaps_of(entry):
                stored = sites.load_robots(self._db, self.crawl.id, origin_of(entry.url))
                self.offer_sitemaps(entry, Robots(stored[1] if stored else b""))
        self.crawl.review_from = entries[-1].url if len(entries) == _REVIEW_BATCH else None
        crawls.save_progress(self._db, self.crawl)

    # Work in flight

    def take(self, host: str, urls: Collection[str]) -> None:
        self.taken.setdefault(host, set()).update(urls)
        self.taken_count += len(urls)

    def is_taken(self, entry: Entry) -> bool:
        return entry.url in self.taken.get(entry.host, ())

    def release(self, host: str, url: str, *, settled: bool = False) -> None:
        if url not in (urls := self.taken.get(host, ())):
            return
        self.taken[host].remove(url)
        self.taken_count -= 1
        if not urls:
            del self.taken[host]
        if not settled or self.crawl.options.max_pages_per_host is not None:
            self.books.hosts_with_news.add(host)

    def room(self, host: str | None = None) -> int | None:
        """How many more URLs may be taken before the crawl's page limit, or a host's, could be passed."""
        options = self.crawl.options
        if host is None:
            limit = options.max_pages
            return None if limit is None else limit - self.books.counts["page"] - self.taken_count
        limit = options.max_pages_per_host
        return None if limit is None else limit - self.books.pages_of(host) - len(self.taken.get(host, ()))

    # What the workers found

    def record(self, result: Result) -> None:
        """Take a parser's result, unless the URL is settled already: that is what makes recording exactly once."""
        page, finding, books = result.page, result.finding, self.books
        if (entry := books.get(page.url)) is None:
            return
        if page.stored:
            self._record_reparsed(entry, result)
            return
        self.release(entry.host, entry.url, settled=True)
        if entry.state != "pending":
            return
        if isinstance(finding, Content) and (limit := self.admission.limit_reached(entry.host)):
            books.move(entry, "skipped", limit)
            return
        entry.status = page.status
        if isinstance(finding, Content):
            self._record_page(entry, result, finding)
        elif isinstance(finding, Listing):
            books.move(entry, "fetched", detail=finding.note or None)
            self.pages.add_links(entry.id, "listed", "\n".join(finding.pages))
            self.pages.add_links(entry.id, "sitemaps", "\n".join(finding.sitemaps))
            self.offer(Edges(entry, finding.pages), *self._nested_sitemaps(entry, finding.sitemaps))
        else:
            books.move(entry, "failed" if finding.reason else "fetched", finding.reason, finding.detail or None)

    def wants_sitemaps_of(self, entry: Entry) -> bool:
        return self.crawl.options.sitemaps and entry.depth == 0 and not entry.is_sitemap and entry.hops < MAX_HOPS

    def offer_sitemaps(self, entry: Entry, robots: Robots) -> None:
        robots_url = origin_of(entry.url) + "/robots.txt"
        if named := [url for written in robots.sitemaps if (url := resolve(robots_url, written))]:
            self.offer(Edges(entry, named, hop=True, role="sitemap"))
        else:
            self.offer(Edges(entry, [origin_of(entry.url) + "/sitemap.xml"], hop=True, role="guessed sitemap"))

    def try_again(self, entry: Entry) -> None:
        entry.status, entry.attempts, entry.due_at = None, 0, 0.0
        self.books.move(entry, *self.admission.judge(entry))

    def _take_options(self) -> None:
        options = self.crawl.options
        self.admission = Admission(self._db, self.crawl, self.books)
        self.rules = FetchRules(options.timeout, options.ca_pem, options.allow_network, options.typed_endpoints)

    def _record_page(self, entry: Entry, result: Result, content: Content) -> None:
        self.books.move(entry, "fetched")
        self.books.count_page(entry.host)
        self.pages.add(entry.id, result, content)
        self.may_be_outdated |= result.recipe < self.crawl.recipe
        self._follow_moved_seed(entry)
        if content.follow and content.links:
            self.offer(Edges(entry, content.links.split("\n"), preferred=set(content.preferred)))
        if self.books.counts["page"] == self.crawl.options.max_pages:
            self.start_review()

    def _record_reparsed(self, entry: Entry, result: Result) -> None:
        stored_recipe = self.pages.recipe_of(entry.id)
        if stored_recipe is None or stored_recipe >= result.recipe:
            return
        if isinstance(result.finding, Content):
            self.pages.remove_findings(entry.id)
            self.pages.add(entry.id, result, result.finding)
        else:
            self.pages.keep_findings(entry.id, result.recipe, "could not be parsed again")

    def offer(self, *start: Edges) -> None:
        """Add the targets that are new, and lower the ranks of those that these edges bring closer."""
        books, work = self.books, deque(start)
        cached = books.cached
        while work:
            source, targets, hop, role, preferred = work.popleft()
            depth, hops = (source.depth, source.hops + 1) if hop else (source.depth + 1, 0)
            found_on, usual_priority = source.url, source.priority if hop else LATER
            books.load(targets)
            for url in targets:
                entry = cached.get(url)
                if entry is None:
                    self._add(url, depth, hops, found_on, role, FIRST if url in preferred else usual_priority)
                elif entry.depth >= depth and (depth, hops, found_on) < (entry.depth, entry.hops, entry.found_on):
                    if role != "page":
                        entry.role = role
                    work += self._rerank(entry, depth, hops, found_on)
            if preferred:
                self._prefer(cached[url] for url in targets if url in preferred)

    def _add(self, url: str, depth: int, hops: int, found_on: str, role: Role, priority: int) -> None:
        entry = Entry(self._db.new_id(), self.crawl.id, url, host_of(url), depth, hops, found_on, role, priority)
        self.books.add(entry, *self.admission.judge(entry))

    def _prefer(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            if entry.priority != FIRST:
                entry.priority = FIRST
                self.books.touch(entry)

    def _rerank(self, entry: Entry, depth: int, hops: int, found_on: str) -> list[Edges]:
        """Give the entry a lower rank, and return its own edges if they gain by it."""
        closer = (depth, hops) != (entry.depth, entry.hops)
        entry.depth, entry.hops, entry.found_on = depth, hops, found_on
        self.books.touch(entry)
        if not closer:
            return []
        self._judge_again(entry)
        edges = []
        if entry.redirect and hops < MAX_HOPS:
            edges.append(Edges(entry, [entry.redirect], hop=True, role="sitemap" if entry.is_sitemap else "page"))
        if entry.state == "fetched":
            for kind, targets in self.pages.links_of(entry.id):
                if kind == "sitemaps":
                    edges += self._nested_sitemaps(entry, targets.split("\n"))
                elif kind != "nofollow":
                    edges.append(Edges(entry, targets.split("\n")))
            if depth == 0 and self.pages.recipe_of(entry.id) is not None:
                self._follow_moved_seed(entry)
        return edges

    def _nested_sitemaps(self, entry: Entry, urls: list[str]) -> list[Edges]:
        return [Edges(entry, urls, hop=True, role="sitemap")] if entry.hops < MAX_HOPS else []

    def _judge_again(self, entry: Entry) -> None:
        if entry.state in ("fetched", "failed") or (entry.state == "skipped" and (entry.status or entry.redirect)):
            return
        verdict = self.admission.judge(entry)
        if verdict == (entry.state, entry.reason):
            return
        # A limit that came later does not replace the reason for which a URL was first skipped.
        if entry.state == "skipped" and verdict[1] in ("page limit", "host page limit", "cancelled"):
            return
        self.books.move(entry, *verdict)

    def _follow_moved_seed(self, entry: Entry) -> None:
        if entry.depth or not entry.hops or entry.is_sitemap:
            return
        seed: Entry | None = entry
        while seed and seed.found_on:
            seed = self.books.get(seed.found_on)
        assert seed is not None
        self._let_in(self.admission.add_folder(entry.host, folder_moved_to(entry.url, seed.url)))

    def _let_in(self, grown_sites: Iterable[str]) -> None:
        for site in grown_sites:
            for entry in self.books.outside_below(site):
                self._judge_again(entry)

    def _retry_seed(self, seed: Entry) -> None:
        """A seed that is given again gets another chance if it failed for a cause that may have passed."""
        entry = seed
        for _ in range(MAX_HOPS):
            if entry.state != "failed" and entry.redirect:
                entry = self.books.get(entry.redirect) or entry
        if entry.state == "failed" and (entry.status is None or entry.status in PASSING_STATUSES):
            self.pardons += 1
            self.try_again(entry)


def _recipe(options: CrawlOptions, crawl_key: int = 0, version: int = 0) -> Recipe:
    extracted = (options.keywords, options.text, options.focus, options.fields, options.user_words, options.stop_words)
    return Recipe(crawl_key, version, *extracted)


def _selection(options: CrawlOptions) -> tuple[object, ...]:
    """The options that decide which URLs are fetched."""
    filters = (options.scope, options.include, options.exclude, options.media, options.sitemaps, options.ignore_robots)
    limits = (options.depth, options.max_pages, options.max_pages_per_host)
    return (*filters, *limits, options.allow_network, options.typed_endpoints)
