"""Bytes to a `Document`: one module for each of `web.kinds.KINDS`, imported when its first file arrives.

Each has `read(url, data, content_type)`, which takes a normalised URL and an unpacked body. For a file that makes no
page it returns `NoContent` with the reason, a `Listing` or an `Asset`.
"""

from collections.abc import Callable
from functools import cache
from importlib import import_module

from crawler.messages import Asset, Listing, NoContent
from crawler.parse.document import Document
from crawler.web.rendering import without_route

Reader = Callable[[str, bytes, str], Document | Listing | NoContent | Asset]


@cache
def reader_for(kind: str) -> Reader:
    reader: Reader = import_module(f"{__name__}.{kind}").read
    return reader


def read_document(url: str, data: bytes, content_type: str, kind: str = "html") -> Document:
    """For a stored page, which has been read before. Empty if it cannot be read again."""
    url = without_route(url)
    found = reader_for(kind)(url, data, content_type)
    return found if isinstance(found, Document) else Document(url, "utf-8", base=url)
