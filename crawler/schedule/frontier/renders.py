"""A rendered page whose scripts or data did not all load. What it shows may be no more than "Loading"."""

from crawler.messages import Content, ResponseHead
from crawler.reasons import Reason
from crawler.schedule.frontier.graph import Frontier
from crawler.schedule.politeness.pace import backoff_s
from crawler.store.queries.urls import Entry
from crawler.web.rendering import unloaded_in

_MAX_EMPTY_BYTES = 100
"""As for a script shell."""
_SHRUNK_TO = 0.9


def hold_back_unloaded(frontier: Frontier, entry: Entry, page: ResponseHead, content: Content) -> bool:
    """Try the URL again or fail it, and return true, unless the page is worth storing as it is.

    Many whole pages have a tracker that never loads, so a failure alone proves nothing. With it must come next to no
    text, or less than the stored page has, which did not have that failure.
    """
    if not (unloaded := unloaded_in(page.head)):
        return False
    own = [each for each in unloaded if each.is_own]
    harmful = (own if content.text else unloaded) if len(content.text.encode()) <= _MAX_EMPTY_BYTES else []
    if not harmful and entry.is_page and (stored := frontier.pages.head_and_text_length(entry.id)):
        usual = {each.url for each in unloaded_in(stored[0])}
        harmful = [each for each in unloaded if each.url not in usual and len(content.text) < _SHRUNK_TO * stored[1]]
    retries = frontier.crawl.options.retries
    passing = [each for each in harmful or own if each.transient]
    if passing and entry.attempts < (retries if harmful else min(1, retries)):
        due_at = page.fetched_at + backoff_s(entry.attempts + 1)
        frontier.states.postpone(entry, due_at, f"to be tried again after: {Reason.DATA_NOT_LOADED}: {passing[0]}")
        return True
    if harmful:
        frontier.states.conclude(entry, "failed", Reason.DATA_NOT_LOADED, str(harmful[0]), status=page.status)
    return bool(harmful)
