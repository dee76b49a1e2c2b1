"""Making room for a link check, and gathering its report."""

from collections.abc import Callable

from crawler.errors import UsageError
from crawler.export.link_reports import LinkReport, ReportedLink
from crawler.operations.crawling import control
from crawler.operations.crawling.running import take_store
from crawler.operations.monitoring.status import status
from crawler.reasons import Reason, reason_of
from crawler.results.link_scan import JudgedLink, is_same_site, judged_links, with_texts
from crawler.settings import Settings
from crawler.store.database import Database
from crawler.store.queries.crawls import find_crawl, get_crawl
from crawler.store.queries.source import Source


def clear_last_check(db: Database, settings: Settings, name: str) -> None:
    """Each check judges the site as it is now. It fails, and deletes nothing, if the store is in use."""
    crawl = find_crawl(db, name)
    if crawl and not crawl.options.check_links:
        raise UsageError(f"the crawl {name!r} is not a link check, and would be replaced: choose another --name")
    take_store(db)
    db.unlock()
    if crawl:
        control.delete(db, settings, name)


def link_report(db: Database, name: str, as_page: Callable[[str], str], as_target: Callable[[str], str]) -> LinkReport:
    """The functions give a URL as the reader knows it."""
    source, report = Source(db, get_crawl(db, name)), LinkReport(status(db, name, hosts=0).pages)

    def reported(link: JudgedLink, text: str = "") -> ReportedLink:
        return ReportedLink(as_target(link.target), link.reason, text, link.final_url and as_target(link.final_url))

    broken = []
    for link in judged_links(source):
        if link.verdict == "broken":
            broken.append(link)
        else:
            if reason_of(link.reason) is Reason.NOT_FETCHED_YET:
                report.is_partial |= is_same_site(link.url, link.final_url or link.target)
            found, key = report.moved if link.verdict == "moved" else report.not_judged, reported(link)
            page, count = found.get(key) or (as_page(link.url), 0)
            found[key] = page, count + 1
    for link, text in with_texts(source, broken):
        report.broken.setdefault(as_page(link.url), []).append(reported(link, text))
    return report
