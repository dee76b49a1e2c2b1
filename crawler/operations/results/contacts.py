"""How complete a contact sheet is."""

from collections import Counter

from msgspec import Struct

from crawler.operations.results import reading
from crawler.store.database import Database


class Shortfall(Struct):
    """The rows that have no address for one reason."""

    reason: str
    count: int
    example: str
    """The first one's seed."""


class ContactCounts(Struct):
    """Of the rows of `sites`. Those with an address and the shortfalls add up to all."""

    rows: int = 0
    with_address: int = 0
    with_phone: int = 0
    shortfalls: list[Shortfall] = []
    """The largest first."""


def contact_counts(db: Database, name: str) -> ContactCounts:
    """It reads the whole table, so it takes as long as an export."""
    counts, examples = ContactCounts(), dict[str, str]()
    reasons: Counter[str] = Counter()
    for row in reading.table(db, name, "sites").dicts():
        counts.rows += 1
        counts.with_phone += bool(row["phones"])
        if row["best_email"]:
            counts.with_address += 1
        else:
            reasons[row["reason"]] += 1
            examples.setdefault(row["reason"], row["seed"])
    counts.shortfalls = [Shortfall(reason, count, examples[reason]) for reason, count in reasons.most_common()]
    return counts
