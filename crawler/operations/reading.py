"""Reading a crawl's tables."""

from crawler.export.tables import TABLES, Table
from crawler.inputs.options import unknown_key
from crawler.store.crawls import get_crawl
from crawler.store.database import Database


def table(db: Database, name: str, table_name: str) -> Table:
    if table_name not in TABLES:
        raise unknown_key(table_name, TABLES, "table")
    return TABLES[table_name](db, get_crawl(db, name))
