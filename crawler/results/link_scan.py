"""The one judgement of a crawl's links, behind `broken`, `link_warnings`, their screens and `crawler check`."""

from collections.abc import Iterable, Iterator
from itertools import groupby, takewhile
from typing import Literal, NamedTuple

from crawler.reasons import Fault, Reason, ReasonCode, reason_of
from crawler.store.queries import link_checks
from crawler.store.queries.bodies import stored_page
from crawler.store.queries.link_checks import Holder
from crawler.store.queries.source import Landing, Source
from crawler.web.fragments import leads_somewhere
from crawler.web.hosts import without_www
from crawler.web.scope import url_matcher
from crawler.web.urls import host_of

LinkVerdict = Literal["broken", "not judged", "moved"]

MAX_SUSPECTS = 200_000
"""Past so many failed and redirected URLs, each link is looked up in the store."""

_MAX_CACHED = 20_000
_PERMANENT = (301, 308)
_DEAD_ENDS: frozenset[ReasonCode] = frozenset(
    {
        *(Fault.DNS, Fault.CONNECT, Fault.TIMEOUT, Fault.DROPPED, Fault.CUT_BODY, Fault.BAD_RESPONSE),
        *(Fault.TLS, Fault.CERTIFICATE, Reason.BAD_PACKING, Reason.MISSING_FRAGMENT, Reason.NOT_A_URL),
        *(Reason.BAD_REDIRECT, Reason.REDIRECT_LOOP, Reason.TOO_MANY_REDIRECTS, Reason.NOT_FOUND_PAGE),
    }
)
_SAY_NOTHING = frozenset({405, 407, 408, 425, 429})
"""Statuses that are about us, and not about the link."""
_TURN_STRANGERS_AWAY = frozenset({400, 401, 403, 406, 412, 418, 451, 503})
"""From another site, these are what a robot is told of a page that a person would get."""
_LEFT_OUT = (Reason.EXCLUDED, Reason.NO_SITEMAP, Reason.ADDRESS_LINK)


class JudgedLink(NamedTuple):
    """A link that did not simply work."""

    url: str
    """The page that holds it, or for a seed the seed itself."""
    target: str
    status: int | None
    reason: str
    final_url: str | None
    verdict: LinkVerdict


class LinkScan:
    """Goes through a crawl's pages in the order of their URLs. It keeps no connection, so a screen can resume it."""

    def __init__(self, source: Source) -> None:
        options = source.crawl.options
        self._states = ("failed", "skipped", "pending") if options.check_links else ("failed",)
        self._suspects = link_checks.suspects(source, self._states, MAX_SUSPECTS)
        self._is_ignored = url_matcher(options.exclude if options.check_links else ())
        self._ways: dict[str, list[Landing]] = {}
        self._anchors: dict[str, frozenset[str] | None] = {}
        self._after = ""
        self.done = self._suspects == set() and not options.check_links

    def advance(self, source: Source) -> list[JudgedLink]:
        """The links of the next few pages."""
        holders = link_checks.holders_after(source, self._after)
        self._after, self.done = holders[-1].url if holders else "", not holders
        for cache in (self._ways, self._anchors):
            if len(cache) > _MAX_CACHED:
                cache.clear()
        self._load_anchors(source, {link.partition("#")[0] for each in holders for link in each.fragment_links})
        return [link for holder in holders for link in self._links_of(source, holder)]

    def _links_of(self, source: Source, holder: Holder) -> Iterator[JudgedLink]:
        url = holder.url
        if holder.is_seed and (link := self._judge(source, url, url)) and link.verdict != "moved":
            yield link
        suspects = holder.targets if self._suspects is None else filter(self._suspects.__contains__, holder.targets)
        for target in dict.fromkeys(suspects):
            if link := self._judge(source, url, target):
                yield link
        for target in holder.fragment_links:
            page, _, anchor = target.partition("#")
            names = self._anchors[page]
            if names is not None and not leads_somewhere(anchor, names) and not self._is_ignored(target):
                end = self._way(source, page)[-1]
                final_url = None if end.url == page else end.url
                yield JudgedLink(url, target, end.status, Reason.MISSING_FRAGMENT.value, final_url, "broken")
        for target in holder.bad_links:
            if not self._is_ignored(target):
                yield JudgedLink(url, target, None, Reason.NOT_A_URL.value, None, "broken")
        if holder.is_shell or not holder.is_whole:
            reason = Reason.NEEDS_BROWSER if holder.is_shell else Reason.READ_IN_PART
            yield JudgedLink(url, url, None, reason.value, None, "not judged")

    def _judge(self, source: Source, url: str, target: str) -> JudgedLink | None:
        if not self._is_suspect(target):
            return None
        end = (way := self._way(source, target))[-1]
        if end.state in self._states and end.reason not in _LEFT_OUT:
            reason = end.reason or Reason.NOT_FETCHED_YET.of(end.detail)
            final_url = None if end.url == target else end.url
            is_broken = end.state == "failed" and is_dead_end(end, is_same_site(url, end.url))
            return JudgedLink(url, target, end.status, reason, final_url, "broken" if is_broken else "not judged")
        # Only as far as the moves are permanent: the rest of the way may differ tomorrow.
        if moves := len(list(takewhile(lambda step: step.status in _PERMANENT, way[:-1]))):
            return JudgedLink(url, target, way[0].status, Reason.MOVED.value, way[moves].url, "moved")
        return None

    def _is_suspect(self, url: str) -> bool:
        return self._suspects is None or url in self._suspects

    def _way(self, source: Source, url: str) -> list[Landing]:
        if url not in self._ways:
            self._ways[url] = list(source.way_from(url))
        return self._ways[url]

    def _load_anchors(self, source: Source, pages: set[str]) -> None:
        """Of where each one's redirects end."""
        wanted = pages - self._anchors.keys()
        ends = {url: self._way(source, url)[-1].url if self._is_suspect(url) else url for url in wanted}
        found = link_checks.anchors_of(source, list(set(ends.values())))
        self._anchors |= {url: found.get(end) for url, end in ends.items()}


def is_same_site(one: str, other: str) -> bool:
    return without_www(host_of(one)) == without_www(host_of(other))


def is_dead_end(end: Landing, is_own_site: bool) -> bool:
    """Whether a person would be let down too. If not, the failure is ours, or a refusal of robots."""
    reason = reason_of(end.reason)
    if reason is Reason.ROBOTS_UNREACHABLE:
        reason = reason_of((end.reason or "").partition(": ")[2])
    elif reason is Reason.HTTP and end.status:
        turned_away = end.status in _TURN_STRANGERS_AWAY and not is_own_site
        return end.status < 600 and end.status not in _SAY_NOTHING and not turned_away
    return reason in _DEAD_ENDS


def judged_links(source: Source) -> Iterator[JudgedLink]:
    scan = LinkScan(source)
    while not scan.done:
        yield from scan.advance(source)


def with_texts(source: Source, links: Iterable[JudgedLink]) -> Iterator[tuple[JudgedLink, str]]:
    """Each link's text is read from the stored page only now, so that keeping it costs a crawl nothing."""
    for url, group in groupby(links, lambda link: link.url):
        held, texts = list(group), {}
        if (page := stored_page(source, url)) and page.kind == "html":
            from crawler.parse.readers.references import labels_of

            texts = labels_of(url, page.body(), page.content_type, {link.target for link in held})
        yield from ((link, texts.get(link.target, "")) for link in held)
