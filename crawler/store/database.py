"""One connection to the store. Queries are plain SQL, with `?` for values, that both engines understand."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, ClassVar, Self

from crawler.errors import CrawlerError

Row = tuple[Any, ...]

_MIGRATIONS = Path(__file__).parent / "migrations"
_IN_LIST_SIZE = 500
_ID_BLOCK_SIZE = 10_000


class StoreError(CrawlerError):
    """The store could not be read or written. What was committed is sound."""


class NoStore(StoreError):
    """Nothing has been crawled here yet."""


class Database(ABC):
    types: ClassVar[dict[str, str]]
    """What the words in braces in a migration stand for."""

    name: str
    """For messages; without secrets."""

    _ids: Iterator[int] = iter(())

    @abstractmethod
    def rows(self, sql: str, *values: object) -> list[Row]: ...

    @abstractmethod
    def run(self, sql: str, *values: object) -> int:
        """Return the number of rows changed."""

    @abstractmethod
    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None: ...

    @abstractmethod
    def transaction(self, *, durable: bool = False) -> AbstractContextManager[None]:
        """A write transaction. Only a `durable` one is sure to survive a power cut: any other work is redone."""

    @abstractmethod
    def snapshot(self) -> AbstractContextManager[None]:
        """Reads that see one state of the store. Keep it short."""

    @abstractmethod
    def try_lock(self) -> bool:
        """Become the store's one scheduler until `unlock`, `close` or the end of the process."""

    @abstractmethod
    def unlock(self) -> None: ...

    @abstractmethod
    def has_table(self, name: str) -> bool: ...

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def row(self, sql: str, *values: object) -> Row | None:
        found = self.rows(sql, *values)
        return found[0] if found else None

    def value(self, sql: str, *values: object) -> Any:
        found = self.rows(sql, *values)
        return found[0][0] if found else None

    def column(self, sql: str, *values: object) -> list[Any]:
        return [row[0] for row in self.rows(sql, *values)]

    def rows_among(self, sql: str, *values: object, among: Sequence[object]) -> list[Row]:
        """Run a query that ends in `IN`, for a list of any length."""
        found: list[Row] = []
        for at in range(0, len(among), _IN_LIST_SIZE):
            part = among[at : at + _IN_LIST_SIZE]
            found += self.rows(f"{sql} (?{',?' * (len(part) - 1)})", *values, *part)
        return found

    def meta(self, key: str) -> str | None:
        found: str | None = self.value("SELECT value FROM meta WHERE key = ?", key)
        return found

    def set_meta(self, key: str, value: str) -> None:
        self.run("INSERT INTO meta VALUES (?, ?) ON CONFLICT (key) DO UPDATE SET value = excluded.value", key, value)

    def new_id(self) -> int:
        """An id that no row has had, for use inside a transaction. Ids grow in the order they are given."""
        if (found := next(self._ids, None)) is None:
            found = int(self.meta("next_id") or 1)
            self.set_meta("next_id", str(found + _ID_BLOCK_SIZE))
            self._ids = iter(range(found + 1, found + _ID_BLOCK_SIZE))
        return found

    def migrate(self) -> None:
        """Bring the store to this release's version, in one transaction."""
        scripts = sorted(_MIGRATIONS.glob("*.sql"))
        if self._version(len(scripts)) == len(scripts):
            return
        with self.transaction():
            for script in scripts[self._version(len(scripts)) :]:
                for statement in script.read_text("utf-8").format_map(self.types).split(";\n"):
                    if statement.strip():
                        self.run(statement)
            self.set_meta("version", str(len(scripts)))

    def _version(self, newest: int) -> int:
        version = int(self.meta("version") or 0) if self.has_table("meta") else 0
        if version > newest:
            raise StoreError(
                f"the store {self.name} has version {version}, and this release reads up to {newest}: "
                "upgrade rabbit-crawler"
            )
        return version
