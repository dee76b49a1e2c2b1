"""The only writer of a URL's state. `ALLOWED` is every change that there is, and any other is a bug that raises."""

from typing import Literal

from crawler.reasons import Reason
from crawler.store.queries.urls import FIRST, LAST, Entry, Role, State, UrlTable

Verdict = tuple[State, str | None] | tuple[State, str, str]
"""A state and its reason, and perhaps a detail."""

Cause = Literal["judged", "postponed", "concluded", "reopened", "looped"]

_UNFETCHED = frozenset({"pending", "skipped", "outside"})

ALLOWED: dict[Cause, tuple[frozenset[str], frozenset[str]]] = {
    # Cause: (from, to)
    "judged": (_UNFETCHED, _UNFETCHED),
    "postponed": (frozenset({"pending"}), frozenset({"pending"})),
    "concluded": (frozenset({"pending"}), frozenset({"fetched", "failed", "skipped"})),
    "reopened": (_UNFETCHED | {"fetched", "failed"}, _UNFETCHED),
    "looped": (frozenset({"fetched"}), frozenset({"failed"})),
}


class UrlStates:
    """Changes the entries of one crawl, and has its table write them back."""

    def __init__(self, table: UrlTable) -> None:
        self._table = table
        self.round = 0

    def add(self, entry: Entry, verdict: Verdict) -> None:
        entry.round = self.round
        self._table.add(entry, *verdict)

    def judge(self, entry: Entry, verdict: Verdict) -> None:
        """The crawl's scope, filters or limits have decided anew."""
        entry.round = self.round
        self._change("judged", entry, *verdict)

    def postpone(self, entry: Entry, due_at: float, detail: str) -> None:
        """A try has failed, and another is due."""
        entry.attempts, entry.due_at = entry.attempts + 1, due_at
        self._change("postponed", entry, "pending", None, detail)

    def forgive(self, entry: Entry) -> None:
        """Its tries failed through no fault of its own."""
        if entry.state == "pending" and entry.attempts:
            entry.attempts = 0
            self._change("postponed", entry, "pending", None)

    def leave_to_browser(self, entry: Entry) -> None:
        """Behind the plain downloads, which so need not wait for a browser."""
        entry.role, entry.priority = "script shell", LAST
        self._change("postponed", entry, "pending", None, "to be loaded in a browser")

    def conclude(
        self,
        entry: Entry,
        state: State,
        reason: str | None = None,
        detail: str | None = None,
        *,
        status: int | None = None,
        redirect: str | None = None,
    ) -> None:
        """The site has had its say, for this round."""
        entry.status, entry.redirect, entry.round = status, redirect, self.round
        self._change("concluded", entry, state, reason, detail)

    def reopen(self, entry: Entry, verdict: Verdict, *, revisit: bool = False) -> None:
        """It is to be asked for afresh. A `revisit` is by a redirect that has led back to it."""
        entry.revisits = (entry.revisits if entry.round >= self.round else 0) + revisit
        entry.status, entry.attempts, entry.due_at, entry.round = None, 0, 0.0, self.round
        self._change("reopened", entry, *verdict)

    def pass_over(self, entry: Entry) -> None:
        """It stays as it is for this round."""
        entry.round = self.round
        self._table.touch(entry)

    def insist_on_https(self, entry: Entry) -> None:
        """A bare seed's scheme is a guess no more."""
        entry.role, entry.redirect = "page", None

    def fail_in_loop(self, entry: Entry) -> None:
        self._change("looped", entry, "failed", Reason.REDIRECT_LOOP)

    def rank(self, entry: Entry, depth: int, hops: int, found_on: str, role: Role) -> None:
        entry.depth, entry.hops, entry.found_on, entry.role = depth, hops, found_on, role
        self._table.touch(entry)

    def prefer(self, entry: Entry) -> None:
        if entry.priority != FIRST:
            entry.priority = FIRST
            self._table.touch(entry)

    def move_on(self, entry: Entry, target: str) -> None:
        """A page that has just been concluded sends its reader elsewhere."""
        entry.redirect = target

    def trust(self, entry: Entry, priority: int) -> None:
        """A page that is in no doubt links to a doubtful URL."""
        entry.priority = priority
        self._table.touch(entry)

    def set_page(self, entry: Entry, is_page: bool, *, unchanged: bool = False) -> None:
        """Whether the URL gives a page, and whether a recrawl found that as it was. A change of state must follow."""
        if is_page != entry.is_page:
            self._table.count_page(entry.host, is_page - entry.is_page)
        entry.is_page, entry.calm = int(is_page), entry.calm + 1 if unchanged else 0

    def _change(self, cause: Cause, entry: Entry, state: State, reason: str | None, detail: str | None = None) -> None:
        sources, targets = ALLOWED[cause]
        if entry.state not in sources or state not in targets:
            raise AssertionError(f"{entry.url} cannot be {cause} from {entry.state} to {state}")
        self._table.move(entry, state, reason, detail)
