"""What a response that is no new page, or no response, does to its URL: a redirect, another try, or the end."""

from collections.abc import Callable
from typing import NamedTuple

from crawler.messages import REDIRECT_STATUSES, Outcome
from crawler.reasons import Fault, Reason
from crawler.request import redirected_key
from crawler.schedule.frontier.fallbacks import try_home_page, try_twin
from crawler.schedule.frontier.graph import MAX_HOPS, Frontier
from crawler.schedule.frontier.results import drop_page
from crawler.schedule.politeness.pace import backoff_s
from crawler.schedule.sharding.messages import Edges, LoopFound
from crawler.store.queries.urls import Entry, State
from crawler.store.shards import shard_of
from crawler.web.urls import host_of, normalize, redirect_target

MAX_REVISITS = 2
"""How often a redirect may lead back to a URL that we now have a cookie for."""

GONE_STATUSES = (404, 410)

HasCookie = Callable[[Frontier, str], object]


class Refusal(NamedTuple):
    """Why a URL is not fetched, or gave no response."""

    state: State
    reason: str
    detail: str | None = None
    fault: Fault | None = None


def refusal_for(fault: Fault | None, detail: str, reason: str | None = None) -> Refusal:
    state: State = "skipped" if fault is Fault.PRIVATE_ADDRESS and not reason else "failed"
    return Refusal(state, reason or str(fault), detail.replace("\0", "")[:500] or None, fault)


def settle(frontier: Frontier, entry: Entry, outcome: Outcome, has_cookie: HasCookie, now: float) -> None:
    states, status = frontier.states, outcome.status
    if outcome.transient and entry.attempts < frontier.crawl.options.retries and not outcome.turns_check_away:
        cause = outcome.fault or Reason.HTTP.of(status)
        states.postpone(entry, now + backoff_s(entry.attempts + 1), f"to be tried again after: {cause}")
    elif outcome.not_modified and (stored := frontier.pages.about(entry)):
        states.set_page(entry, True, unchanged=True)
        states.conclude(entry, "fetched", status=stored.status, redirect=entry.redirect)
    elif outcome.fault:
        refuse(frontier, entry, refusal_for(outcome.fault, outcome.detail), status or None)
    elif 200 <= status < 300 and outcome.only_status:
        # Unless it has come within the crawl's reach meanwhile: then it stays pending, to be read.
        if frontier.admission.only_asks(entry):
            drop_page(frontier, entry)
            states.conclude(entry, "fetched", Reason.ONLY_CHECKED, status=status)
    elif 200 <= status < 300:
        drop_page(frontier, entry)
        states.conclude(entry, "fetched", detail=outcome.detail or "not a text page", status=status)
    elif status in REDIRECT_STATUSES and outcome.location is not None:
        drop_page(frontier, entry)
        if target := redirect_target(entry.url, outcome.location):
            frontier.path_sessions.take_redirect(entry.url, outcome.location, target)
        _redirect(frontier, entry, status, target, has_cookie)
    elif entry.role == "guessed sitemap" and not outcome.transient:
        drop_page(frontier, entry)
        states.conclude(entry, "skipped", Reason.NO_SITEMAP, status=status)
    else:
        if status in GONE_STATUSES:
            drop_page(frontier, entry)
            if try_home_page(frontier, entry, status, Reason.HTTP.of(status)):
                return
        states.conclude(entry, "failed", Reason.HTTP.of(status), status=status)


def refuse(frontier: Frontier, entry: Entry, refusal: Refusal, status: int | None = None) -> None:
    if (
        refusal.state == "failed"
        and refusal.fault not in (None, Fault.DNS, Fault.BLOCKED)
        and (twin := _http_twin(entry))
    ):
        frontier.states.conclude(entry, "skipped", Reason.NO_HTTPS, refusal.detail, status=status, redirect=twin)
        frontier.offer(frontier.hop(entry, [twin]))
    elif refusal.fault is not Fault.DNS or entry.is_page or not try_twin(frontier, entry, refusal.detail):
        # One that was not asked for keeps its last known redirect.
        frontier.states.conclude(entry, *refusal[:3], status=status, redirect=None if refusal.fault else entry.redirect)


def _http_twin(entry: Entry) -> str | None:
    """What is left to try of a seed whose https was only our guess."""
    is_guess = entry.role == "bare seed" and not entry.is_page
    twin = normalize("http" + entry.url.removeprefix("https")) if is_guess else None
    return twin and redirected_key(entry.url, twin, 307)


def _redirect(frontier: Frontier, entry: Entry, status: int, target: str | None, has_cookie: HasCookie) -> None:
    if target is None:
        frontier.states.conclude(
            entry, "failed", Reason.BAD_REDIRECT, "its target is not an http or https URL", status=status
        )
    elif entry.hops >= MAX_HOPS:
        frontier.states.conclude(entry, "failed", Reason.TOO_MANY_REDIRECTS, status=status)
    else:
        target = redirected_key(entry.url, target, status)
        frontier.note_redirect(entry, target)
        frontier.states.conclude(entry, "fetched", status=status, redirect=target)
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
        frontier.states.insist_on_https(start)
        frontier.try_again(start)
    elif loop := _loop_from(frontier, start, edges.found_on):
        if start.revisits < MAX_REVISITS and (
            has_cookie(frontier, target) or frontier.path_sessions.address_of(target)
        ):
            frontier.try_again(start, revisit=True)
        else:
            for member in loop:
                frontier.router.send(shard_of(member.host), LoopFound(edges.crawl_key, member.url))


def fail_in_loop(frontier: Frontier, url: str) -> None:
    if (entry := frontier.urls.get(url)) and _redirects(entry):
        frontier.states.fail_in_loop(entry)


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
