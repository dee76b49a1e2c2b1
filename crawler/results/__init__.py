"""A crawl's result tables. Each is a module here whose `TABLE` is a `ResultTable`, and a line in `TABLES`."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from crawler.results.table import ResultTable

TABLES = (
    "urls",
    "pages",
    "items",
    "problems",
    "links",
    "broken",
    "link_warnings",
    "emails",
    "sites",
    "keywords",
    "words",
    "articles",
    "trends",
    "changes",
    "history",
)


def declaration(name: str) -> "ResultTable":
    """A table's module is imported only now, so that the tables cost a crawl nothing."""
    if name not in TABLES:
        from crawler.errors import UsageError
        from crawler.inputs.options import unknown_key

        raise UsageError(f"{unknown_key(name, TABLES, 'table')} (the tables are {', '.join(TABLES)})")
    table: ResultTable = import_module(f"{__name__}.{name}").TABLE
    return table
