"""The `emails` table."""

from itertools import groupby
from operator import itemgetter

from crawler.results.table import Columns, ResultTable, Rows, Source
from crawler.store.scratch import sorted_rows


def _rows(source: Source, _: Columns) -> Rows:
    in_order = sorted_rows(source.findings("emails", "email", "context"), itemgetter(2, 1, 0), [False] * 3)
    for email, group in groupby(in_order, itemgetter(2)):
        found = list(group)
        yield email, found[0][0], len(found), found[0][3], [row[0] for row in found]


TABLE = ResultTable(
    "Contacts",
    "Each email address, with the page on which it was first found.",
    {"email": str, "url": str, "page_count": int, "context": str, "pages": list},
    _rows,
    searched=["email"],
)
