"""A file name for each URL, laid out as the site is, and safe on Linux, macOS and Windows."""

import hashlib
import re
import unicodedata
from collections.abc import Iterator
from itertools import count
from urllib.parse import unquote, urlsplit

_UNSAFE = re.compile(r"[^\w.,+=@()~-]")
_DEVICE = re.compile(r"(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)", re.IGNORECASE)
_PAGE_ENDING = re.compile(r"\.(?:[sx]?html?|php|aspx?|jsp|txt|md)$", re.IGNORECASE)
_MAX_PART_BYTES = 100
_MAX_FOLDERS_BYTES = 500


def names_for(url: str, ending: str) -> Iterator[str]:
    """The plain name, and then ever more with a mark of the URL, for when that one is taken."""
    parts = urlsplit(url)
    *folders, last = parts.path.split("/")
    stem = _safe((_PAGE_ENDING.sub("", last) or "index") + (f"@{parts.query}" if parts.query else ""))
    folder = ""
    for name in map(_safe, filter(None, [parts.netloc, *folders])):
        if len(folder.encode()) < _MAX_FOLDERS_BYTES:
            # No folder may have a name that a page's file could have.
            folder += name + "_" * name.lower().endswith((".md", ".txt")) + "/"
    yield f"{folder}{stem}{ending}"
    mark = hashlib.sha256(url.encode()).hexdigest()[:8]
    for number in count(1):
        yield f"{folder}{stem}-{mark}{f'-{number}' * (number > 1)}{ending}"


def same_file_key(name: str) -> str:
    """Equal for names that some file system takes for one."""
    return unicodedata.normalize("NFD", name).casefold()


def _safe(written: str) -> str:
    name = _UNSAFE.sub("_", unicodedata.normalize("NFC", unquote(written)))
    name = name.encode()[:_MAX_PART_BYTES].decode(errors="ignore")
    name = "_" * (name.startswith((".", "-")) or _DEVICE.match(name) is not None) + name
    return name + "_" * name.endswith(".")
