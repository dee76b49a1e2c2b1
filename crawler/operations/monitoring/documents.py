"""The PDF, Word and Excel files that a crawl met and did not read."""

from crawler.reasons import Reason
from crawler.store.database import Database
from crawler.store.queries import documents
from crawler.store.queries.crawls import get_crawl
from crawler.web.kinds import DOCUMENT_KINDS, DOCUMENT_PASSED_OVER, KINDS


def documents_passed_over(db: Database, name: str) -> int:
    """Those skipped for their names, and those that were fetched and turned out to be documents."""
    crawl = get_crawl(db, name)
    if crawl.options.documents or crawl.options.check_links:
        return 0
    endings = [ending for kind in DOCUMENT_KINDS for ending in KINDS[kind].endings.split()]
    skipped = documents.count_by_ending(db, crawl.id, Reason.MEDIA.value, endings)
    return skipped + documents.count_by_detail(db, crawl.id, DOCUMENT_PASSED_OVER)
