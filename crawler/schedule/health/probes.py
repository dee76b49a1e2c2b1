"""The one question: does a page of this site that worked still work?"""

import math
import time

from crawler.messages import Content, Finding, Recall
from crawler.reasons import Fault, Reason
from crawler.schedule.frontier.admission import WANTED
from crawler.schedule.frontier.graph import Frontier
from crawler.schedule.frontier.outcomes import Refusal
from crawler.schedule.frontier.results import drop_page
from crawler.schedule.health.likeness import SAMPLE_CHARS, Sample, alike
from crawler.schedule.health.site import BELIEVED_AFTER_S, Doubt, SiteHealth
from crawler.schedule.politeness.hosts import HostHeap, Lane
from crawler.schedule.politeness.robots import Origin, RobotsCache
from crawler.store.queries import events, outages
from crawler.store.queries.urls import Entry

_FIRST_PAGES = 6
_UNDONE_PAGES = 16
_PARSE_WAIT_S = 30.0
_PROBES_BEFORE_BELIEF = 3
"""An outage from an earlier run is believed only if this run has seen it too."""
_STRIDE = 7919


class Probes:
    """Chooses the pages to ask for again, and judges a site by their answers."""

    def __init__(self, hosts: HostHeap, robots: RobotsCache, recalls: list[Recall]) -> None:
        self._hosts = hosts
        self._robots = robots
        self._recalls = recalls

    def recall(self, origin: Origin) -> None:
        self._recalls.append(Recall(origin.host))

    def next_probe(self, lane: Lane, now: float, *, dry: bool) -> Entry | None:
        """`dry` says that the lane has nothing else to fetch, and nothing in flight."""
        frontier = lane.frontier
        for origin in list(lane.origins.values()):
            health = origin.health
            if dry and health.held and not health.alarm:
                health.run_dry()
            if not health.alarm or not frontier.urls.queue_of(origin.host, 1):
                continue
            if now < health.probe_at:
                lane.due_at = min(lane.due_at, health.probe_at)
            elif entry := self._choose(frontier, origin, health.alarm):
                return entry
            elif _has_unwritten_page(frontier, health):
                lane.due_at = now
            else:
                health.witness = None
                self._works(frontier, origin, frontier.turn)
        return None

    def sent(self, frontier: Frontier, health: SiteHealth, url: str, at: float) -> None:
        health.probe, health.probe_at = url, at + frontier.crawl.options.timeout + _PARSE_WAIT_S
        if not health.canary_worked:
            health.probe_turn = frontier.next_turn()

    def answered(
        self, lane: Lane, origin: Origin, look: Sample | str | None, now: float, finding: Finding | None = None
    ) -> None:
        """`look` is none if the page has not changed."""
        frontier, health = lane.frontier, origin.health
        url, alarm, witness = health.probe, health.alarm, health.witness
        assert url and alarm
        health.probe, health.probe_at = None, 0.0
        frontier.urls.hosts_with_news.add(origin.host)
        if witness and health.canary_worked:
            if look is None or not witness.is_like(look):
                self._undo(frontier, origin, witness.look)
                health.witness = None
                health.void()
            self._works(frontier, origin, health.probe_turn)
        elif look is None or self._is_good(frontier, origin, url, look, finding):
            health.canary = url
            if witness and witness.url != url and witness.turn < math.inf and "#" not in witness.url:
                health.canary_worked = True
            else:
                if witness and "#" in witness.url and (witness.blocked or _is_redirect(witness.look)):
                    self._ask_once_more(frontier, origin, witness)
                self._works(frontier, origin, frontier.turn if health.away else health.probe_turn)
        else:
            if not health.away:
                self._undo(frontier, origin, look)
            health.fails(now)
            self._note_outage(frontier, origin, alarm, now)

    def _ask_once_more(self, frontier: Frontier, origin: Origin, witness: Doubt) -> None:
        """A probe is a plain GET, so other requests go out anew, to show whether the spell ended before it came."""
        health = origin.health
        if health.asked_twice is None or not witness.is_like(health.asked_twice):
            health.asked_twice, health.witness = witness.look, None
            self._undo(frontier, origin, witness.look)
            health.void()

    def is_back(self, frontier: Frontier, origin: Origin) -> None:
        if origin.health.wary and not origin.health.alarm:
            origin.health.wary = False
            if origin.name in frontier.outages:
                events.record(frontier.db, frontier.crawl, time.time(), "back", origin.name)
            frontier.outages.discard(origin.name)
            outages.end(frontier.db, frontier.crawl.id, origin.name)

    def _works(self, frontier: Frontier, origin: Origin, turn: int) -> None:
        # The errors were the URLs' own, or are over: they are no cause to go slowly.
        if (pace := self._hosts.get(origin.host).pace).rests_in_a_row == 0:
            pace.strain = 0
        origin.health.works(turn)
        self.is_back(frontier, origin)
        frontier.urls.hosts_with_news.add(origin.host)

    def _note_outage(self, frontier: Frontier, origin: Origin, alarm: Doubt, now: float) -> None:
        health, crawl, date = origin.health, frontier.crawl, self._hosts.clock.date
        wait = outages.Wait("blocked" if alarm.blocked else "away", origin.name, alarm.cause, date(now))
        wait.until, health.wary = date(health.probe_at), True
        if origin.name not in frontier.outages:
            events.record(
                frontier.db, crawl, date(now), "blocked" if alarm.blocked else "away", f"{origin.name} ({alarm.cause})"
            )
        frontier.outages.add(origin.name)
        since = outages.note(frontier.db, crawl.id, origin.host, wait)
        if date(now) - since < BELIEVED_AFTER_S or health.failed_probes < _PROBES_BEFORE_BELIEF:
            return
        health.works(frontier.turn)
        if alarm.gone and crawl.round:
            health.believed_round = crawl.round
        else:
            reason = Fault.BLOCKED if alarm.blocked else Reason.HOST_GIVEN_UP
            origin.refuse(Refusal("failed", reason, f"for a day: {alarm.cause}"), frontier, now)

    def _choose(self, frontier: Frontier, origin: Origin, alarm: Doubt) -> Entry | None:
        """None if no page could tell a bad day from these answers."""
        health, db, crawl = origin.health, frontier.db, frontier.crawl
        if health.canary_worked and health.witness:
            return frontier.urls.get(health.witness.url)
        first = outages.pages_of(db, crawl.id, origin.name, SAMPLE_CHARS, _FIRST_PAGES)
        if _stands_alone(first, alarm):
            return None
        # A cache may keep the home page up while all else is down. But it is the page that outlives a new layout.
        last = int(len(first) > 2 and not (alarm.look in ("404", "410") or _is_move(alarm.look)))
        first = first[last:] + first[:last]
        # The page that is asked for may itself have gone, so every other probe is for another.
        others = []
        if health.failed_probes % 2:
            skipped = last + health.failed_probes * _STRIDE % max(1, frontier.urls.pages_of(origin.host) - last)
            others = outages.pages_of(db, crawl.id, origin.name, SAMPLE_CHARS, 1, skipped)
        urls = [row[0] for row in (*others, *first) if not alarm.is_like(Sample(*row))]
        if health.canary and not others:
            urls.insert(0, health.canary)
        rules = None if crawl.options.ignore_robots else self._robots.known_rules(frontier, origin)
        for url in urls:
            entry = frontier.urls.get(url)
            fit = entry and entry.is_page and not frontier.is_taken(entry)
            if entry and fit and frontier.admission.judge(entry) == WANTED and (rules is None or rules.allows(url)):
                return entry
        return None

    def _is_good(
        self, frontier: Frontier, origin: Origin, url: str, look: Sample | str, finding: Finding | None
    ) -> bool:
        """For a page that has changed."""
        health, entry = origin.health, frontier.urls.get(url)
        before = stored_sample(frontier, entry) if entry and entry.is_page else None
        if isinstance(look, Sample) and before and alike(look, before):
            return True
        doubts = [each for each in (health.alarm, *health.held.values()) if each and each.url != url]
        if any(each.is_like(look) for each in doubts):
            return False
        if isinstance(look, Sample) and isinstance(finding, Content):
            # A site that is away may change its story: from an error to an apology, say.
            withered = not finding.links and before is not None and look.size < before.size / 2
            redesigned = bool(health.held) and all(isinstance(each.look, Sample) for each in doubts)
            only_page = frontier.urls.pages_of(origin.host) == 1
            return not (_is_blank(finding) or finding.not_found) and (not withered or redesigned or only_page)
        # A site that has moved sends each URL its own way.
        others_redirect = any(_is_redirect(each.look) for each in doubts)
        return _is_move(look) or (_is_redirect(look) and others_redirect)

    def _undo(self, frontier: Frontier, origin: Origin, wall: Sample | str) -> None:
        """The first of a run of like pages had nothing to be like, and was recorded."""
        if isinstance(wall, Sample):
            for row in outages.last_pages_of(frontier.db, frontier.crawl.id, origin.name, SAMPLE_CHARS, _UNDONE_PAGES):
                entry = frontier.urls.get(row[0])
                is_fresh = entry and entry.state == "fetched" and entry.round == frontier.crawl.round and not entry.calm
                if entry and is_fresh and alike(Sample(*row), wall):
                    drop_page(frontier, entry)
                    frontier.try_again(entry)


def stored_sample(frontier: Frontier, entry: Entry) -> Sample | None:
    row = outages.page(frontier.db, entry.id, SAMPLE_CHARS)
    return Sample(*row) if row else None


def _stands_alone(pages: list[tuple[str, int, str]], alarm: Doubt) -> bool:
    """A site of one page has no other to ask, so what it says on purpose is a change: a new page, a move, a 410."""
    deliberate = alarm.look.size > 0 if isinstance(alarm.look, Sample) else alarm.look == "410" or _is_move(alarm.look)
    return deliberate and len({row[1:] for row in pages}) == 1 and any(row[0] == alarm.url for row in pages)


def _has_unwritten_page(frontier: Frontier, health: SiteHealth) -> bool:
    """It can serve as a probe once this step is committed."""
    entry = frontier.urls.get(health.last_page.url) if health.last_page else None
    return entry is not None and frontier.pages.is_unwritten(entry)


def _is_blank(content: Content) -> bool:
    return not (content.text or content.links or content.script_shell)


def _is_redirect(look: Sample | str) -> bool:
    return isinstance(look, str) and look.startswith("30")


def _is_move(look: Sample | str) -> bool:
    return isinstance(look, str) and look.startswith(("301", "308"))
