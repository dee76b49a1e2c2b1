"""The `links` table."""

from crawler.results.table import Columns, ResultTable, Rows, Source


def _rows(source: Source, _: Columns) -> Rows:
    for batch in source.link_batches("followed", "nofollow"):
        yield from ((url, target) for url, targets in batch for target in targets)


TABLE = ResultTable(
    "Links",
    "Each link on each page, in scope or not.",
    {"url": str, "target": str},
    _rows,
    chinese=("链接", "每个页面上的每个链接，无论是否在抓取范围内。"),
)
