"""The `problems` table."""

from crawler.results.table import Columns, ResultTable, Rows, Source
from crawler.store.queries import items
from crawler.store.scratch import sorted_rows
from crawler.web.hosts import without_www
from crawler.web.urls import host_of

DROPPED = (
    "a request was dropped, as another has its method, URL and body, with another callback or meta "
    "(to keep both: repeat=True, or Scrapy's dont_filter=True)"
)


def dropped_example(asked_by: str, callback: str) -> str:
    return f"for {callback or 'the default callback'}, " + (f"from {asked_by}" if asked_by else "as a seed")


def _rows(source: Source, _: Columns) -> Rows:
    yield from items.rows_by_url(source, "problems", "problem", "example")
    dropped = (
        (url, DROPPED, dropped_example(asked_by, callback))
        for url, asked_by, callback in items.dropped_requests(source.db, source.crawl)
        if source.host is None or without_www(host_of(url)) == without_www(source.host)
    )
    yield from sorted_rows(dropped, tuple, [False] * 3)


TABLE = ResultTable(
    "Problems",
    "Each page on which a rule or a spider's callback went wrong, and each request that was dropped.",
    {"url": str, "problem": str, "example": str},
    _rows,
    chinese=("提取问题", "规则或爬虫回调出错的每个页面，以及被丢弃的每个请求。"),
)
