"""Recording what the parsers found. A result for a settled URL is dropped, which makes recording exactly once."""

from collections.abc import Callable, Sequence
from itertools import chain

from msgspec.structs import replace

from crawler.messages import Asset, Content, Listing, Result
from crawler.reasons import Reason
from crawler.schedule.frontier.fallbacks import try_home_page
from crawler.schedule.frontier.graph import Frontier, may_be_rendered
from crawler.schedule.frontier.renders import hold_back_unloaded
from crawler.schedule.frontier.revisits import lastmods_in
from crawler.schedule.sharding.messages import CrawlChanged
from crawler.store.queries import rounds
from crawler.store.queries.assets import add_asset
from crawler.store.queries.changes import note_change
from crawler.store.queries.urls import Entry, State

AUTO_RENDER = "auto"

Screen = Callable[[Frontier, Entry, Result, bool], bool]
"""Sees each fresh result, and whether its URL still wants one. It returns whether to record it now."""


def record_all(frontier: Frontier, results: Sequence[Result], screen: Screen | None = None) -> None:
    if frontier.crawl.limits_pages and not frontier.router.alone:
        # A page limit stays exact because the schedulers count towards it in turn.
        frontier.db.guard("page limits")
        frontier.urls.count_again()
    findings = (result.finding for result in results)
    links = [each.links.split() if isinstance(each, Content) and each.follow else [] for each in findings]
    frontier.prefetch(chain([result.page.url for result in results], *links))
    for result, targets in zip(results, links, strict=True):
        page = result.page
        if (entry := frontier.urls.get(page.url)) is None:
            continue
        if page.failure:
            if frontier.spider:
                frontier.spider.record_errback(entry, result)
            continue
        if page.stored:
            _record_reparsed(frontier, entry, result)
            continue
        wanted = entry.state == "pending" and page.crawl.round == frontier.crawl.round
        if screen(frontier, entry, result, wanted) if screen else wanted:
            _record(frontier, entry, result, targets)
        frontier.release(entry.host, entry.url, settled=entry.state != "pending")


def drop_page(frontier: Frontier, entry: Entry) -> None:
    """The URL no longer gives a page, if it ever did."""
    if entry.is_page:
        if frontier.crawl.round:
            note_change(frontier.db, frontier.crawl, entry.id, None)
        was_full = frontier.admission.limit_reached(entry.host)
        frontier.states.set_page(entry, False)
        if was_full:
            frontier.router.tell_all(CrawlChanged(frontier.crawl.key, review=True))
    elif not frontier.crawl.round:
        return
    frontier.pages.remove(entry)


def _record(frontier: Frontier, entry: Entry, result: Result, links: list[str]) -> None:
    page, finding, states = result.page, result.finding, frontier.states
    if isinstance(finding, Content):
        if entry.role == "asset" and frontier.admission.judge(replace(entry, role="page"))[0] != "pending":
            drop_page(frontier, entry)
            states.conclude(entry, "fetched", detail="a page, where an asset was expected", status=page.status)
            return
        if not entry.is_page and (limit := frontier.admission.limit_reached(entry.host)):
            states.judge(entry, ("skipped", limit))
            return
        is_shell = finding.script_shell and not page.rendered
        if is_shell and AUTO_RENDER in frontier.crawl.options.render and may_be_rendered(entry):
            states.leave_to_browser(entry)
        elif page.rendered and hold_back_unloaded(frontier, entry, page, finding):
            return
        elif finding.not_found and not (frontier.spider or frontier.admission.is_no_trap(entry.url)):
            drop_page(frontier, entry)
            if not try_home_page(frontier, entry, page.status, Reason.NOT_FOUND_PAGE):
                states.conclude(entry, "failed", Reason.NOT_FOUND_PAGE, status=page.status)
        else:
            _record_page(frontier, entry, result, finding, links)
    elif isinstance(finding, Asset):
        drop_page(frontier, entry)
        states.conclude(entry, "fetched", detail=finding.note or "kept as an asset", status=page.status)
        add_asset(frontier.db, entry.id, result)
        frontier.pages.add_links(entry, "assets", finding.assets)
        frontier.offer(frontier.assets(entry, finding.assets))
    elif isinstance(finding, Listing):
        drop_page(frontier, entry)
        states.conclude(entry, "fetched", detail=finding.note or None, status=page.status)
        frontier.pages.add_links(entry, "listed", "\n".join(finding.pages))
        frontier.pages.add_links(entry, "sitemaps", "\n".join(finding.sitemaps))
        frontier.offer(frontier.links(entry, finding.pages), frontier.hop(entry, finding.sitemaps, "sitemap"))
        if frontier.crawl.recrawl != "new":  # Which would act on no date that moved.
            lastmods = lastmods_in(finding, entry, frontier.urls.cached, page.fetched_at)
            rounds.save_lastmods(frontier.db, frontier.crawl, entry.id, lastmods, page.fetched_at)
    else:
        if not finding.reason:
            drop_page(frontier, entry)
        state: State = "failed" if finding.reason else "fetched"
        states.conclude(entry, state, finding.reason, finding.detail or None, status=page.status)


def _record_page(frontier: Frontier, entry: Entry, result: Result, content: Content, links: list[str]) -> None:
    crawl, is_new = frontier.crawl, not entry.is_page
    unchanged = bool(crawl.recrawl) and not note_change(frontier.db, crawl, entry.id, result)
    if crawl.round or (frontier.spider and frontier.spider.details_of(entry).errback):
        frontier.pages.remove(entry)
    frontier.note_redirect(entry, None)
    frontier.states.set_page(entry, True, unchanged=unchanged)
    frontier.states.conclude(entry, "fetched", status=result.page.status)
    frontier.pages.add(entry, result, content)
    frontier.may_be_outdated |= result.recipe < crawl.recipe
    if is_new:
        frontier.follow_moved_seed(entry)
        if crawl.round_budget is not None:
            frontier.urls.count(rounds.new_pages_tally(crawl))
        if frontier.admission.pages_left() == 0:
            frontier.router.tell_all(CrawlChanged(crawl.key, review=True))
    if answers := frontier.admission.answers:
        answers.note(content)
    if content.follow:
        frontier.offer(*frontier.links_of_page(entry, content, links, unchanged=unchanged))
    if content.assets:
        frontier.offer(frontier.assets(entry, content.assets))
    if frontier.spider:
        frontier.spider.follow(entry, result, content)


def _record_reparsed(frontier: Frontier, entry: Entry, result: Result) -> None:
    pages = frontier.pages
    stored = pages.about(entry)
    if not stored or stored.recipe >= result.recipe or stored.fetched_at != result.page.fetched_at:
        return
    if pages.is_unwritten(entry):
        return  # It is sent out once more if it is still outdated.
    if isinstance(result.finding, Content):
        pages.add(entry, result, result.finding)
        if result.finding.follow and (preferred := result.finding.preferred):
            frontier.offer(frontier.links(entry, preferred, preferred))
        frontier.offer(frontier.assets(entry, result.finding.assets))
        if frontier.spider:
            frontier.spider.follow(entry, result, result.finding)
        elif frontier.crawl.options.spider_digest and result.finding.follow:
            # Its spider has been taken away, so the page's own links count.
            frontier.offer(frontier.links(entry, result.finding.links.split()))
    else:
        pages.keep_findings(entry, result.recipe, "could not be parsed again")
