"""The `keywords` table. As with words, a text counts once however many pages have it."""

from crawler.results.table import Columns, ResultTable, Rows, Source


def _rows(source: Source, _: Columns) -> Rows:
    for url, _depth, keyword, count, context in source.findings(
        "keywords", "keyword", "count", "context", copies=False
    ):
        yield keyword, url, count, context


TABLE = ResultTable(
    "Keywords",
    "Each page that has one of the crawl's keywords.",
    {"keyword": str, "url": str, "count": int, "context": str},
    _rows,
    searched=["keyword", "context"],
)
