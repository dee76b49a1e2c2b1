"""Seed files as people save them: text, CSV, TSV, JSON and xlsx."""

from collections.abc import Iterator
from tempfile import SpooledTemporaryFile
from typing import IO, BinaryIO

from crawler.errors import UsageError
from crawler.inputs.address import parse_seed
from crawler.inputs.delimited import text_rows
from crawler.inputs.json_list import is_json, json_rows
from crawler.inputs.table import NoUrlColumn, table_seeds
from crawler.inputs.text import open_text
from crawler.messages import Seed

__all__ = ["MAX_SEED_FILE_BYTES", "parse_seed", "read_seeds"]

MAX_SEED_FILE_BYTES = 2**30

_BLOCK_BYTES = 2**20
_ZIP = b"PK\x03\x04"
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"


def read_seeds(stream: BinaryIO, name: str, column: str | None = None) -> Iterator[tuple[int, Seed]]:
    """Each seed with its line or row number, bad ones and repeats included.

    `name` is for messages. `column` is a heading or a number from 1. A `UsageError` can come at any point.
    """
    # A copy, because the encoding and a zip's index are found by reading ahead, which a pipe does not allow.
    with SpooledTemporaryFile(_BLOCK_BYTES) as file:
        while block := stream.read(_BLOCK_BYTES):
            file.write(block)
            if file.tell() > MAX_SEED_FILE_BYTES:
                raise UsageError(f"{name} is larger than {MAX_SEED_FILE_BYTES // 2**20:,} MiB; split it")
        file.seek(0)
        signature = file.read(4)
        file.seek(0)
        if signature == _OLD_OFFICE:
            raise UsageError(f"{name} is an old .xls file or has a password; save it as plain xlsx or CSV")
        if signature == _ZIP:
            yield from _workbook_seeds(file, name, column)
        else:
            text = open_text(file, name)
            yield from table_seeds((json_rows if is_json(text) else text_rows)(text, name), name, column)


def _workbook_seeds(file: IO[bytes], name: str, column: str | None) -> Iterator[tuple[int, Seed]]:
    from crawler.inputs.workbook import visible_sheets

    refusals = []
    found = False
    for rows in visible_sheets(file, name):
        try:
            seeds = table_seeds(rows, name, column, may_be_notes=True)
        except NoUrlColumn as refusal:
            refusals.append(refusal)
        else:
            found = True
            yield from seeds
    if refusals and not found:
        raise refusals[0]
