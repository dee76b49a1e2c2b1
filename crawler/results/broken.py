"""The `broken` table: each link that would let a reader down, with the page that holds it."""

from crawler.results.link_scan import judged_links, with_texts
from crawler.results.table import Columns, ResultTable, Rows, Source

COLUMNS: Columns = {"url": str, "target": str, "status": int, "reason": str, "final_url": str, "text": str}


def _rows(source: Source, _: Columns) -> Rows:
    broken = (link for link in judged_links(source) if link.verdict == "broken")
    return ((*link[:5], text) for link, text in with_texts(source, broken))


TABLE = ResultTable(
    "Broken links", "Each link that failed, and the page that holds it.", COLUMNS, _rows, searched=["url", "target"]
)
