"""The `link_warnings` table: links that are not broken, and yet are worth a look."""

from crawler.results.link_scan import judged_links
from crawler.results.table import Columns, ResultTable, Rows, Source


def _rows(source: Source, _: Columns) -> Rows:
    return (link for link in judged_links(source) if link.verdict != "broken")


TABLE = ResultTable(
    "Link warnings",
    "Each link that has moved for good or could not be judged, and the page that holds it.",
    {"url": str, "target": str, "status": int, "reason": str, "final_url": str, "verdict": str},
    _rows,
    searched=["url", "target"],
    chinese=("链接提醒", "已永久跳转或无法判断的链接，以及它所在的页面。"),
)
