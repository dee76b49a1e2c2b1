"""Reading a crawl's tables, and writing them out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import BinaryIO

from crawler.errors import CrawlerError, UsageError
from crawler.export.formats import FOLDER_FORMATS, PAGE_FORMATS, check_format, write_rows
from crawler.inputs.options import unknown_key
from crawler.results import declaration
from crawler.results.selection import EVERYTHING, Selection
from crawler.results.table import Table
from crawler.store.database import Database
from crawler.store.queries.bodies import StoredPage, stored_page, stored_pages
from crawler.store.queries.crawls import get_crawl
from crawler.store.queries.source import Source
from crawler.web.hosts import parse_pattern
from crawler.web.kinds import DOCUMENT_KINDS

EXTRA_COLUMNS = ("main_text", "markdown")
"""Columns of `pages` that are slow to make, and so made only when asked for."""


def table(
    db: Database, name: str, table_name: str, *, host: str | None = None, selection: Selection = EVERYTHING
) -> Table:
    declared = declaration(table_name)
    source = replace(_source(db, name, host), is_needed=selection.may_use)
    return selection.apply(declared.read(source), declared.searched)


def check_export(table: str, format: str, extra_columns: Sequence[str] = ()) -> None:
    """Refuse what `export` would refuse, before any file is opened."""
    declaration(table)
    if format not in PAGE_FORMATS:
        check_format(format)
    elif table != "pages":
        raise UsageError(f"only pages can be written as {format}: for {table}, choose csv, xlsx or jsonl")
    if extra_columns and (table != "pages" or format in PAGE_FORMATS):
        raise UsageError("--with adds a column to the table pages, in a format that has columns")
    for column in extra_columns:
        if column not in EXTRA_COLUMNS:
            raise unknown_key(column, EXTRA_COLUMNS, "column")


def export(
    db: Database,
    name: str,
    table: str,
    format: str,
    out: BinaryIO,
    *,
    host: str | None = None,
    limit: int | None = None,
    extra_columns: Sequence[str] = (),
    where: Sequence[str] = (),
    containing: str = "",
    sort: Sequence[str] = (),
    columns: Sequence[str] = (),
    processes: int = 1,
) -> int:
    """Write a table and return its number of rows.

    Main text is found by `processes` forks of this one, so a caller with threads must leave that at 1.
    """
    check_export(table, format, extra_columns)
    used = Selection(where, containing, sort, ["url"] if format in PAGE_FORMATS else columns)
    source = replace(_source(db, name, host), processes=processes, is_needed=used.may_use)
    declared, chosen = declaration(table), Selection(where, containing, sort)
    if format in PAGE_FORMATS:
        if columns:
            raise UsageError(f"{format} has no columns to choose from")
        pages = _chosen_pages(source, chosen)
        if format == "original":
            pages = (page for page in pages if page.kind in DOCUMENT_KINDS)
        return _write_pages(source, islice(pages, limit), format, out)
    # Extra columns are slow, so they are made only for the chosen rows, unless the choice rests on them.
    late = any(column in each.lower() for column in extra_columns for each in (*where, *sort))
    found = declared.read(source) if late else chosen.apply(declared.read(source), declared.searched)
    if extra_columns:
        from crawler.operations.results.corpus import with_columns

        found = Table(found.columns, islice(found.rows, None if late else limit))
        found = with_columns(source, found, list(dict.fromkeys(extra_columns)))
    found = Selection(columns=columns).apply(chosen.apply(found, declared.searched) if late else found)
    return write_rows(format, found.columns, islice(found.rows, limit), out)


def _chosen_pages(source: Source, chosen: Selection) -> Iterator[StoredPage]:
    if not (chosen.where or chosen.containing or chosen.sort):
        return stored_pages(source)
    declared = declaration("pages")
    return filter(
        None, (stored_page(source, row[0]) for row in chosen.apply(declared.read(source), declared.searched).rows)
    )


def _write_pages(source: Source, pages: Iterator[StoredPage], format: str, out: BinaryIO) -> int:
    if format == "original":
        from crawler.export.originals import write_originals

        return write_originals(pages, out)
    if format.startswith("warc"):
        from crawler.export.warc import write_warc

        return write_warc(source, pages, out, compress=format == "warc.gz")
    from crawler.operations.results.corpus import write_document, write_files

    write = write_files if format in FOLDER_FORMATS.values() else write_document
    return write(source, pages, format.partition("-")[0], out)


def _source(db: Database, name: str, host: str | None) -> Source:
    if host is None:
        return Source(db, get_crawl(db, name))
    if "*" in (host := parse_pattern(host)):
        raise UsageError("--host takes one host, not a pattern")
    source = Source(db, get_crawl(db, name), host)
    if not any(source.urls("id")):
        raise CrawlerError(f"the crawl {name!r} has no URL on the host {host}")
    return source
