"""Whether a crawl wants a URL: its scope, its filters and its limits."""

from collections.abc import Iterable

from crawler.reasons import Reason
from crawler.request import url_of
from crawler.schedule.frontier.answers import Answers
from crawler.schedule.frontier.states import Verdict
from crawler.schedule.frontier.yields import Yields
from crawler.store.database import Database
from crawler.store.queries import forgotten, sites
from crawler.store.queries.crawls import CrawlRecord
from crawler.store.queries.rounds import new_pages_tally
from crawler.store.queries.urls import Entry, UrlTable
from crawler.web.actions import action_reason
from crawler.web.hosts import registrable_domain, without_www
from crawler.web.kinds import endings_read
from crawler.web.rendering import route_of
from crawler.web.scope import folder_of, in_folders, url_matcher
from crawler.web.traps import is_media, trap_reason
from crawler.web.urls import host_of

WANTED: Verdict = ("pending", None)
_OUTSIDE: Verdict = ("outside", None)
_WHOLE_SITE = {"/"}
_MAX_CACHED_HOSTS = 50_000


class Admission:
    """Judges URLs, and keeps the scope. It is made anew when the crawl's options change."""

    def __init__(self, db: Database, crawl: CrawlRecord, urls: UrlTable, yields: Yields) -> None:
        self._db = db
        self._crawl = crawl
        self._options = options = crawl.options
        self._urls = urls
        self._yields = yields
        self.is_no_trap = url_matcher(options.not_a_trap)
        self._endings_read = endings_read(options)
        self._included = url_matcher(options.include) if options.include else None
        self._excluded = url_matcher(options.exclude) if options.exclude else None
        self._redactor = forgotten.redactor_if_needed(db)
        self._folders: dict[str, set[str]] = {}
        self.answers = Answers(db, crawl.id) if options.until_address else None

    def judge(self, entry: Entry) -> Verdict:
        options, url = self._options, entry.url
        if entry.role == "asset" and options.assets and not entry.is_page:
            return self._judge_asset(entry)
        if options.spider:
            url = url_of(url)
        # Seeds, their redirects and their sitemaps are at depth 0, and belong to the crawl wherever they are.
        if entry.depth and not self.covers(url, entry.host):
            return _OUTSIDE
        if self._redactor and self._redactor.holds(url):
            return "skipped", Reason.FORGOTTEN
        if "#" in url and not route_of(url):
            return "skipped", Reason.URL_TOO_LONG  # The first release cut long URLs for PostgreSQL, and marked them so.
        if self._excluded and self._excluded(url):
            return "skipped", Reason.EXCLUDED
        if self._included and entry.depth and not self._included(url):
            return "skipped", Reason.NOT_INCLUDED
        if entry.found_on and (trap := trap_reason(url)) and (trap is Reason.URL_TOO_LONG or not self.is_no_trap(url)):
            return "skipped", trap
        if entry.depth and not options.spider and (refusal := self._pointless(entry)):
            return refusal
        if (
            entry.depth
            and not (options.media or options.spider)
            and not entry.is_sitemap
            and is_media(url, self._endings_read)
        ):
            return "skipped", Reason.MEDIA
        if options.depth is not None and entry.depth > options.depth:
            return "skipped", Reason.DEPTH_LIMIT
        if self._crawl.state == "cancelled":
            return "skipped", Reason.CANCELLED
        if self.answers and not entry.is_page and self.answers.is_needless(entry):
            return "skipped", Reason.ADDRESS_FOUND
        if not entry.is_page and (limit := self.limit_reached(entry.host, None if entry.round else entry.reason)):
            return "skipped", limit
        return WANTED

    def _judge_asset(self, entry: Entry) -> Verdict:
        """It belongs to its page wherever it is kept, and adds no page."""
        if "#" in entry.url:
            return "skipped", Reason.URL_TOO_LONG
        if self._excluded and self._excluded(entry.url):
            return "skipped", Reason.EXCLUDED
        if trap := trap_reason(entry.url):  # Style sheets can import each other without end.
            return "skipped", trap
        return ("skipped", Reason.CANCELLED) if self._crawl.state == "cancelled" else WANTED

    def _pointless(self, entry: Entry) -> Verdict | None:
        """For a link that acts, or that only leads further into a trap. A spider asks for what it means to."""
        if not self._included and (action := action_reason(entry.url)):
            return "skipped", action
        if not entry.is_page and (cut := self._yields.cut(entry)) and not self.is_no_trap(entry.url):
            return "skipped", *cut
        return None

    def only_asks(self, entry: Entry) -> bool:
        """Whether a wanted URL is only to be asked for, and not read."""
        return False

    def limit_reached(self, host: str, first_reason: str | None = None) -> str | None:
        """A round's budget is for what is new, so what the first crawl's limits left out stays under those."""
        options, budgeted = self._options, self._crawl.round_budget is not None
        if not budgeted or first_reason in (Reason.PAGE_LIMIT, Reason.HOST_PAGE_LIMIT):
            if options.max_pages is not None and self._urls.counts["page"] >= options.max_pages:
                return Reason.PAGE_LIMIT
            if options.max_pages_per_host is not None and self._urls.pages_of(host) >= options.max_pages_per_host:
                return Reason.HOST_PAGE_LIMIT
        return Reason.ROUND_LIMIT if budgeted and (self.pages_left() or 0) <= 0 else None

    def pages_left(self, host: str | None = None) -> int | None:
        """Under the limit of the crawl or its round, or else of one host. None if there is no such limit."""
        if (budget := self._crawl.round_budget) is not None:
            return None if host else budget - self._urls.counts[new_pages_tally(self._crawl)]
        if (limit := self._options.max_pages_per_host if host else self._options.max_pages) is None:
            return None
        return limit - (self._urls.pages_of(host) if host else self._urls.counts["page"])

    def covers(self, url: str, host: str) -> bool:
        folders = self._folders_of(host)
        return folders is _WHOLE_SITE or (bool(folders) and in_folders(url, folders))

    def _folders_of(self, host: str) -> set[str]:
        if (domains := self._options.domains) and not any(f".{host}".endswith(f".{each}") for each in domains):
            return set()
        if self._options.scope == "any":
            return _WHOLE_SITE
        if (folders := self._folders.get(host)) is None:
            if len(self._folders) >= _MAX_CACHED_HOSTS:
                self._folders.clear()
            folders = self._folders[host] = self._load_folders(host)
        return folders

    def add_seeds(self, urls: Iterable[str]) -> set[str]:
        """Widen the scope, and return the sites on or below which it may have grown."""
        roots: list[tuple[str, sites.ScopeKind, str]] = []
        for url in urls:
            host = host_of(url)
            roots.append((without_www(host), "seed", folder_of(url)))
            if self._options.scope == "domain":
                roots.append((registrable_domain(host), "domain", "/"))
        sites.add_scopes(self._db, self._crawl.id, roots)
        self._folders.clear()
        return {site for site, _, _ in roots}

    def add_folder(self, host: str, folder: str) -> list[str]:
        """Widen the scope to where a seed has moved, and return the hosts on which it has grown."""
        folders, site = self._folders_of(host), without_www(host)
        if folders is _WHOLE_SITE or folder in folders:
            return []
        sites.add_scopes(self._db, self._crawl.id, [(site, "moved", folder)])
        twins = [name for name in (site, f"www.{site}") if without_www(name) == site]
        for name in twins:
            # Thousands of seeds may have moved to one site, so its folders are not read again for each.
            if (cached := self._folders.get(name, _WHOLE_SITE)) is not _WHOLE_SITE:
                cached.add(folder)
        return twins

    def forget_scope(self) -> None:
        self._folders.clear()

    def _load_folders(self, host: str) -> set[str]:
        db, crawl_id, site, scope = self._db, self._crawl.id, without_www(host), self._options.scope
        if scope == "domain" and sites.scope_folders(db, crawl_id, registrable_domain(host), "domain"):
            return _WHOLE_SITE
        if scope != "prefix" and sites.scope_folders(db, crawl_id, site, "seed", limit=1):
            return _WHOLE_SITE
        seed_folders = sites.scope_folders(db, crawl_id, site, "seed") if scope == "prefix" else []
        return set(seed_folders + sites.scope_folders(db, crawl_id, site, "moved"))
