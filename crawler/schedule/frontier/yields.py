"""Telling a trap from a large site by what its URLs yield.

A page yields if it has a line of text, or a link out of its family, that no page of its shape had. Links from a page
that does not are doubtful, and go to the back. Once its family is dry, a doubtful URL is skipped. A link from any page
that yields makes it an ordinary URL again, so a list is read to its end however alike its items are.

All this is kept in memory only. Whatever is forgotten looks new again, which costs requests and never a page.
"""

import re
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from itertools import chain

from crawler.messages import Content
from crawler.reasons import Reason
from crawler.schedule.frontier.novelty import own_words
from crawler.schedule.frontier.session_ids import SessionIds
from crawler.store.queries.urls import DOUBTFUL, Entry
from crawler.web.families import Family, family_of, is_calendar_page
from crawler.web.hosts import registrable_domain
from crawler.web.urls import host_of, origin_of

PATIENCE_PAGES = 100
"""A family is dry after so many pages in a row that yield nothing."""
MIX_FAMILIES = 8
"""A shape with so many sets of parameters takes filters in any mix. Its pages must bring new words, not new lines."""
MIX_PATIENCE_PAGES = 5
"""For each family of such a shape, once the shape as a whole is dry."""
MANY_SUBDOMAINS = 50
"""From so many on, the hosts of a domain are judged together."""

_DOUBT_PAGES = 3
_FIRST_UNREAD_PAGES = 8
_SAMPLE_CHARS = 120
_MAX_UNREAD_PAGES = 100
_PLAINLY_NEW_CHARS = 4000
_MAX_SHAPES = 50_000
_MAX_MARKS = 400_000

_is_plain_path = re.compile(r"[^\d?]*+").fullmatch

Cut = tuple[Reason, str]
"""A reason, and the pattern of the URLs that it stands for."""


@dataclass(slots=True)
class _Run:
    """How the last pages of a family, or of a shape, went."""

    barren: int = 0
    copies: int = 0
    """Of the barren pages, those that were not even worded for their URL."""
    dated: int = 0
    """The barren pages in a row that are a calendar's."""
    fruitful: int = 0
    unread: int = 0
    """So many pages are taken to yield without a look. It grows while they do, so an honest site costs little."""

    def note(self, *, yields: bool, is_copy: bool, is_dated: bool) -> None:
        self.dated = self.dated + 1 if is_dated and not yields else 0
        if yields:
            self.barren, self.copies, self.fruitful = 0, 0, self.fruitful + 1
            self.unread = min(self.fruitful, _MAX_UNREAD_PAGES)
        else:
            self.barren, self.copies, self.fruitful = self.barren + 1, self.copies + is_copy, 0


@dataclass(slots=True)
class _Shape:
    """The families of one site that share a shape of path."""

    run: _Run = field(default_factory=_Run)
    families: dict[frozenset[str], _Run] = field(default_factory=dict)
    seen: set[int] = field(default_factory=set)

    @property
    def is_mix(self) -> bool:
        return len(self.families) >= MIX_FAMILIES

    def is_dry(self, names: frozenset[str]) -> bool:
        return names in self.families and self.families[names].barren >= PATIENCE_PAGES

    def is_dry_mix(self, names: frozenset[str]) -> bool:
        """An untried mix of filters is no better than a dry one that it narrows."""
        if len(names) < 2 or not self.is_mix or self.run.barren < PATIENCE_PAGES:
            return False
        if (own := self.families.get(names)) and (own.fruitful or own.barren >= MIX_PATIENCE_PAGES):
            return not own.fruitful
        dry = (each for each, run in self.families.items() if run.barren >= MIX_PATIENCE_PAGES)
        return any(len(each) > 1 and each < names for each in dry)


