"""The `sites` table: each seed with the contacts on the pages that are its own.

A seed claims the place that it names and the place where its redirects end. A site that one seed has to itself is all
that seed's. On a shared site a page goes to the nearest claimed folder above it, and seeds that name different files of
one folder have those files only.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

import msgspec

from crawler.reasons import Reason
from crawler.results.contacts import SiteContacts
from crawler.results.table import Columns, ResultTable, Rows, Source
from crawler.store.queries.claims import Claims, SeedClaim, new_claims
from crawler.store.queries.source import Landing
from crawler.web.hosts import registrable_domain, site_of, without_www
from crawler.web.scope import folder_moved_to, folder_of
from crawler.web.urls import host_of, origin_of, path_of

_OWN_COLUMNS: Columns = {
    "best_email": str,
    "phones": list,
    "social": list,
    "contact_page": str,
    "emails": list,
    "final_url": str,
    "fallback": str,
    "page_count": int,
    "reason": str,
}
_FALLBACKS = {Reason.TRIED_TWIN: "www twin", Reason.TRIED_HOME_PAGE: "home page"}
_CLASH_PREFIX = "input_"
_INDEX_FILE = re.compile(r"/(?:index|default)\.\w+$", re.IGNORECASE)

_decode_cells = msgspec.json.Decoder(dict[str, str]).decode


def _columns(source: Source) -> Columns:
    return {"seed": str} | dict.fromkeys(_headings(source).values(), str) | _OWN_COLUMNS


def _rows(source: Source, columns: Columns) -> Rows:
    # Seeds may have been added since the columns were read.
    heading_of = {name: heading for heading, name in _headings(source).items()}
    headings = [heading_of.get(name, name) for name in list(columns)[1 : -len(_OWN_COLUMNS)]]
    with new_claims() as claims:
        _read_seeds(source, claims)
        claims.settle()
        _read_pages(source, claims)

        @lru_cache(maxsize=1000)
        def found(url: str, landing: Landing, places: tuple[str, ...]) -> tuple[object, ...]:
            page_ids = claims.page_ids(places)
            *contacts, reason = SiteContacts(source, url, landing, page_ids).contacts()
            return *contacts, landing.url, _fallback(source, url, landing), len(page_ids), reason

        for (seed, cells, url, landing, problem), places in claims.lines():
            given = _decode_cells(cells) if cells else {}
            own = found(url, landing, places) if landing else (None, [], [], None, [], None, None, 0, problem)
            yield seed, *map(given.get, headings), *own


def _headings(source: Source) -> dict[str, str]:
    """The seed files' headings, each with its name in the table. Spreadsheets and SQL ignore the case of names."""
    written = dict.fromkeys(name for _, cells in source.seeds("columns") if cells for name in _decode_cells(cells))
    taken, headings = {"seed", *_OWN_COLUMNS}, {}
    for heading in written:
        name = heading
        while name.casefold() in taken or (name != heading and name in written):
            name = _CLASH_PREFIX + name
        taken.add(name.casefold())
        headings[heading] = name
    return headings


def _read_seeds(source: Source, claims: Claims) -> None:
    for line, seed, url, cells, problem in source.seeds("seed", "url", "columns", "problem"):
        landing = source.landing(url) if url else None
        hosts = {without_www(host_of(each)) for each in (url, landing.url)} if landing else set()
        if source.host is None or without_www(source.host) in hosts:
            claims.add_line(line, (seed, cells, url, landing, problem))
        if landing:
            claims.add_claims(line, _claims(url, landing.url, source.crawl.options.scope))


def _claims(seed: str, final: str, scope: str) -> Iterator[SeedClaim]:
    home, moved = _page_of(final), site_of(seed) != site_of(final)
    for url in {seed, final}:
        site, folder = site_of(url), folder_of(url)
        names_folder = "?" not in url and (folder.rstrip("/") == path_of(url).rstrip("/") or _INDEX_FILE.search(url))
        # Only `any` fetches more of the site that a seed has moved to than the seed's own part.
        may_have_site = not (moved and url == final and scope == "any") or folder_moved_to(final, seed) == "/"
        yield SeedClaim(site, site + folder, None if names_folder else _page_of(url), home, may_have_site)
    if scope == "domain":
        domain = f"*.{registrable_domain(host_of(seed))}"
        yield SeedClaim(domain, f"{domain}/", "", home, True)


def _read_pages(source: Source, claims: Claims) -> None:
    claimed_folder = lru_cache(maxsize=10_000)(claims.is_claimed)
    for batch in source.of_all_hosts().page_batches("url_id"):
        owned = []
        for url, url_id in batch:
            if claims.is_claimed(page := _page_of(url)):
                owned.append((page, url_id))
            if folder := next(filter(claimed_folder, _folders_above(url)), None):
                owned.append((folder, url_id))
        claims.add_pages(owned)


def _folders_above(url: str) -> Iterator[str]:
    """The nearest first. The scope takes in a host's other ports, and perhaps its domain, so those come last."""
    site, path = site_of(url), path_of(url).rstrip("/")
    while path:
        yield f"{site}{path}/"
        path = path.rpartition("/")[0]
    yield f"{site}/"
    yield f"{without_www(host_of(url))}/"
    yield f"*.{registrable_domain(host_of(url))}/"


def _fallback(source: Source, seed: str, landing: Landing) -> str | None:
    """What was used in place of a seed that led nowhere."""
    if landing.url == seed:
        return None
    reasons = source.reasons_on_the_way(seed)
    return ", ".join(words for reason, words in _FALLBACKS.items() if reason in reasons) or None


def _page_of(url: str) -> str:
    return f"{site_of(url)} {url.removeprefix(origin_of(url))}"


TABLE = ResultTable(
    "By site",
    "Each seed, with what was found on its own pages.",
    _columns,
    _rows,
    chinese=("按网站", "每个种子网址，以及在它自己的页面上找到的内容。"),
)
