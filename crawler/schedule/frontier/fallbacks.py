"""What a crawl that is after contacts tries when a line of the user's list leads nowhere."""

from crawler.reasons import Reason
from crawler.schedule.frontier.graph import Frontier
from crawler.store.queries import clues
from crawler.store.queries.urls import Entry
from crawler.web.hosts import is_address, without_www
from crawler.web.urls import origin_of


def try_twin(frontier: Frontier, entry: Entry, detail: str | None) -> bool:
    """For a URL whose name does not resolve. Return whether the name with or without `www.` takes its place."""
    host = entry.host
    if not _may_fall_back(frontier, entry) or entry.found_on or is_address(host) or "." not in without_www(host):
        return False
    twin = entry.url.replace(host, without_www(host) if host.startswith("www.") else f"www.{host}", 1)
    # If the list has both names, neither may lead to the other.
    if (other := frontier.look_up(twin)) and not other.found_on and other.reason == Reason.TRIED_TWIN:
        return False
    frontier.states.conclude(entry, "skipped", Reason.TRIED_TWIN, detail, redirect=twin)
    frontier.offer(frontier.hop(entry, [twin], entry.role))
    return True


def try_home_page(frontier: Frontier, entry: Entry, status: int, cause: str) -> bool:
    """For a URL that is gone. On a site that other seeds share, the home page would be somebody else's."""
    if not _may_fall_back(frontier, entry):
        return False
    from crawler.web.profiles import profile_at  # Its patterns take long to compile.

    way = [entry]
    while way[-1].found_on and (source := frontier.look_up(way[-1].found_on)):
        way.append(source)
    seed, home = way[-1].url, origin_of(entry.url) + "/"
    is_deep = seed != origin_of(seed) + "/" and all(step.url != home for step in way)
    is_same_site = without_www(entry.host) == without_www(way[-1].host)
    if (
        not (is_deep and is_same_site)
        or profile_at(seed)
        or clues.has_other_deep_seed(frontier.db, entry.crawl_id, seed)
    ):
        return False
    frontier.states.conclude(entry, "skipped", Reason.TRIED_HOME_PAGE, cause, status=status, redirect=home)
    frontier.offer(frontier.hop(entry, [home]))
    return True


def _may_fall_back(frontier: Frontier, entry: Entry) -> bool:
    return frontier.crawl.options.focus == "contacts" and not entry.depth and not entry.is_sitemap
