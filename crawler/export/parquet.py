"""Parquet, one row group at a time."""

from collections.abc import Iterator, Sequence
from datetime import date
from typing import Any, BinaryIO

import pyarrow as pa  # type: ignore[import-untyped]
from pyarrow import parquet

from crawler.export.cells import Columns, Rows, as_json

_GROUP_ROWS = 50_000
_GROUP_CHARS = 8 * 2**20

_TYPES = {
    str: pa.string(),
    int: pa.int64(),
    float: pa.float64(),
    bool: pa.bool_(),
    list: pa.list_(pa.string()),
    object: pa.string(),
    date: pa.string(),
}


def write_parquet(columns: Columns, rows: Rows, out: BinaryIO) -> None:
    schema = pa.schema([(name, _TYPES[kind]) for name, kind in columns.items()])
    with parquet.ParquetWriter(out, schema, compression="zstd") as writer:
        for group in _groups(columns, rows):
            writer.write_batch(pa.record_batch(list(zip(*group, strict=True)), schema=schema))


def _groups(columns: Columns, rows: Rows) -> Iterator[list[Sequence[Any]]]:
    """Rows with their `object` values as JSON text, in groups bounded by count and by size."""
    json_at = {at for at, kind in enumerate(columns.values()) if kind is object}
    sized_at = [at for at, kind in enumerate(columns.values()) if kind in (str, list, object)]
    group: list[Sequence[Any]] = []
    chars = 0
    for row in rows:
        if json_at:
            row = [as_json(value) if at in json_at and value is not None else value for at, value in enumerate(row)]
        group.append(row)
        for at in sized_at:
            if value := row[at]:
                chars += len(value) if isinstance(value, str) else sum(map(len, value))
        if len(group) == _GROUP_ROWS or chars >= _GROUP_CHARS:
            yield group
            group, chars = [], 0
    if group:
        yield group
