"""What became of a URL, and why."""

from msgspec import Struct

from crawler.errors import UsageError
from crawler.inputs.seeds import parse_seed
from crawler.operations.monitoring.status import host_status
from crawler.reasons import reason_of
from crawler.store.database import Database
from crawler.store.queries import items, reports
from crawler.store.queries.crawls import CrawlRecord, get_crawl, load_live
from crawler.store.queries.urls import Entry, read_entry


class Explanation(Struct):
    """What became of one URL."""

    url: str
    """In its normal form."""
    state: str
    """As in the `urls` table, or `out of scope`, `not followed` or `unknown`."""
    summary: str
    reason: str | None = None
    status: int | None = None
    depth: int | None = None
    redirects_to: str | None = None
    path: list[str] = []
    """From a seed to the URL."""


def why(db: Database, name: str, url: str) -> Explanation:
    seed = parse_seed(url)
    if seed.url is None:
        raise UsageError(f"{seed.text!r} is not a URL: {seed.problem}")
    with db.snapshot():
        crawl = get_crawl(db, name)
        entry = read_entry(db, crawl.id, seed.url)
        keys = items.keys_of(db, crawl.id, seed.url) if crawl.options.spider else []
        if url.strip() in keys:
            entry, keys = read_entry(db, crawl.id, url.strip()), []
        elif keys and entry is None:
            entry = read_entry(db, crawl.id, keys.pop(0))
        if seed.bare and (entry is None or entry.state == "skipped"):
            # With no scheme, the question is about whichever of the two was fetched.
            entry = read_entry(db, crawl.id, parse_seed(f"http://{seed.text}").url or "") or entry
        if entry is None:
            return _never_queued(db, crawl, seed.url)
        state = "out of scope" if entry.state == "outside" else entry.state
        summary, path = _summary(db, crawl, entry), _path(db, entry)
        if keys:
            summary += f". The spider has {len(keys):,} more for this URL, such as {keys[0]}"
    return Explanation(entry.url, state, summary, entry.reason, entry.status, entry.depth, entry.redirect, path)


def _summary(db: Database, crawl: CrawlRecord, entry: Entry) -> str:
    if entry.state == "outside":
        limit = f"--scope {crawl.options.scope}" + ", within the spider's allowed_domains" * bool(crawl.options.domains)
        return f"not fetched: it is out of scope ({limit})"
    reason = reason_of(entry.reason)
    notes = [entry.detail, reason and reason.advice[0]]
    if entry.state == "pending":
        head = f"pending; its host: {host_status(crawl, load_live(db), entry.host, 1, 0).limit}"
    elif entry.state != "fetched":
        head = f"{entry.state}: {entry.reason}"
        notes.append(f"tried {entry.attempts + 1} times" if entry.attempts else None)
    elif page := reports.note_of_page(db, entry.id):
        head = f"fetched with status {entry.status}, and stored as a page"
        notes.append(page[0])
    elif entry.redirect:
        head = f"fetched with status {entry.status}: it redirects to {entry.redirect}"
    else:
        head = f"fetched with status {entry.status}" + ("" if entry.detail else ", and read as a sitemap or feed")
    return head + "".join(f" ({note})" for note in notes if note)


def _path(db: Database, entry: Entry) -> list[str]:
    path = [entry.url]
    while entry.found_on and (source := read_entry(db, entry.crawl_id, entry.found_on)):
        entry = source
        path.append(entry.url)
    return path[::-1]


def _never_queued(db: Database, crawl: CrawlRecord, url: str) -> Explanation:
    if (source := reports.nofollow_holder(db, crawl.id, url)) and (entry := read_entry(db, crawl.id, source)):
        if crawl.options.spider:
            summary = f"not fetched: the spider did not ask for it, though {source} links to it"
            return Explanation(url, "not followed", summary, path=[*_path(db, entry), url])
        summary = f"not fetched: only pages that say nofollow link to it, such as {source}"
        return Explanation(url, "not followed", summary, "nofollow", path=[*_path(db, entry), url])
    so_far = "" if crawl.finished_at else " so far"
    return Explanation(url, "unknown", f"not fetched: it is no seed, and no page fetched{so_far} links to it")
