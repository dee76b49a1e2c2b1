"""Every answer on its way to the frontier: which are good, which are doubtful, and which answer a probe."""

import math
import re
from collections.abc import Callable

from crawler.messages import REDIRECT_STATUSES, Content, Finding, Outcome, Result
from crawler.reasons import Fault, Reason
from crawler.schedule.frontier import outcomes
from crawler.schedule.frontier.graph import Frontier
from crawler.schedule.frontier.results import record_all
from crawler.schedule.health.likeness import Sample, redirect_likeness, sample_of
from crawler.schedule.health.probes import Probes, stored_sample
from crawler.schedule.health.site import NO_ANSWER, Doubt
from crawler.schedule.politeness.hosts import HostHeap, Lane
from crawler.schedule.politeness.robots import Origin
from crawler.store.queries.urls import Entry
from crawler.web.urls import origin_of, redirect_target

_MAX_HELD_BYTES = 64 * 2**20
_OWN_FAULTS = frozenset({Fault.TOO_LARGE, Fault.PRIVATE_ADDRESS, Fault.BAD_REQUEST})
_NUMBER = re.compile(r"\d+")
_BLOCKS = frozenset({401, 403, 429, 451})


class Triage:
    """Passes good answers on at once, and holds the doubtful until their site's health says what they mean."""

    def __init__(self, hosts: HostHeap, probes: Probes, has_cookie: outcomes.HasCookie) -> None:
        self._hosts = hosts
        self._probes = probes
        self._has_cookie = has_cookie
        self._held_bytes = 0

    def tick(self) -> None:
        if self._held_bytes:
            origins = (origin for lane in self._hosts.lanes() for origin in lane.origins.values())
            self._held_bytes = sum(doubt.size for origin in origins for doubt in origin.health.held.values())

    def take_probe(self, lane: Lane, outcome: Outcome, now: float) -> None:
        origin = lane.origin(origin_of(outcome.url))
        if origin.health.probe == outcome.url and not outcome.parsing:
            self._probes.answered(lane, origin, None if outcome.not_modified else _look_of(outcome), now)

    def take_outcome(self, lane: Lane, entry: Entry, outcome: Outcome, now: float) -> None:
        """For a pending URL whose response does not go to the parsers."""
        frontier, origin = lane.frontier, lane.origin(origin_of(entry.url))
        health, turn, status = origin.health, frontier.turn_of(entry), outcome.status

        def settle(entry: Entry) -> None:
            outcomes.settle(frontier, entry, outcome, self._has_cookie, now)

        if outcome.not_modified:
            health.note_success(turn)
            health.note_good(turn)
            self._probes.is_back(frontier, origin)
        elif outcome.fault in _OWN_FAULTS or _is_expected_file(frontier, entry, outcome):
            pass
        elif not (health.answered or frontier.urls.pages_of(entry.host)):
            # No page could be asked for as a probe. Retries come last and together, and would look like a dead site.
            if not (entry.attempts and status):
                origin.note(outcome, frontier, now)
        else:
            look = _look_of(outcome)
            if redirects := status in REDIRECT_STATUSES:
                health.note_redirect(look, turn)
            doubt = self._doubt(frontier, entry, look, _cause_of(outcome), settle)
            doubt.retry = outcome.transient and entry.attempts < frontier.crawl.options.retries
            doubt.blocked = outcome.fault is Fault.BLOCKED or status in _BLOCKS
            doubt.gone = not outcome.fault and (redirects or status in outcomes.GONE_STATUSES or status < 300)
            doubt.costly = not doubt.retry and bool(entry.is_page or outcome.transient or doubt.blocked)
            doubt.costly |= not doubt.retry and _is_in_chain(entry)
            self.hold(lane, origin, doubt)
            return
        settle(entry)

    def take_result(self, now: float, frontier: Frontier, entry: Entry, result: Result, wanted: bool) -> bool:
        """Return whether the result is to be recorded now. It is `wanted` if its URL is pending in this round."""
        lane = self._hosts.lane(frontier, entry.host)
        origin, content = lane.origin(origin_of(entry.url)), result.finding
        health = origin.health
        page = sample_of(entry.url, content) if isinstance(content, Content) else None
        if page and result.page.kind in ("json", "data"):
            page.emails = hash(result.body)  # JSON has no text to tell one answer from the next.
        if health.probe == entry.url:
            self._probes.answered(lane, origin, page or NO_ANSWER, now, content)
            return False
        if health.held or (len(lane.origins) > 1 and any(each.busy for each in lane.origins.values())):
            frontier.urls.hosts_with_news.add(entry.host)  # This may be the last answer that others waited for.
        if not wanted or entry.url in health.held:
            return False
        health.answered, turn = True, frontier.turn_of(entry)
        before = stored_sample(frontier, entry) if entry.is_page else None
        if page and before and (before.size, before.text) == (page.size, page.text):
            health.note_good(turn)
            self._probes.is_back(frontier, origin)
            return True
        cuts_chain = _leads_nowhere(entry, content, health.last_page) and _is_in_chain(entry)
        previous = health.last_page
        repeats = page is not None and health.repeats(page, turn)
        costly = cuts_chain or (before is not None and (repeats or page is None or page.size < before.size / 2))
        # A site may well have a few copies of a page. Two that differ by a ticket, or are both new, may be a wall.
        if repeats and page and previous:
            costly |= frontier.crawl.round > 0 or page.text != previous.text
        if repeats or costly or health.wary or (before and self._held_bytes < _MAX_HELD_BYTES):
            cause = "the same page for every URL" if page and page.size else "empty pages"
            doubt = self._doubt(frontier, entry, page or NO_ANSWER, cause, lambda _: record_all(frontier, [result]))
            doubt.costly, doubt.blocked, doubt.gone = costly, bool(page and page.size), True
            doubt.size = len(result.body) + (2 * page.size if page else 0)
            self._held_bytes += doubt.size
            self.hold(lane, origin, doubt)
            return False
        return not health.is_void(turn, doubtful=False)

    def hold_lifted_rules(self, lane: Lane, origin: Origin, outcome: Outcome, *either: Callable[[], object]) -> None:
        """A robots.txt that has gone is as doubtful as a page that has. `either` is how to believe it and void it."""
        doubt = Doubt(outcome.url, math.inf, _look_of(outcome), _cause_of(outcome), either[0], either[1])
        doubt.costly = doubt.gone = True
        self.hold(lane, origin, doubt)

    def hold(self, lane: Lane, origin: Origin, doubt: Doubt) -> None:
        frontier, health = lane.frontier, origin.health
        if health.believed_round == frontier.crawl.round:
            doubt.believe()
        elif health.away or health.is_void(doubt.turn, doubtful=True):
            doubt.void()
        else:
            was_alarmed = health.alarm
            health.hold(doubt, frontier.turn)
            if health.alarm and not was_alarmed:
                self._probes.recall(origin)
        frontier.urls.hosts_with_news.add(origin.host)

    def _doubt(
        self, frontier: Frontier, entry: Entry, look: Sample | str, cause: str, settle: Callable[[Entry], None]
    ) -> Doubt:
        url, host, asked_in = entry.url, entry.host, frontier.crawl.round

        def void() -> None:
            if entry := frontier.urls.get(url):
                frontier.states.forgive(entry)
            frontier.urls.hosts_with_news.add(host)

        def believe() -> None:
            if (entry := frontier.urls.get(url)) and entry.state == "pending" and frontier.crawl.round == asked_in:
                settle(entry)
            frontier.urls.hosts_with_news.add(host)

        return Doubt(url, frontier.turn_of(entry), look, cause, believe, void)


