"""A crawl with no focus on contacts spends nothing on clues, so its few pages that matter are read when asked for."""

import msgspec

from crawler.messages import Clue
from crawler.results.stamps import stamp_of
from crawler.store.queries import kept
from crawler.store.queries.bodies import stored_page
from crawler.store.queries.clues import PageFacts
from crawler.store.queries.source import Source

_decode = msgspec.json.Decoder(list[Clue]).decode


def late_clues(source: Source, page: PageFacts, url: str) -> list[Clue]:
    stamp = stamp_of(page.fetched_at)
    if (known := kept.late_clues(source.db, page.id, stamp)) is not None:
        return _decode(known)
    from crawler.parse.extractors.contacts import find_clues
    from crawler.parse.readers import read_document

    keeper = kept.Keeper(source)
    if (stored := stored_page(source, url)) is None:
        return []
    found = find_clues(read_document(url, stored.body(), stored.content_type, stored.kind))
    keeper.keep_late_clues(page.id, stamp, msgspec.json.encode(found).decode())
    return found
