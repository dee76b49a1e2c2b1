"""One way to call an operation, whether the store is here or behind an admin.

An operation is a function that takes `db`, `settings` or both, and then values that JSON can carry.
"""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, BinaryIO, Concatenate, ParamSpec, Self, TypeVar, overload

from msgspec import Struct, structs

from crawler.settings import Settings
from crawler.store import open_store
from crawler.store.database import Database

P = ParamSpec("P")
R = TypeVar("R")

Operation = Callable[..., Any]


class Export(Struct, frozen=True):
    """The arguments of `reading.export` that say what is written."""

    name: str
    table: str
    format: str
    host: str | None = None
    limit: int | None = None
    extra_columns: Sequence[str] = ()
    where: Sequence[str] = ()
    containing: str = ""
    sort: Sequence[str] = ()
    columns: Sequence[str] = ()


def given_signature(operation: Operation) -> inspect.Signature:
    """The part of the signature that a caller fills in."""
    signature = inspect.signature(operation)
    return signature.replace(parameters=[p for p in signature.parameters.values() if p.name not in ("db", "settings")])


class Operations(ABC):
    """Carries out operations on a store, wherever it is."""

    @overload
    def call(self, operation: Callable[Concatenate[Database, Settings, P], R], /, *a: P.args, **k: P.kwargs) -> R: ...

    @overload
    def call(self, operation: Callable[Concatenate[Database, P], R], /, *a: P.args, **k: P.kwargs) -> R: ...

    @overload
    def call(self, operation: Callable[Concatenate[Settings, P], R], /, *a: P.args, **k: P.kwargs) -> R: ...

    def call(self, operation: Operation, /, *a: Any, **k: Any) -> Any:
        return self.apply(operation, given_signature(operation).bind(*a, **k).arguments)

    @abstractmethod
    def apply(self, operation: Operation, arguments: dict[str, Any]) -> Any: ...

    @abstractmethod
    def export(self, wanted: Export, out: BinaryIO, *, processes: int = 1) -> int | None:
        """Write a table, and return the number of its rows if that is known. With threads, leave `processes` at 1."""

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class LocalOperations(Operations):
    """The store is opened when first needed, and belongs to the thread that needed it."""

    def __init__(self, settings: Settings, *, create: bool = False, actor: str = Database.actor) -> None:
        self._actor = actor
        self._settings = settings
        self._create = create
        self._db: Database | None = None

    def apply(self, operation: Operation, arguments: dict[str, Any]) -> Any:
        wanted = inspect.signature(operation).parameters
        place: dict[str, object] = {"settings": self._settings} if "settings" in wanted else {}
        if "db" in wanted:
            place["db"] = self._db = self._db or open_store(self._settings, create=self._create)
            self._db.actor = self._actor
        return operation(**place, **arguments)

    def export(self, wanted: Export, out: BinaryIO, *, processes: int = 1) -> int:
        from crawler.operations.results.reading import export

        return self.call(export, out=out, processes=processes, **structs.asdict(wanted))

    def close(self) -> None:
        if self._db:
            self._db.close()
            self._db = None
