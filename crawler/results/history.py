"""The `history` table: `changes` for every round that is kept, the latest first."""

from datetime import UTC, datetime

from msgspec.structs import astuple

from crawler.results.changes import COLUMNS, change_of
from crawler.results.table import Columns, ResultTable, Rows, Source
from crawler.store.queries.changes import changes_as_found, kept_rounds


def _rows(source: Source, _: Columns) -> Rows:
    for number in kept_rounds(source.db, source.crawl, source.crawl.round + 1):
        for row in changes_as_found(source, number):
            started = datetime.fromtimestamp(row[3], UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
            yield number, started, *astuple(change_of(source, row))


TABLE = ResultTable(
    "History",
    "Each page that a kept recrawl found new, changed or gone, the latest first.",
    {"round": int, "round_started_at": str, **COLUMNS},
    _rows,
    chinese=("变更历史", "历次重新抓取发现的新增、变更或消失的页面，最近的排在前面。"),
)
