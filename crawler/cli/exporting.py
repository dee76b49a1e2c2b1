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

_BINARY_FORMATS = ("xlsx", "parquet", "warc", "warc.gz")


@click.command(
    help=f"Write a table: {', '.join(TABLES[:-1])} or {TABLES[-1]}.\n\n"
    "It works during a crawl too. With no format, a terminal gets a table and a pipe gets JSON Lines."
)
@click.argument("table")
@click.option(
    "--format",
    "format_name",
    metavar="F",
    help="table, jsonl, csv, xlsx or parquet; for pages also warc, warc.gz, text or markdown. "
    "[default: by the file's ending]",
)
@click.option("-o", "--output", metavar="FILE", type=Path, help="[default: standard output]")
@click.option("--host", metavar="HOST", help="Only this host and its www. twin.")
@click.option("--limit", metavar="N", type=click.IntRange(0, 2**53), help="Only the first rows.")
@click.option("--with", "extra", metavar="main_text|markdown", multiple=True, help="One more column of pages.")
@place_options
def export(
    table: str,
    format_name: str | None,
    output: Path | None,
    host: str | None,
    limit: int | None,
    extra: tuple[str, ...],
) -> None:
    from crawler.export.files import replacing
    from crawler.export.formats import format_for
    from crawler.inputs.options import spelled_as_key
    from crawler.operations.results import reading
    from crawler.operations.rpc.calls import Export

    output = None if str(output) == "-" else output
    on_screen = output is None and sys.stdout.isatty()
    format_name = (format_name or (format_for(output) if output else "table" if on_screen else "jsonl")).lower()
    if format_name == "warc" and output and output.suffix.lower() == ".gz":
        format_name = "warc.gz"
    table, columns = table.lower(), [spelled_as_key(column) for column in extra]
    reading.check_export(table, format_name, columns)
    if on_screen and format_name in _BINARY_FORMATS:
        raise UsageError(f"{format_name} is not for a terminal: add -o {table}.{format_name}")
    operations, wanted = common.operations(), Export(common.crawl_name(), table, format_name, host, limit, columns)
    try:
        with replacing(output) if output else nullcontext(sys.stdout.buffer) as out:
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
