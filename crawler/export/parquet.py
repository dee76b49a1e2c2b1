"""Parquet, one row group at a time."""

from collections.abc import Callable, Iterator, Sequence
from datetime import date, datetime, time
from itertools import chain, islice
from typing import Any, BinaryIO

import pyarrow as pa  # type: ignore[import-untyped]
from pyarrow import parquet

from crawler.export.cells import Columns, Rows, as_date, as_json
from crawler.store.scratch import sorted_rows

_GROUP_ROWS = 50_000
_GROUP_CHARS = 8 * 2**20

_TYPES = {
    str: pa.string(),
    int: pa.int64(),
    float: pa.float64(),
    bool: pa.bool_(),
    list: pa.list_(pa.string()),
    object: pa.string(),
    date: pa.date32(),
    datetime: pa.timestamp("us"),
}
_WIDER: dict[frozenset[type], type] = {frozenset({int, float}): float, frozenset({date, datetime}): datetime}


def _as_time(text: str) -> datetime:
    moment = as_date(text)
    assert moment
    return moment if isinstance(moment, datetime) else datetime.combine(moment, time())


_CONVERTERS: dict[type, Callable[[Any], Any]] = {object: as_json, float: float, date: as_date, datetime: _as_time}


def write_parquet(columns: Columns, rows: Rows, out: BinaryIO) -> None:
    columns, rows = _with_exact_types(columns, rows)
    schema = pa.schema([(name, _TYPES[kind]) for name, kind in columns.items()])
    with parquet.ParquetWriter(out, schema, compression="zstd") as writer:
        for group in _groups(columns, rows):
            writer.write_batch(pa.record_batch(list(zip(*group, strict=True)), schema=schema))


def _with_exact_types(columns: Columns, rows: Rows) -> tuple[Columns, Rows]:
    """A schema comes first, and only all of a column shows whether its JSON is numbers or its dates have times."""
    kinds = list(columns.values())
    seen: dict[int, set[type]] = {at: set() for at, kind in enumerate(kinds) if kind in (object, date)}
    if not seen:
        return columns, rows

    def note(row: Sequence[Any]) -> tuple[()]:
        for at, types in seen.items():
            if row[at] is not None:
                types.add(type(as_date(row[at]) or row[at]) if kinds[at] is date else _type_of(row[at]))
        return ()

    spooled = sorted_rows(rows, note, ())
    first = list(islice(spooled, 1))
    for at, types in seen.items():
        mixed = _WIDER.get(frozenset(types), str if kinds[at] is date else object)
        kinds[at] = mixed if len(types) > 1 else next(iter(types), kinds[at])
    return dict(zip(columns, kinds, strict=True)), chain(first, spooled)


def _type_of(value: Any) -> type:
    if isinstance(value, list):
        return list if all(isinstance(each, str) for each in value) else object
    inexact = isinstance(value, int) and abs(value) > 2**53
    return object if inexact or type(value) not in _TYPES else type(value)


def _groups(columns: Columns, rows: Rows) -> Iterator[list[Sequence[Any]]]:
    """Rows with their values as pyarrow takes them, in groups bounded by count and by size."""
    converters = {at: _CONVERTERS[kind] for at, kind in enumerate(columns.values()) if kind in _CONVERTERS}
    sized_at = [at for at, kind in enumerate(columns.values()) if kind in (str, list, object)]
    group: list[Sequence[Any]] = []
    chars = 0
    for row in rows:
        if converters:
            row = [
                converters[at](cell) if at in converters and cell is not None else cell for at, cell in enumerate(row)
            ]
        group.append(row)
        for at in sized_at:
            if value := row[at]:
                chars += len(value) if isinstance(value, str) else sum(map(len, value))
        if len(group) == _GROUP_ROWS or chars >= _GROUP_CHARS:
            yield group
            group, chars = [], 0
    if group:
        yield group
