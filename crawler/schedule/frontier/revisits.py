"""Which of a crawl's known URLs a recrawl asks for again."""

import re
import time
import zlib
from collections import Counter
from collections.abc import Mapping, Sequence

from crawler.messages import TRANSIENT_STATUSES, Listing
from crawler.reasons import Reason
from crawler.store.database import Database
from crawler.store.queries import rounds
from crawler.store.queries.crawls import CrawlRecord
from crawler.store.queries.urls import Entry
from crawler.web.urls import host_of, origin_of

MAX_CALM = 3
"""A repeating recrawl visits a page that does not change in every second, fourth and then eighth round."""
MAX_UNSEEN_ROUNDS = 8
"""Whatever its sitemap says, a page is visited this often. Each round takes its share, which tests the sitemap."""
LIST_LINKS = 5
LIST_CHARS_A_LINK = 400
"""A list links to so many pages beyond the site's menus, with no more text than this for each."""
FALLBACKS = (Reason.TRIED_TWIN, Reason.TRIED_HOME_PAGE)
"""Of seeds that failed, and for which another URL stands in."""

_LIST_CHILDREN = 3
_MENU_SAMPLE = 40
_DATE_CHARS = len("2027-01-31")
_RECENT_S = 2 * 86400
_NUMBER = re.compile(r"\d+")


class Revisits:
    """Chooses for one round. It changes nothing."""

    def __init__(self, db: Database, crawl: CrawlRecord) -> None:
        self._db = db
        self._crawl = crawl
        self._menu: tuple[str, set[str]] = "", set()
        """Of one origin, since URLs come in order."""

    def due_among(self, entries: Sequence[Entry]) -> set[int]:
        """Their ids. A page with a date in an honest sitemap waits for the round's end, and that sitemap's word."""
        crawl = self._crawl
        due = {entry.id for entry in entries if self._is_due(entry)}
        if crawl.recrawl == "new" and crawl.options.spider:
            # A spider's requests are not links, so any page that gave one counts as a list.
            givers = rounds.led_to_others(self._db, crawl.id, [entry.url for entry in entries])
            due |= {each.id for each in entries if each.url in givers and each.round < crawl.round and each.is_page}
        if crawl.recrawl in ("all", "due") and not crawl.options.ignore_lastmod:
            may_wait = [entry.id for entry in entries if self._may_wait(entry)]
            due -= rounds.dated_honestly(self._db, crawl, may_wait)
        return due

    def _is_due(self, entry: Entry) -> bool:
        visit, rounds_since = self._crawl.recrawl, self._crawl.round - entry.round
        if visit is None or rounds_since <= 0:
            return False
        if entry.state == "failed" or entry.reason in FALLBACKS:
            # A new page that could not be had last time is still new, and a list that failed is still a list.
            may_pass = entry.status is None or entry.status in TRANSIENT_STATUSES
            return visit != "new" or (may_pass and not entry.is_page) or self._lists_others(entry)
        if visit == "failed" or not (entry.state == "fetched" or entry.reason in (Reason.NO_SITEMAP, Reason.NO_HTTPS)):
            return False
        if visit == "new":
            return self._lists_others(entry)
        return visit == "all" or rounds_since >= 1 << min(entry.calm, MAX_CALM)

    def _may_wait(self, entry: Entry) -> bool:
        if not (entry.is_page and entry.depth and entry.state == "fetched"):
            return False
        has_turn = (zlib.crc32(entry.url.encode()) + self._crawl.round) % MAX_UNSEEN_ROUNDS == 0
        return not has_turn and self._crawl.round - entry.round < MAX_UNSEEN_ROUNDS

    def _lists_others(self, entry: Entry) -> bool:
        """In doubt, yes: that costs a request, where the other mistake would lose new pages."""
        if entry.depth == 0 or entry.is_sitemap:
            return True
        menu = self._menu_of(origin_of(entry.url))
        # A section in the site's menus may have nothing in it yet. A redirect is where the menu leads.
        if entry.url in menu or (entry.hops and entry.found_on in menu):
            return True
        links, text_chars = rounds.links_and_text_length(self._db, entry.id)
        if text_chars is None:
            return bool(links)
        pages = rounds.pages_among(self._db, entry.crawl_id, list(set(links) - menu - {entry.url}))
        if len(pages) >= LIST_LINKS and text_chars <= len(pages) * LIST_CHARS_A_LINK:
            return True
        # An article may be the way to the one before it or after it, but a list leads to pages of another kind.
        children = [url for url, found_on in pages.items() if found_on == entry.url]
        return len(children) >= _LIST_CHILDREN or any(_shape(url) != _shape(entry.url) for url in children)

    def _menu_of(self, origin: str) -> set[str]:
        """The links that most of a site's pages have."""
        if self._menu[0] != origin:
            sample = rounds.sample_of_links(self._db, self._crawl.id, origin, _MENU_SAMPLE)
            counts = Counter(link for links in sample for link in links)
            self._menu = origin, {link for link, count in counts.items() if count > max(1, len(sample) / 2)}
        return self._menu[1]


def _shape(url: str) -> str:
    """A URL with its numbers left out, and its last name too if it lies in a folder."""
    page = _NUMBER.sub("0", url.partition("?")[0].rstrip("/"))
    return page.rpartition("/")[0] if page.count("/") > 3 else page


def lastmods_in(listing: Listing, sitemap: Entry, known: Mapping[str, Entry], read_at: float) -> dict[int, str]:
    """By the ids of the URLs on the sitemap's own host, for which alone it can speak."""
    recent = time.strftime("%Y-%m-%d", time.gmtime(read_at - _RECENT_S))
    found = {}
    for url, lastmod in zip(listing.pages, listing.lastmods, strict=False):
        if lastmod and url in known and host_of(url) == sitemap.host:
            # A day that is not over everywhere may yet see a second change, so it never counts as the same.
            is_open = len(lastmod) <= _DATE_CHARS and lastmod >= recent[: len(lastmod)]
            found[known[url].id] = f"{lastmod} {read_at}" if is_open else lastmod
    return found
