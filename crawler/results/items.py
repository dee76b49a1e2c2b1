"""The `items` table."""

from collections.abc import Iterable
from datetime import date
from typing import Any

import msgspec

from crawler.inputs.scraping import split_field_rule
from crawler.request import url_of
from crawler.results.table import Columns, ResultTable, Rows, Source
from crawler.store.queries import items

_DECLARED_TYPES: dict[str | None, type] = {"number": float, "date": date, "list": list}
_EXACT_AS_FLOAT = 2**53


def columns_for(rules: dict[str, str], rows: Iterable[dict[str, Any]]) -> Columns:
    """The page's URL, then every field that any item has, with the type of all its values."""
    seen: dict[str, set[type]] = {name: set() for name in rules}
    for row in rows:
        for name, value in row.items():
            if name not in seen:
                seen[name] = set()
            if value is not None:
                seen[name].add(_type_of(value))
    page_url = "url"
    while page_url in seen:
        page_url = f"page_{page_url}"
    declared = {name: _DECLARED_TYPES.get(split_field_rule(rule)[0], str) for name, rule in rules.items()}
    return {page_url: str} | {name: _common_type(types, declared.get(name, str)) for name, types in seen.items()}


def _type_of(value: Any) -> type:
    if isinstance(value, list):
        return list if all(isinstance(each, str) for each in value) else object
    is_odd = isinstance(value, dict) or (isinstance(value, int) and abs(value) > _EXACT_AS_FLOAT)
    return object if is_odd else type(value)


def _common_type(types: set[type], declared: type) -> type:
    if not types or (declared is date and types == {str}):
        return declared
    return next(iter(types)) if len(types) == 1 else float if types == {int, float} else object


def _columns(source: Source) -> Columns:
    options = source.crawl.options
    rows = map(msgspec.json.decode, items.item_fields(source.db, source.crawl.id))
    return columns_for(options.fields if options.item else {}, rows)


def _rows(source: Source, columns: Columns) -> Rows:
    names = list(columns)[1:]
    for key, _, fields in items.rows_by_url(source, "items", "place", "fields"):
        yield url_of(key), *map(msgspec.json.decode(fields).get, names)


TABLE = ResultTable(
    "Items",
    "Each record that the crawl's rules or its spider gave.",
    _columns,
    _rows,
    chinese=("记录", "由规则或爬虫提取出的每一条记录。"),
)