class Yields:
    """One crawl's record of what each family has lately brought, in this scheduler's shards."""

    def __init__(self) -> None:
        self.spans_hosts = False
        """Whether the scope lets in hosts that no seed named."""
        self._shapes: dict[tuple[str, str], _Shape] = {}
        self._marks = 0
        self._subdomains: dict[str, set[str]] = {}
        self._sites_in_doubt: set[str] = set()
        """Those with a dry shape. No other site's URLs need a look."""
        self._sessions = SessionIds()
        self.revived: list[Cut] = []
        """Cuts that no longer hold. Whoever takes their URLs up again empties it."""

    def cut(self, entry: Entry) -> Cut | None:
        if pattern := self._sessions.repeats_a_page(entry.host, entry.url, entry.found_on):
            return Reason.SESSION_COPY, pattern
        if not self._sites_in_doubt or (site := self._site_of(entry.host)) not in self._sites_in_doubt:
            return None
        family = family_of(entry.url)
        if shape := self._shapes.get((site, family.shape)):
            if entry.priority == DOUBTFUL and shape.is_dry(family.names):
                return Reason.NOTHING_NEW, _pattern(entry, site, family)
            if shape.is_dry_mix(family.names) and family_of(entry.found_on).shape == family.shape:
                return Reason.NOTHING_NEW, _pattern(entry, site, family)
        return None

    def take_page(self, entry: Entry, content: Content, links: Sequence[str], known: Container[str]) -> bool:
        """`known` has the links that the crawl had. Returns whether the page's links are doubtful."""
        url, host = entry.url, entry.host
        self.revived += [(Reason.SESSION_COPY, each) for each in self._sessions.take_page(host, url, content)]
        if (
            self.spans_hosts
            and len(hosts := self._subdomains.setdefault(registrable_domain(host), set())) < MANY_SUBDOMAINS
        ):
            hosts.add(host)
        site, family = self._site_of(host), family_of(url)
        if (shape := self._shapes.get((site, family.shape))) is None:
            self._make_room()
            shape = self._shapes[site, family.shape] = _Shape()
        if (run := shape.families.get(family.names)) is None:
            run = shape.families[family.names] = _Run(unread=0 if shape.families else _FIRST_UNREAD_PAGES)
        if run.unread and site not in self._sites_in_doubt:
            run.unread -= 1
            return False
        marks, was_dry = len(shape.seen), max(run.barren, shape.run.barren) >= PATIENCE_PAGES
        says, is_copy = _says_something(shape, url, content)
        if is_copy:
            # A copy's relative links lead to further copies below it.
            folder = url[: url.partition("?")[0].rindex("/") + 1]
            links = [link for link in links if not (link.startswith(folder) and _is_plain_path(link, len(folder)))]
        fresh = [link for link in links if link not in known and hash(link) not in shape.seen]
        shape.seen.update(map(hash, fresh))
        yields = says or any(self._is_way_out(entry, family, link) for link in fresh)
        for each in (run, shape.run):
            each.note(yields=yields, is_copy=is_copy, is_dated=not yields and is_calendar_page(url))
        if yields and was_dry:
            self.revived.append((Reason.NOTHING_NEW, _pattern(entry, site, family)))
        elif max(run.barren, shape.run.barren) >= PATIENCE_PAGES:
            self._sites_in_doubt.add(site)
        self._marks += len(shape.seen) - marks
        self._make_room()
        return run.barren >= _DOUBT_PAGES

    def _is_way_out(self, entry: Entry, family: Family, link: str) -> bool:
        """Not so a link to more of the same, to a dry run of copies or of dates, or to a share button."""
        site, host = self._site_of(entry.host), host_of(link)
        if self._site_of(host) != site:
            return entry.host not in link[len(origin_of(link)) :]
        if self._sessions.repeats_a_page(host, link, entry.url):
            return False
        target = family_of(link)
        shape = self._shapes.get((site, target.shape))
        if target.shape == family.shape and shape:
            if shape.is_mix or target.names == family.names:
                return False
            if target.names < family.names or target.names > family.names:
                return not shape.is_dry(target.names)
        if shape is None or not shape.is_dry(target.names):
            return True
        run = shape.families[target.names]
        return not (2 * run.copies > run.barren or site.startswith("*") or run.dated >= PATIENCE_PAGES)

    def _site_of(self, host: str) -> str:
        if self.spans_hosts and len(self._subdomains.get(domain := registrable_domain(host), ())) >= MANY_SUBDOMAINS:
            return f"*.{domain}"
        return host

    def _make_room(self) -> None:
        """Shapes that may be running dry are forgotten last."""
        if len(self._shapes) < _MAX_SHAPES and self._marks < _MAX_MARKS:
            return
        kept = {key: shape for key, shape in self._shapes.items() if shape.run.barren >= _DOUBT_PAGES}
        self._marks = sum(len(shape.seen) for shape in kept.values())
        if 2 * len(kept) > _MAX_SHAPES or 2 * self._marks > _MAX_MARKS:
            kept, self._marks = {}, 0
        self._shapes = kept
        self._sites_in_doubt &= {site for site, _ in kept}
        self._subdomains = {name: hosts for name, hosts in self._subdomains.items() if len(hosts) > 1}


def _pattern(entry: Entry, site: str, family: Family) -> str:
    return origin_of(entry.url).partition("//")[2].replace(entry.host, site) + family.shape


def _says_something(shape: _Shape, url: str, content: Content) -> tuple[bool, bool]:
    """Whether the page says what none of its shape did; and whether it is a mere copy."""
    rows = chain(content.fields.values(), content.findings.get("items", ()))
    found = (content.title, *(address for address, _ in content.emails), *map(str, rows))
    lines = [line for line in chain(content.text.split("\n"), found) if hash(line) not in shape.seen]
    shape.seen.update(map(hash, lines))
    if not lines or sum(map(len, lines)) > _PLAINLY_NEW_CHARS:
        return bool(lines), not lines
    if not shape.run.barren and not shape.is_mix:
        # One new line settles it.
        (longest,) = map(hash, map(tuple, own_words(url, [max(lines, key=len)[:_SAMPLE_CHARS]])[:1]))
        if longest not in shape.seen:
            shape.seen.add(longest)
            return True, False
    words = own_words(url, lines)
    of_lines, of_words = set(map(hash, map(tuple, words))), set(map(hash, zip(chain.from_iterable(words))))
    says = not shape.seen.issuperset(of_words if shape.is_mix else of_lines)
    shape.seen.update(of_lines, of_words if "?" in url else ())
    return says, False
