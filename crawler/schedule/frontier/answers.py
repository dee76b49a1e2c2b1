"""Which sites have given what a contact sheet came for, so that `--until-address` can leave them."""

from crawler.messages import ClueKind, Content
from crawler.store.database import Database
from crawler.store.queries import clues, sites
from crawler.store.queries.urls import FIRST, Entry
from crawler.web.hosts import site_of, without_www

_NOTHING, _ADDRESS = -1, 0
_MAX_CACHED_SITES = 50_000


class Answers:
    """By site, the weight of its best `ClueKind.ANSWER`."""

    def __init__(self, db: Database, crawl_id: int) -> None:
        self._db = db
        self._crawl_id = crawl_id
        self._weights: dict[str, int] = {}

    def note(self, content: Content) -> None:
        """Before the page is in the store."""
        for site, kind, weight in content.findings.get("clues", ()):
            if kind == ClueKind.ANSWER:
                self._weights[site] = max(self._weight(site), weight)

    def is_needless(self, entry: Entry) -> bool:
        """After an address, contact pages may still give a better one, or a phone number."""
        weight = self._weight(site_of(entry.url)) if entry.depth else _NOTHING
        return (weight > _ADDRESS or (weight == _ADDRESS and entry.priority != FIRST)) and not self._is_shared(entry)

    def _weight(self, site: str) -> int:
        if site not in self._weights:
            if len(self._weights) >= _MAX_CACHED_SITES:
                self._weights.clear()
            stored = clues.best_answer(self._db, self._crawl_id, site)
            self._weights[site] = _NOTHING if stored is None else stored
        return self._weights[site]

    def _is_shared(self, entry: Entry) -> bool:
        """One seed's answer is not its neighbour's."""
        site = without_www(entry.host)
        return any(len(sites.scope_folders(self._db, self._crawl_id, site, kind, 2)) > 1 for kind in ("seed", "moved"))
