"""`export`."""

import sys
from pathlib import Path

import click

from crawler.cli import common
from crawler.cli.common import place_options, say


@click.command()
@click.argument("table")
@click.option(
    "--format", "format_name", metavar="F", help="table, jsonl, csv, xlsx or parquet. [default: by the file's ending]"
)
@click.option("-o", "--output", metavar="FILE", type=Path, help="[default: standard output]")
@place_options
def export(table: str, format_name: str | None, output: Path | None) -> None:
    """Write a table: urls, pages, links, emails, keywords or words.

    It works during a crawl too. With no format, a terminal gets a table and a pipe gets JSON Lines.
    """
    from crawler.export.files import replacing
    from crawler.export.formats import check_format, format_for, write_rows
    from crawler.operations import reading

    output = None if str(output) == "-" else output
    format_name = format_name or (format_for(output) if output else "table" if sys.stdout.isatty() else "jsonl")
    check_format(format_name := format_name.lower())
    found = reading.table(common.store(), common.crawl_name(), table.lower())
    if output is None:
        write_rows(format_name, *found, sys.stdout.buffer)
        return
    with replacing(output) as out:
        count = write_rows(format_name, *found, out)
    say(f"Wrote {count:,} rows to {output}")


COMMANDS = (export,)
