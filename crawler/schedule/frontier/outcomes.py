"""What a response that is no new page, or no response, does to its URL: a redirect, another try, or the end."""

from collections.abc import Callable

from crawler.messages import REDIRECT_STATUSES, Outcome
from crawler.reasons import Fault, Reason
from crawler.schedule.frontier.graph import MAX_HOPS, Frontier
from crawler.schedule.frontier.results import drop_page
from crawler.schedule.politeness.pace import backoff_s
from crawler.schedule.politeness.robots import Refusal, refusal_for
from crawler.schedule.sharding.messages import Edges, LoopFound
from crawler.store.queries.urls import Entry
from crawler.store.shards import shard_of
from crawler.web.urls import host_of, normalize, redirect_target

MAX_REVISITS = 2
"""How often a redirect may lead back to a URL that we now have a cookie for."""

_NOT_MODIFIED = 304
_GONE_STATUSES = (404, 410)

HasCookie = Callable[[Frontier, str], object]


def settle(frontier: Frontier, entry: Entry, outcome: Outcome, has_cookie: HasCookie, now: float) -> None:
    books = frontier.books
    if outcome.transient and entry.attempts < frontier.crawl.options.retries:
        entry.attempts += 1
        entry.due_at = now + backoff_s(entry.attempts)
        books.move(
            entry, "pending", detail=f"to be tried again after: {outcome.fault or Reason.HTTP.of(outcome.status)}"
        )
        return
    entry.status, entry.redirect, entry.round = outcome.status or None, None, frontier.crawl.round
    if (outcome.unchanged or outcome.status == _NOT_MODIFIED) and (stored := frontier.pages.about(entry)):
        entry.status, entry.calm = stored.status, entry.calm + 1
        books.move(entry, "fetched")
    elif outcome.fault:
        refuse(frontier, entry, refusal_for(outcome.fault, outcome.detail))
    elif 200 <= outcome.status < 300:
        drop_page(frontier, entry)
        books.move(entry, "fetched", detail="not a text page")
    elif outcome.status in REDIRECT_STATUSES and outcome.location is not None:
        drop_page(frontier, entry)
        _redirect(frontier, entry, redirect_target(entry.url, outcome.location), has_cookie)
    elif entry.role == "guessed sitemap" and not outcome.transient:
        drop_page(frontier, entry)
        books.move(entry, "skipped", Reason.NO_SITEMAP)
    else:
        if outcome.status in _GONE_STATUSES:
            drop_page(frontier, entry)
        books.move(entry, "failed", Reason.HTTP.of(outcome.status))


def refuse(frontier: Frontier, entry: Entry, refusal: Refusal) -> None:
    entry.round = frontier.crawl.round
    if refusal.state == "failed" and refusal.fault not in (None, Fault.DNS) and (twin := _http_twin(entry)):
        entry.redirect = twin
        frontier.books.move(entry, "skipped", Reason.NO_HTTPS, refusal.detail)
        frontier.offer(frontier.hop(entry, [twin]))
    else:
        frontier.books.move(entry, refusal.state, refusal.reason, refusal.detail)


def _http_twin(entry: Entry) -> str | None:
    """What is left to try of a seed whose https was only our guess."""
    is_guess = entry.role == "bare seed" and not entry.is_page
    return normalize("http" + entry.url.removeprefix("https")) if is_guess else None


def _redirect(frontier: Frontier, entry: Entry, target: str | None, has_cookie: HasCookie) -> None:
    if target is None:
        frontier.books.move(entry, "failed", Reason.BAD_REDIRECT, "its target is not an http or https URL")
    elif entry.hops >= MAX_HOPS:
        frontier.books.move(entry, "failed", Reason.TOO_MANY_REDIRECTS)
    else:
        entry.redirect = target
        frontier.books.move(entry, "fetched")
        edges = frontier.hop(entry, [target])
        edges.redirect = True
        take_redirect(frontier, edges, has_cookie)


def take_redirect(frontier: Frontier, edges: Edges, has_cookie: HasCookie) -> None:
    """The owner of the target looks for a loop, so the last redirect of one to be recorded sees all the others."""
    frontier.offer(edges)
    (target,) = edges.targets
    if not frontier.router.owns(host_of(target)) or (start := frontier.look_up(target)) is None:
        return
    if start.reason == Reason.NO_HTTPS:
        # The site insists on https, so that is where the seed must fail or succeed.
        start.role, start.redirect = "page", None
        frontier.try_again(start)
    elif loop := _loop_from(frontier, start, edges.found_on):
        if start.revisits < MAX_REVISITS and has_cookie(frontier, target):
            frontier.try_again(start)
            start.revisits += 1
        else:
            for member in loop:
                frontier.router.send(shard_of(member.host), LoopFound(edges.crawl_key, member.url))


def fail_in_loop(frontier: Frontier, url: str) -> None:
    if (entry := frontier.books.get(url)) and _redirects(entry):
        frontier.books.move(entry, "failed", Reason.REDIRECT_LOOP)


def _redirects(entry: Entry) -> bool:
    return entry.state == "fetched" and entry.status in REDIRECT_STATUSES


def _loop_from(frontier: Frontier, start: Entry, end: str) -> list[Entry]:
    """The known redirects that lead from `start` through `end`, if they do."""
    chain: list[Entry] = []
    entry: Entry | None = start
    # One that the recrawl has yet to visit may be gone. If it is not, it closes the loop in its turn.
    since_round = frontier.crawl.round if frontier.crawl.recrawl in ("all", "due") else 0
    while entry and entry.redirect and _redirects(entry) and entry.round >= since_round and len(chain) <= MAX_HOPS:
        chain.append(entry)
        if entry.url == end:
            return chain
        entry = frontier.look_up(entry.redirect)
    return []
