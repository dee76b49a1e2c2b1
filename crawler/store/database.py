"""One connection to the store. Queries are plain SQL, with `?` for values, that both engines understand."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

from crawler.errors import CrawlerError
from crawler.store import schema
from crawler.store.shards import ALL_SHARDS

Row = tuple[Any, ...]

ID_BLOCK_SIZE = 10_000
INDEXED_URL_CHARS = 2400
"""PostgreSQL indexes only so much of a URL, as the migration `long_urls` has it."""


class StoreError(CrawlerError):
    """The store could not be read or written. What was committed is sound."""


class NoStore(StoreError):
    """Nothing has been crawled here yet."""


class Database(ABC):
    """A connection to a store, on either engine."""

    engine: ClassVar[str]
    types: ClassVar[dict[str, str]]
    """What the words in braces in a migration stand for."""

    name: str
    """For messages; without secrets."""

    actor = "local"
    """Whom a crawl's log names for the commands that are given through this connection."""

    _ids: Iterator[int] = iter(())

    @abstractmethod
    def rows(self, sql: str, *values: object) -> list[Row]: ...

    @abstractmethod
    def run(self, sql: str, *values: object) -> int:
        """Return the number of rows changed."""

    @abstractmethod
    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None: ...

    @abstractmethod
    def batches(self, sql: str, *values: object, size: int = 1000) -> Generator[list[Row], None, None]:
        """A long answer, a part at a time. Call it inside a snapshot."""

    @abstractmethod
    def rows_among(self, sql: str, *values: object, among: Sequence[object], lock: bool = False) -> list[Row]:
        """Run a statement that ends in `IN`, for a list of any length. With `lock`, others cannot change the rows."""

    @abstractmethod
    def insert(self, table: str, columns: str, rows: Iterable[Sequence[object]], on_conflict: str = "") -> None:
        """Load rows in bulk. `columns` are joined by a comma and a space. No two rows may update the same one."""

    @abstractmethod
    def update(self, table: str, columns: str, rows: Iterable[Sequence[object]]) -> None:
        """Change rows in bulk. The last of the `columns` is the key."""

    @abstractmethod
    def transaction(self, *, durable: bool = False) -> AbstractContextManager[None]:
        """A write transaction. Only a `durable` one is sure to survive a power cut: any other work is redone."""

    @abstractmethod
    def snapshot(self) -> AbstractContextManager[None]:
        """Reads that see one state of the store. Keep it short."""

    @abstractmethod
    def guard(self, name: str, *, shared: bool = False) -> None:
        """Wait for other transactions that hold the guard, and hold it to the end of this one."""

    @abstractmethod
    def share_of_shards(self) -> int:
        """Count this connection among the store's schedulers, and return the shards that fall to it now."""

    @abstractmethod
    def try_lock(self, shards: int = ALL_SHARDS) -> bool:
        """Own exactly these shards, or none, until `unlock`, `close` or the end of the process."""

    @abstractmethod
    def unlock(self) -> None: ...

    @abstractmethod
    def has_table(self, name: str) -> bool: ...

    @abstractmethod
    def columns_of(self, table: str) -> list[tuple[str, str]]:
        """Names and types."""

    @abstractmethod
    def key_columns(self, table: str) -> list[str]:
        """Those that single out a row."""

    @abstractmethod
    def rewrite_files(self) -> None:
        """So that they hold no trace of deleted rows. Writers wait meanwhile."""

    @abstractmethod
    def give_space_back(self) -> None:
        """After rows were deleted. Call it outside a transaction."""

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _new_id_block(self) -> int:
        """The first of `ID_BLOCK_SIZE` ids that nobody else gets."""

    @abstractmethod
    def last_id(self) -> int:
        """No higher one has been given out."""

    @abstractmethod
    def continue_ids_after(self, last_id: int) -> None:
        """For a store whose rows were copied in, ids and all."""

    def views(self) -> dict[str, str]:
        """The queries of the views that users read, where the engine has them."""
        return {}

    def make_views(self, views: dict[str, str] | None) -> None:  # noqa: B027
        """These, or else this release's own."""

    def drop_views(self) -> None:
        for name in self.views():
            self.run(f"DROP VIEW {name}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def caseless(self, text: str) -> str:
        """An SQL expression that sorts, and matches a lower-case LIKE pattern, blind to the case of ASCII letters."""
        return f"{text} COLLATE NOCASE"

    def indexed(self, url: str) -> str:
        """What the index of URLs holds of an SQL expression. A query that is to use the index must name that."""
        return url

    def room_for(self, rows: int) -> int:
        """How many rows, of these, one transaction can delete with the disk as full as it is."""
        return rows

    def row(self, sql: str, *values: object) -> Row | None:
        found = self.rows(sql, *values)
        return found[0] if found else None

    def value(self, sql: str, *values: object) -> Any:
        found = self.rows(sql, *values)
        return found[0][0] if found else None

    def column(self, sql: str, *values: object) -> list[Any]:
        return [row[0] for row in self.rows(sql, *values)]

    def meta(self, key: str) -> str | None:
        found: str | None = self.value("SELECT value FROM meta WHERE key = ?", key)
        return found

    def set_meta(self, key: str, value: str) -> None:
        self.run("INSERT INTO meta VALUES (?, ?) ON CONFLICT (key) DO UPDATE SET value = excluded.value", key, value)

    def new_id(self) -> int:
        """An id that no row has had, for use inside a transaction."""
        if (found := next(self._ids, None)) is None:
            found = self._new_id_block()
            self._ids = iter(range(found + 1, found + ID_BLOCK_SIZE))
        return found

    def migrate(self, save: Callable[[int], str | None]) -> bool:
        """Bring the store to this release's version, in one transaction. `save` backs it up, and says where.

        Return whether it was of an older one.
        """
        scripts = schema.migrations()
        if self.version() == len(scripts):
            return False
        with self.transaction(durable=True):
            self.guard("migration")
            version = self.version()
            saved = save(version) if 0 < version < len(scripts) else None
            for script in scripts[version:]:
                self.run_script(script)
            self.forget_tables()
            self.make_views(None)
            self.set_meta("version", str(len(scripts)))
            if saved:
                self.set_meta(f"backup of version {version}", saved)
        return True

    def forget_tables(self) -> None:
        """After their columns have changed."""
        for name in ("tables", "findings"):
            vars(self).pop(name, None)

    def run_script(self, script: Path) -> None:
        for statement in schema.statements(script, self.engine, self.types):
            self.run(statement)

    @cached_property
    def tables(self) -> dict[str, list[str]]:
        """The store's own tables, each with its columns."""
        names = filter(self.has_table, schema.table_names())
        return {table: [name for name, _ in self.columns_of(table)] for table in names}

    @cached_property
    def findings(self) -> dict[str, list[str]]:
        """The tables of pages' findings, each with its columns but `page_id` and `crawl_id`."""
        found = {table: columns for table, columns in self.tables.items() if "page_id" in columns}
        return {table: [name for name in found[table] if name not in ("page_id", "crawl_id")] for table in found}

    def version(self) -> int:
        """It refuses a store that a newer release has migrated, also since it was opened."""
        version, newest = int(self.meta("version") or 0) if self.has_table("meta") else 0, len(schema.migrations())
        if version > newest:
            raise StoreError(
                f"the store {self.name} has version {version}, and this release reads up to {newest}: "
                "upgrade rabbit-crawler"
            )
        return version
