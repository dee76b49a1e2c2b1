"""What a response that is no page, or no response, does to its URL: a redirect, another try, or the end."""

from collections.abc import Callable

from crawler.messages import REDIRECT_STATUSES, Outcome
from crawler.schedule.frontier import MAX_HOPS, Edges, Frontier
from crawler.schedule.origins import Refusal, refusal_for
from crawler.schedule.pace import backoff_s
from crawler.store.books import Entry
from crawler.web.urls import normalize, redirect_target

MAX_REVISITS = 2
"""How often a redirect may lead back to a URL that we now have a cookie for."""

NO_HTTPS = "no https, tried http"


def settle(frontier: Frontier, entry: Entry, outcome: Outcome, has_cookie: Callable[[str], bool], now: float) -> None:
    books = frontier.books
    entry.status = outcome.status or None
    if outcome.passing and entry.attempts < frontier.crawl.options.retries:
        entry.attempts += 1
        entry.due_at = now + backoff_s(entry.attempts)
        books.move(entry, "pending", detail=f"to be tried again after: {outcome.fault or f'http {outcome.status}'}")
        entry.status = None
    elif outcome.fault:
        refuse(frontier, entry, refusal_for(outcome.fault, outcome.detail))
    elif 200 <= outcome.status < 300:
        books.move(entry, "fetched", detail="not a text page")
    elif outcome.status in REDIRECT_STATUSES and outcome.location is not None:
        _redirect(frontier, entry, redirect_target(entry.url, outcome.location), has_cookie)
    elif entry.role == "guessed sitemap" and not outcome.passing:
        books.move(entry, "skipped", "no sitemap there")
    else:
        books.move(entry, "failed", f"http {outcome.status}")


def refuse(frontier: Frontier, entry: Entry, refusal: Refusal) -> None:
    if entry.role == "bare seed" and refusal.state == "failed" and refusal.fault:
        entry.redirect = normalize("http" + entry.url.removeprefix("https"))
        assert entry.redirect is not None
        frontier.books.move(entry, "skipped", NO_HTTPS, refusal.detail)
        frontier.offer(Edges(entry, [entry.redirect], hop=True))
    else:
        frontier.books.move(entry, refusal.state, refusal.reason, refusal.detail)


def _redirect(frontier: Frontier, entry: Entry, target: str | None, has_cookie: Callable[[str], bool]) -> None:
    books = frontier.books
    if target is None:
        books.move(entry, "failed", "bad redirect", "its target is not an http or https URL")
        return
    if entry.hops >= MAX_HOPS:
        books.move(entry, "failed", "too many redirects")
        return
    entry.redirect = target
    books.move(entry, "fetched")
    frontier.offer(Edges(entry, [target], hop=True, role="sitemap" if entry.is_sitemap else "page"))
    start = books.cached[target]
    if start.reason == NO_HTTPS:
        # The site insists on https, so that is where the seed must fail or succeed.
        start.role, start.redirect = "page", None
        frontier.try_again(start)
    elif loop := _loop_from(frontier, start, entry):
        if start.revisits < MAX_REVISITS and has_cookie(target):
            start.revisits += 1
            frontier.try_again(start)
        else:
            for member in loop:
                books.move(member, "failed", "redirect loop")


def _loop_from(frontier: Frontier, start: Entry, end: Entry) -> list[Entry]:
    """The known redirects that lead from `start` to `end`, if they do."""
    chain = [start]
    while (last := chain[-1]) is not end:
        redirects = last.state == "fetched" and last.status in REDIRECT_STATUSES
        following = frontier.books.get(last.redirect) if redirects and last.redirect else None
        if following is None or len(chain) > MAX_HOPS:
            return []
        chain.append(following)
    return chain
