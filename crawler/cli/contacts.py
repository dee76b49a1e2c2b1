"""`contacts`: a preset of `crawl`, and then `export sites`."""

import re
from functools import partial
from pathlib import Path
from typing import Any

import click

from crawler.cli import common, crawling, exporting
from crawler.cli.common import place_options, say
from crawler.errors import UsageError
from crawler.reasons import reason_of

PAGES_PER_SITE = 10

_PRESET = {"focus": "contacts", "until_address": True, "max_pages_per_host": PAGES_PER_SITE, "patience": "1m"}
_MAX_NAME_CHARS = 64


@click.command()
@click.argument("file")
@click.option(
    "-o", "--output", metavar="SHEET", type=Path, help="An xlsx, csv or jsonl file. [default: standard output]"
)
@click.option("--format", "format_name", metavar="F", help="As for export. [default: by the file's ending]")
@click.option("--seed-column", metavar="NAME", help="The file's column of URLs, if that is not plain.")
@crawling.crawl_options("crawl")
@common.fetcher_option
@place_options
def contacts(file: str, output: Path | None, format_name: str | None, **given: Any) -> int:
    """From a list of companies to a sheet with the address, phones and contact page of each.

    It fetches contact pages first, and leaves a site once it has an address, or after 10 pages. The crawl is named
    after the file, and the same command goes on from where it stopped.
    """
    _check_output(None if str(output) == "-" else output, format_name, Path(file).expanduser())
    common.default_place("name", lambda: _name_for(file))
    if _is_new(common.crawl_name()):
        settings = common.settings().crawl
        given |= {key: value for key, value in _PRESET.items() if given[key] is None and key not in settings}
    write_sheet = partial(_write_sheet, output, format_name)
    try:
        return crawling.crawl_here(given | {"urls": (), "seeds": (file,)}, result=write_sheet)
    except SystemExit as stop:
        if stop.code == common.EXIT_PENDING:  # One site that is away must not cost the user the other rows.
            write_sheet()
        raise


def _check_output(output: Path | None, format_name: str | None, file: Path) -> None:
    """Before the crawl, which may take long."""
    from crawler.export.formats import format_for
    from crawler.operations.results.reading import check_export

    check_export("sites", (format_name or (format_for(output) if output else "jsonl")).lower())
    if output is None:
        return
    if output.is_dir() or not output.parent.is_dir():
        raise UsageError(f"cannot write {output}: give a file in a folder that exists")
    if output.exists() and file.exists() and output.samefile(file):
        raise UsageError(f"the sheet would replace your list: give -o another name than {output}")


def _name_for(file: str) -> str:
    return re.sub(r"[^\w.-]+", "-", Path(file).stem).strip("-._")[:_MAX_NAME_CHARS] or "contacts"


def _is_new(name: str) -> bool:
    """The preset must not undo an option that an earlier run was given."""
    from crawler.store.database import NoStore
    from crawler.store.queries.crawls import find_crawl

    try:
        crawl = find_crawl(common.store(), name)
    except NoStore:
        return True
    return crawl is None or crawl.options.focus != "contacts"


def _write_sheet(output: Path | None, format_name: str | None) -> None:
    from crawler.operations.results.contacts import contact_counts

    words = ["sites", *(["-o", str(output)] if output else []), *(["--format", format_name] if format_name else [])]
    with exporting.export.make_context("export", words, click.get_current_context()) as context:
        exporting.export.invoke(context)
    counts = common.operations().call(contact_counts, common.crawl_name())
    say(f"Rows with an address: {counts.with_address:,} of {counts.rows:,}. With a phone: {counts.with_phone:,}.")
    for each in counts.shortfalls:
        advice = f": {known.advice[0]}" if (known := reason_of(each.reason)) else ""
        say(f"  {each.count:,} {each.reason}" + (f", such as {each.example[:80]}" if each.example else "") + advice)


COMMANDS = (contacts,)
