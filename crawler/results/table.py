"""What declares a result table. Its exports, its filters, its API and its screen all follow from that."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from crawler.export.cells import Columns
from crawler.store.queries.source import Source

__all__ = ["Columns", "ResultTable", "Rows", "Source", "Table"]

Rows = Iterable[Sequence[Any]]


class Table(NamedTuple):
    """One crawl's rows, which can be read once, and their columns."""

    columns: Columns
    rows: Iterator[Sequence[Any]]

    def dicts(self) -> Iterator[dict[str, Any]]:
        return (dict(zip(self.columns, row, strict=True)) for row in self.rows)


@dataclass(frozen=True)
class ResultTable:
    """A table that users can export, filter and look at."""

    title: str
    about: str
    """A sentence on what a row is."""
    columns: Columns | Callable[[Source], Columns]
    """A function, if they depend on the crawl."""
    rows: Callable[[Source, Columns], Rows]
    """A stream in a fixed order, each row with a value for each of the columns. It does no work until it is read."""
    searched: Sequence[str] = ()
    """The columns in which a screen's filter box looks, unless that is all of them."""
    chinese: tuple[str, str] | None = None
    """The title and the sentence."""

    def read(self, source: Source) -> Table:
        columns = self.columns(source) if callable(self.columns) else self.columns
        return Table(columns, iter(self.rows(source, columns)))
