"""Choosing a table's rows, their order and their columns, in bounded memory."""

import math
import operator
import re
from collections.abc import Callable, Sequence
from typing import Any

from msgspec import Struct

from crawler.errors import UsageError
from crawler.export.cells import Columns, as_text
from crawler.inputs.options import unknown_key
from crawler.results.table import Table
from crawler.store.scratch import sorted_rows
from crawler.web.folding import as_shown, folded, holder_of, sort_text

_OPERATOR = r"\s*(!=|<=|>=|==?|<|>|~)\s*(.*?)\s*"
_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_DIRECTION = re.compile(r"(.*?)(?::\s*(asc|desc)(?:ending)?\s*)?", re.IGNORECASE | re.DOTALL)
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_PERIOD = re.compile(r"\d{4}(-\d\d){0,2}")
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}

_Test = Callable[[Any], bool]


class Selection(Struct, frozen=True):
    """Which rows of a table are wanted, in what order, and which of their columns."""

    where: Sequence[str] = ()
    """Each `COLUMN OP VALUE`. A row must meet them all."""
    containing: str = ""
    """Text that one of the table's searched columns must hold."""
    sort: Sequence[str] = ()
    """Each `COLUMN` or `COLUMN:desc`, or several joined by commas."""
    columns: Sequence[str] = ()
    """Names, or several joined by commas."""

    def may_use(self, column: str) -> bool:
        """For one that `containing` does not search."""
        return not _split(self.columns, {}) or column in folded(" ".join([*self.where, *self.sort, *self.columns]))

    def apply(self, table: Table, searched: Sequence[str] = ()) -> Table:
        """A mistake raises at once, before any row is read."""
        columns, rows = table
        place = {name: at for at, name in enumerate(columns)}
        tests = [(place[name], test) for name, test in (_condition(each, columns) for each in self.where)]
        if tests:
            rows = (row for row in rows if all(test(row[at]) for at, test in tests))
        if text := self.containing.strip():
            holds = [(place[name], _holds(text, columns[name])) for name in searched or columns]
            rows = (row for row in rows if any(test(row[at]) for at, test in holds))
        if order := [_order(each, columns) for each in _split(self.sort, columns)]:
            keys = [(place[name], columns[name]) for name, _ in order]
            # Each column gives two keys, so that empty cells come last in either direction.
            descending = [flag for _, down in order for flag in (False, down)]
            rows = sorted_rows(rows, lambda row: [k for at, kind in keys for k in _key(row[at], kind)], descending)
        if chosen := dict.fromkeys(_named(each, columns) for each in _split(self.columns, columns)):
            places = [place[name] for name in chosen]
            return Table({name: columns[name] for name in chosen}, ([row[at] for at in places] for row in rows))
        return Table(columns, rows)


EVERYTHING = Selection()


def _split(given: Sequence[str], columns: Columns) -> list[str]:
    """A seed file's heading may itself hold a comma."""
    parts = (
        [each] if each in columns or each.rpartition(":")[0] in columns else re.split("[,，]", each) for each in given
    )
    return [name for names in parts for name in names if name.strip()]


def _named(written: str, columns: Columns) -> str:
    if written in columns:
        return written
    alike = [name for name in columns if folded(name.strip()) == folded(written.strip())]
    if len(alike) != 1:
        raise UsageError(f"{unknown_key(written.strip(), columns, 'column')} (the columns are {', '.join(columns)})")
    return alike[0]


def _order(written: str, columns: Columns) -> tuple[str, bool]:
    """A column, and whether it descends."""
    found = _DIRECTION.fullmatch(written)
    assert found
    return (written, False) if written in columns else (_named(found[1], columns), folded(found[2] or "") == "desc")


def _key(value: Any, kind: type) -> tuple[bool, Any]:
    if _is_empty(value):
        return True, None
    if isinstance(value, int | float):
        return False, value if abs(value) < 2**63 else float(str(value))
    return False, sort_text(as_text(value, kind))


def _is_empty(value: Any) -> bool:
    return value is None or value == "" or value == []


def _condition(written: str, columns: Columns) -> tuple[str, _Test]:
    # Known names first, since one may hold a sign.
    names = "".join(f"{re.escape(name)}|" for name in sorted(columns, key=len, reverse=True))
    if not (found := re.fullmatch(rf"\s*({names}[^=<>~]+?){_OPERATOR}", written, re.DOTALL)):
        raise UsageError(f"a condition is COLUMN OP VALUE, with one of = != < <= > >= ~, not {written[:200]!r}")
    name, sign, value = _named(found[1], columns), found[2], found[3]
    if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"":
        value = value[1:-1]
    if sign == "~":
        return name, _holds(value, columns[name])
    if not value and sign in _ORDERINGS:
        raise UsageError(f"the condition {written[:200]!r} has no value")
    test = _comparison(name, columns[name], sign, value) if value else _is_empty
    return name, (lambda cell: not test(cell)) if sign == "!=" else test


def _holds(text: str, kind: type) -> _Test:
    holds = holder_of(text)
    return lambda cell: any(map(holds, cell)) if kind is list and cell else holds(as_text(cell, kind))


def _comparison(name: str, kind: type, sign: str, text: str) -> _Test:
    """`!=` is tested as `=`. A list meets it if any member does."""
    compare, number = _ORDERINGS.get(sign, operator.eq), _number(text)
    truth, is_period, key = _TRUTHS.get(text.lower()), _PERIOD.fullmatch(text), sort_text(text)
    if kind in (int, float) and number is None:
        raise UsageError(f"{name} holds numbers, and {text[:200]!r} is not one; `{name}=` finds the empty cells")
    if kind is bool and truth is None:
        raise UsageError(f"{name} is true or false, not {text[:200]!r}")

    def test(cell: Any) -> bool:
        if isinstance(cell, list):
            return any(map(test, cell))
        if isinstance(cell, int | float):
            wanted = truth if isinstance(cell, bool) else number
            return wanted is not None and compare(cell, wanted)
        if not (cell := as_text(cell, kind)):
            return False
        if is_period and _DATE.match(cell):
            return bool(compare(cell[: len(text)], text))
        if sign not in _ORDERINGS:
            return text in (cell, as_shown(cell))
        if number is None:
            return bool(compare(sort_text(cell), key))
        # As text, "9" would come after "10".
        return (own := _number(cell)) is not None and compare(own, number)

    return test


def _number(text: str) -> float | None:
    try:
        number = int(text) if text.isdecimal() else float(text)
        return number if math.isfinite(number) else None
    except (ValueError, OverflowError):
        return None
