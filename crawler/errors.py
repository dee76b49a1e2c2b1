"""Errors whose message is meant for the user. The command line prints them without a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager


class CrawlerError(Exception):
    """The job could not be done."""


class UsageError(CrawlerError):
    """An option, a setting or an input file is wrong."""

    field: str | None = None
    """The option or argument at fault, so that a form can point to it."""


@contextmanager
def about(field: str) -> Iterator[None]:
    """A `UsageError` from within is about this field, unless it names one already."""
    try:
        yield
    except UsageError as error:
        error.field = error.field or field
        raise