def _is_expected_file(frontier: Frontier, entry: Entry, outcome: Outcome) -> bool:
    """Where pages were expected, a run of answers that are none may be a wall in JSON, or an empty one."""
    is_file = 200 <= outcome.status < 300 and not (outcome.fault or entry.is_page)
    return is_file and (outcome.only_status or entry.role == "asset" or frontier.crawl.options.media)


def _is_in_chain(entry: Entry) -> bool:
    """Where each page of a list leads to the next, so few URLs are pending that a wall may never make a run."""
    shapes = {_NUMBER.sub("0", url.partition("?")[0]) for url in (entry.url, entry.found_on)}
    return len(shapes) == 1 and not entry.hops


def _leads_nowhere(entry: Entry, content: Finding, before: Sample | None) -> bool:
    if not isinstance(content, Content) or content.requests or content.findings.get("items"):
        return False
    links_before = before.links or 0 if before and before.url == entry.found_on else 0
    return not content.links or 2 * content.links.count("\n") < links_before


def _look_of(outcome: Outcome) -> str:
    if outcome.status in REDIRECT_STATUSES and (target := redirect_target(outcome.url, outcome.location or b"")):
        return f"{outcome.status} to {redirect_likeness(outcome.url, outcome.status, target)}"
    return NO_ANSWER if outcome.fault or outcome.transient else str(outcome.status)


def _cause_of(outcome: Outcome) -> str:
    if outcome.fault:
        return outcome.detail if outcome.fault is Fault.BLOCKED else outcome.fault.value
    return "every URL redirects" if outcome.status in REDIRECT_STATUSES else Reason.HTTP.of(outcome.status)
