"""How to reach one site, from its pages; or why no address can be given. These are the last columns of `sites`."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from crawler.messages import Clue, ClueKind, ContactLink
from crawler.reasons import Fault, Reason, reason_of
from crawler.results.late_clues import late_clues
from crawler.store.queries import clues
from crawler.store.queries.source import Landing, Source
from crawler.web.hosts import is_domain_market, registrable_domain, site_of
from crawler.web.mailboxes import Sighting, best_address
from crawler.web.profiles import own_profiles, profile_at
from crawler.web.urls import host_of, origin_of

_LIMITS = (Reason.HOST_PAGE_LIMIT, Reason.PAGE_LIMIT, Reason.DEPTH_LIMIT, Reason.CANCELLED)
_GONE = (404, 410)
_MAX_LINKS = 5


class Contacts(NamedTuple):
    """The fields are columns of `sites`."""

    best_email: str | None
    phones: list[str]
    social: list[str]
    contact_page: str | None
    emails: list[str]
    reason: str | None


class _Lead(NamedTuple):
    """A contact link, and what came of it."""

    sort: int
    landing: Landing
    page: clues.PageFacts | None


def _is_gone(end: Landing) -> bool:
    return end.status in _GONE or end.reason == Reason.NOT_FOUND_PAGE


class SiteContacts:
    """Reads the pages that belong to one seed."""

    def __init__(self, source: Source, seed: str, landing: Landing, page_ids: list[int]) -> None:
        self._source = source
        self._landing = landing
        self._page_ids = page_ids
        self._hosts = {host_of(seed), host_of(landing.url)}
        self._home = self._page_at(landing.url) if page_ids else None
        self._clues: dict[str, list[tuple[int, str, int]]] = {}
        for page_id, kind, value, weight in sorted(source.findings_of(page_ids, "clues", "kind", "value", "weight")):
            self._add(page_id, Clue(kind, value, weight))
        self._read_late(self._home, landing.url)
        for lead in self._leads:
            self._read_late(lead.page, lead.landing.url)

    def contacts(self) -> Contacts:
        rows = self._source.findings_of(self._page_ids, "emails", "email", "context")
        emails = sorted({email for _, email, _ in rows})
        if is_domain_market(self._landing.url) or self._home_shows(ClueKind.PARKED):
            return Contacts(None, [], [], None, emails, Reason.PARKED.value)
        sightings = (Sighting(email, context, page_id in self._contact_pages) for page_id, email, context in rows)
        best = best_address(sightings, self._hosts)
        contact_page = self._contact_page([page_id for page_id, email, _ in rows if email == best])
        reason = None if best else str(next(self._reasons(emails)))
        return Contacts(best, self._phones(), self._profiles(), contact_page, emails, reason)

    # Gathering

    def _page_at(self, url: str) -> clues.PageFacts | None:
        return clues.page_at(self._source.db, self._source.crawl.id, url)

    def _add(self, page_id: int, clue: Clue) -> None:
        self._clues.setdefault(clue.kind, []).append((page_id, clue.value, clue.weight))

    def _of(self, kind: ClueKind) -> list[tuple[int, str, int]]:
        return self._clues.get(kind, [])

    def _pages_with(self, kind: ClueKind) -> list[int]:
        return [page_id for page_id, _, _ in self._of(kind)]

    def _home_shows(self, kind: ClueKind) -> bool:
        return self._home is not None and self._home.id in self._pages_with(kind)

    def _read_late(self, page: clues.PageFacts | None, url: str) -> None:
        if page and page.id not in self._pages_with(ClueKind.READ) and page.id in self._page_ids:
            for clue in late_clues(self._source, page, url):
                self._add(page.id, clue)

    @cached_property
    def _leads(self) -> list[_Lead]:
        """The best first. A link that leaves the site counts only if the site has no contact page of its own."""
        links = self._of(ClueKind.CONTACT_LINK)
        counts = Counter(url for _, url, _ in links)
        domains = set(map(registrable_domain, self._hosts))
        on_home = {url for page_id, url, _ in links if self._home and page_id == self._home.id}
        ranks = set()
        for _, url, sort in links:
            is_away = registrable_domain(host_of(url)) not in domains
            if not is_away or (sort == ContactLink.CONTACT and url in on_home):
                ranks.add((sort == ContactLink.ABOUT, is_away, -sort, url not in on_home, -counts[url], len(url), url))
        leads = [(-rank[2], self._source.landing(rank[-1])) for rank in sorted(ranks)[:_MAX_LINKS]]
        return [_Lead(sort, end, self._page_at(end.url)) for sort, end in leads if not _is_gone(end)]

    @cached_property
    def _contact_leads(self) -> list[_Lead]:
        return [lead for lead in self._leads if lead.sort > ContactLink.ABOUT]

    @cached_property
    def _contact_pages(self) -> set[int]:
        return {lead.page.id for lead in self._contact_leads if lead.page}

    @cached_property
    def _is_unfinished(self) -> bool:
        """Another site that keeps the crawl waiting does not leave this one's row in doubt."""
        crawl = self._source.crawl
        return not crawl.finished_at and clues.has_pending(self._source.db, crawl.id, self._hosts)

    @cached_property
    def _outage(self) -> str | None:
        """If the site worked and then stopped, and its URLs wait for it."""
        if (found := clues.outage_of(self._source.db, self._source.crawl.id, origin_of(self._landing.url))) is None:
            return None
        kind, cause = found
        return (Fault.BLOCKED if kind == "blocked" else Reason.SITE_AWAY).of(cause)

    # The columns

    def _phones(self) -> list[str]:
        """The contact page's first, then those on the most pages, then those nearest the top of one."""
        found = self._of(ClueKind.PHONE)
        counts = Counter(phone for _, phone, _ in found)
        ranks = sorted(
            (page not in self._contact_pages, -counts[phone], -weight, phone) for page, phone, weight in found
        )
        return list(dict.fromkeys(rank[-1] for rank in ranks))

    def _profiles(self) -> list[str]:
        if seed := profile_at(self._landing.url):
            return [seed.url]
        return own_profiles([(url, weight) for _, url, weight in self._of(ClueKind.PROFILE)], self._hosts)

    def _contact_page(self, pages_with_best: list[int]) -> str | None:
        if self._contact_leads:
            return self._contact_leads[0].landing.url
        if pages := pages_with_best or self._pages_with(ClueKind.HIDDEN_ADDRESS) or self._pages_with(ClueKind.FORM):
            if self._home and self._home.id in pages:
                return self._landing.url
            return min((clues.url_of(self._source.db, page) for page in pages), key=lambda url: (len(url), url))
        return self._leads[0].landing.url if self._leads else None

    def _reasons(self, emails: list[str]) -> Iterator[str]:
        """All that hold, the one that tells the user most first."""
        if self._landing.state == "pending":
            yield self._outage or Reason.NOT_FETCHED_YET
        if problem := self._landing.reason or self._landing.detail:
            yield problem
        if self._of(ClueKind.HIDDEN_ADDRESS):
            yield Reason.ADDRESS_HIDDEN
        for lead in self._contact_leads[:1]:
            yield from self._obstacles(lead)
        if self._home and self._home.is_shell and not self._contact_pages:
            yield Reason.NEEDS_BROWSER
        if self._of(ClueKind.FORM):
            yield Reason.FORM_ONLY
        if self._is_unfinished:
            yield self._outage or Reason.NO_ADDRESS_YET
        for lead in self._contact_leads[1:]:
            yield from self._obstacles(lead)
        if not self._contact_pages:
            met = sorted(clues.reasons_on(self._source.db, self._source.crawl.id, site_of(self._landing.url)))
            yield from (reason for reason in met if reason_of(reason) is Fault.BLOCKED)
            yield from (limit for limit in _LIMITS if limit in met)
        yield Reason.NO_OWN_ADDRESS if emails else Reason.NO_ADDRESS

    def _obstacles(self, lead: _Lead) -> Iterator[str]:
        end = lead.landing
        if lead.page:
            yield from [Reason.NEEDS_BROWSER] if lead.page.is_shell else []
        elif end.reason == Reason.DISALLOWED:
            yield Reason.CONTACT_PAGE_DISALLOWED
        elif end.state == "outside":
            yield Reason.CONTACT_PAGE_ELSEWHERE
        elif end.reason and reason_of(end.reason) in (*_LIMITS, Fault.BLOCKED):
            yield end.reason
        elif end.state == "pending" and self._is_unfinished:
            yield self._outage or Reason.NO_ADDRESS_YET
        else:
            yield Reason.CONTACT_PAGE_UNREAD.of(end.reason or end.detail)
