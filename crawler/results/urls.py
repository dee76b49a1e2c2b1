"""The `urls` table."""

from crawler.results.table import Columns, ResultTable, Rows, Source


def _rows(source: Source, _: Columns) -> Rows:
    return source.urls("state", "status", "reason", "depth", "found_on", "redirect", "detail")


TABLE = ResultTable(
    "URLs",
    "Every URL in scope, and what became of it.",
    {
        "url": str,
        "state": str,
        "status": int,
        "reason": str,
        "depth": int,
        "found_on": str,
        "redirects_to": str,
        "detail": str,
    },
    _rows,
    searched=["url"],
)
