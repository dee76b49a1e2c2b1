"""Admission in a link check: a URL that a crawl would leave alone is asked for once, and its answer is not read."""

from crawler.reasons import Reason
from crawler.schedule.frontier.admission import WANTED, Admission
from crawler.schedule.frontier.states import Verdict
from crawler.store.queries.urls import Entry
from crawler.web.actions import action_reason

_NOT_CRAWLED = frozenset(
    {Reason.MEDIA, Reason.NOT_INCLUDED, Reason.DEPTH_LIMIT, Reason.PAGE_LIMIT, Reason.HOST_PAGE_LIMIT}
)


class CheckAdmission(Admission):
    """Wants every URL that a page of the crawl refers to."""

    def judge(self, entry: Entry) -> Verdict:
        if not self._is_only_asked(verdict := super().judge(entry)):
            return verdict
        if self._excluded and self._excluded(entry.url):
            return "skipped", Reason.EXCLUDED
        if action := action_reason(entry.url):
            return "skipped", action
        return ("skipped", Reason.CANCELLED) if self._crawl.state == "cancelled" else WANTED

    def only_asks(self, entry: Entry) -> bool:
        return self._is_only_asked(super().judge(entry))

    def _is_only_asked(self, verdict: Verdict) -> bool:
        return self._options.check_links == "all" if verdict[0] == "outside" else verdict[1] in _NOT_CRAWLED
