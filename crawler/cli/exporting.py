"""`export`."""

import os
import sys
from contextlib import nullcontext
from pathlib import Path

import click

from crawler.cli import common
from crawler.cli.common import place_options, say
from crawler.cores import usable_cores
from crawler.errors import UsageError
from crawler.results import TABLES

_BINARY_FORMATS = ("xlsx", "parquet", "warc", "warc.gz", "original")


@click.command(
    help=f"Write a table: {', '.join(TABLES[:-1])} or {TABLES[-1]}.\n\n"
    "It works during a crawl too. With no format, a terminal gets a table and a pipe gets JSON Lines."
)
@click.argument("table")
@click.option(
    "--format",
    "format_name",
    metavar="F",
    help="table, jsonl, csv, excel-csv, xlsx or parquet; for pages also warc, warc.gz, text, markdown, or original for "
    "the files of documents. [default: by the file's ending]",
)
@click.option(
    "-o",
    "--output",
    "place",
    metavar="FILE",
    help="A file, or a FOLDER/ for one named after the table; as text or markdown, one for each page. "
    "[default: standard output]",
)
@click.option("--host", metavar="HOST", help="Only this host and its www. twin.")
@click.option(
    "--where",
    metavar="'COLUMN OP VALUE'",
    multiple=True,
    help="Only the rows that meet it. OP is = != < <= > >= or ~ for holds. Repeatable.",
)
@click.option("--columns", metavar="A,B", multiple=True, help="Only these columns, in this order.")
@click.option("--sort", metavar="COLUMN[:desc]", multiple=True, help="Order the rows. Repeat it to break ties.")
@click.option("--limit", metavar="N", type=click.IntRange(0, 2**53), help="Only the first rows.")
@click.option("--with", "extra", metavar="main_text|markdown", multiple=True, help="One more column of pages.")
@place_options
def export(
    table: str,
    format_name: str | None,
    place: str | None,
    host: str | None,
    where: tuple[str, ...],
    columns: tuple[str, ...],
    sort: tuple[str, ...],
    limit: int | None,
    extra: tuple[str, ...],
) -> None:
    from crawler.export.files import replacing
    from crawler.export.formats import FOLDER_FORMATS, ending_of, format_for
    from crawler.inputs.options import spelled_as_key
    from crawler.operations.results import reading
    from crawler.operations.rpc.calls import Export

    output = None if place in (None, "-") else Path(place or "")
    to_folder = bool(place and place.endswith("/"))
    if to_folder and not format_name:
        raise UsageError(f"{place} is a folder: give --format, or name a file in it, such as {place}{table}.csv")
    on_screen = output is None and sys.stdout.isatty()
    format_name = (format_name or (format_for(output) if output else "table" if on_screen else "jsonl")).lower()
    if format_name == "warc" and output and output.suffix.lower() == ".gz":
        format_name = "warc.gz"
    table, extra_columns = table.lower(), [spelled_as_key(column) for column in extra]
    reading.check_export(table, format_name, extra_columns)
    if on_screen and format_name in _BINARY_FORMATS:
        raise UsageError(f"{format_name} is not for a terminal: add -o {table}.{format_name}")
    operations = common.operations()
    wanted = Export(common.crawl_name(), table, format_name, host, limit, extra_columns, where, "", sort, columns)
    if output and format_name in FOLDER_FORMATS and (output.is_dir() or to_folder):
        from crawler.cli.corpus import export_folder

        export_folder(operations, wanted, output)
        return
    if output and format_name == "original" and (to_folder or output.suffix.lower() != ".zip"):
        from crawler.cli.originals import export_originals

        export_originals(operations, wanted, output)
        return
    if output and to_folder:
        output /= table + ending_of(format_name)
    try:
        with replacing(output, make_folder=to_folder) if output else nullcontext(sys.stdout.buffer) as out:
            count = operations.export(wanted, out, processes=usable_cores())
    except BrokenPipeError:
        # The reader has had enough, as `head` does. What is still buffered goes nowhere.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return
    if output and count is None:
        say(f"Wrote {output}")
    elif output:
        say(f"Wrote {count:,} {'row' if count == 1 else 'rows'} to {output}")


COMMANDS = (export,)
