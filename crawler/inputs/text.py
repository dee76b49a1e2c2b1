"""Bytes to text, for files whose encoding nobody states."""

import io
import re
from functools import partial
from pathlib import Path
from typing import IO

from crawler.errors import UsageError

_SAMPLE_BYTES = 2**17
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")


def read_text(path: Path, what: str, max_bytes: int) -> str:
    """A small file's text. `what` names its kind in errors."""
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise UsageError(f"cannot read the {what} {path}: {error.strerror}") from None
    if len(data) > max_bytes:
        raise UsageError(f"{path} is larger than {max_bytes // 2**20} MiB, the limit for a {what}")
    return decode(data, str(path))


def decode(data: bytes, name: str = "the file") -> str:
    """The text of a whole file, with `\\n` line ends. A binary file is refused under `name`."""
    return open_text(io.BytesIO(data), name).read()


def open_text(file: IO[bytes], name: str) -> IO[str]:
    """The same for a seekable file that may be too large to hold."""
    from w3lib.encoding import html_encoding, read_bom

    from crawler.web.sitemaps import safe_to_sniff

    # A long file can be ASCII for megabytes, which says nothing of the rest.
    blocks = iter(partial(file.read, _SAMPLE_BYTES), b"")
    file.seek(_SAMPLE_BYTES * next((index for index, block in enumerate(blocks) if not block.isascii()), 0))
    sample = file.read(2 * _SAMPLE_BYTES) + file.readline(_SAMPLE_BYTES)
    encoding = html_encoding(None, safe_to_sniff(sample))
    # A stray NUL is forgiven. In compressed data, one byte in ten is a control.
    if len(_CONTROL.findall(sample.decode(encoding, "replace"))) > 1 + len(sample) // 50:
        raise UsageError(f"{name} is not a text file, or is UTF-16 without a byte-order mark; save it as UTF-8")
    file.seek(0)
    file.seek(len(read_bom(file.read(4))[1] or b""))
    return io.TextIOWrapper(file, encoding, errors="replace")


def trim(text: str) -> str:
    """Drop the spaces around a value, and the invisible marks that pasting leaves there."""
    return text.strip().strip("\x00\x1a\ufeff\u200b\u200e\u200f\u2060\u202a\u202c").strip()
