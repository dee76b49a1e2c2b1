"""The `broken` table: each link, on a page or in a sitemap, whose target failed or redirects to a URL that failed."""

from collections.abc import Iterator

from crawler.results.table import Columns, ResultTable, Rows, Source
from crawler.store.database import Row
from crawler.store.scratch import rows_by_key


def _failures(source: Source) -> Iterator[Row]:
    for url in source.of_all_hosts().failed_or_redirected():
        if (end := source.landing(url)).state == "failed":
            yield url, end.status, end.reason, None if end.url == url else end.url


def _rows(source: Source, _: Columns) -> Rows:
    with rows_by_key(_failures(source)) as failures:
        for batch in source.link_batches("followed", "nofollow", "listed") if failures.count else ():
            failed = failures.among({target for _, targets in batch for target in targets})
            yield from ((url, *failed[target]) for url, targets in batch for target in targets if target in failed)


TABLE = ResultTable(
    "Broken links",
    "Each link that failed, and the page that holds it.",
    {"url": str, "target": str, "status": int, "reason": str, "final_url": str},
    _rows,
    searched=["target"],
)
