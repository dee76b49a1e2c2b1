"""A seed that redirects brings its target into the scope. When it no longer does, that site leaves again."""

from crawler.schedule.frontier.graph import Frontier
from crawler.schedule.frontier.results import drop_page
from crawler.schedule.sharding.messages import MoveEnded, SiteLeft
from crawler.store.queries import sites
from crawler.web.hosts import without_www


def end_move(frontier: Frontier, message: MoveEnded) -> None:
    """For the owner of the old target."""
    target = frontier.urls.get(message.url)
    if target is None or target.depth or target.found_on != message.found_on:
        return
    site = without_www(target.host)
    frontier.urls.flush()
    if sites.is_moved_to(frontier.db, frontier.crawl.id, site):
        return
    had_scope = sites.drop_moved_scope(frontier.db, frontier.crawl.id, site)
    if had_scope or not frontier.admission.covers(target.url, target.host):
        frontier.router.tell_all(SiteLeft(frontier.crawl.key, site))


def leave_site(frontier: Frontier, site: str) -> None:
    """Its pages were never the crawl's own, so they go."""
    frontier.admission.forget_scope()
    for host in (site, f"www.{site}"):
        for entry in frontier.urls.near(host, "/", outside=False):
            if entry.found_on and entry.role != "asset" and not frontier.admission.covers(entry.url, entry.host):
                frontier.note_redirect(entry, None)
                frontier.states.rank(entry, max(1, entry.depth), entry.hops, entry.found_on, entry.role)
                drop_page(frontier, entry)
                frontier.states.reopen(entry, ("outside", None))
