"""Output files that are whole or absent."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from crawler.errors import CrawlerError, UsageError


@contextmanager
def replacing(path: Path, *, make_folder: bool = False) -> Iterator[BinaryIO]:
    """A file that takes the name `path` only when the block ends well. Pipes and devices are written directly."""
    try:
        if make_folder:
            path.parent.mkdir(parents=True, exist_ok=True)
        if path.is_dir():
            raise UsageError(f"cannot write {path}: it is a folder")
        if not path.parent.is_dir():
            raise UsageError(f"cannot write {path}: the folder {path.parent} does not exist")
        with path.open("ab") if _is_stream(path) else _draft_of(Path(os.path.realpath(path))) as file:
            yield file
    except BrokenPipeError:
        raise  # The reader has had enough, as `head` does. That is no failure to report.
    except OSError as error:
        raise CrawlerError(f"cannot write {path}: {error.strerror or error}") from error


def _is_stream(path: Path) -> bool:
    # /dev/stdout looks like a regular file when the shell has redirected it to one.
    is_descriptor = str(path.parent) in ("/dev", "/dev/fd", "/proc/self/fd")
    return path.exists() and (is_descriptor or not path.is_file())


@contextmanager
def _draft_of(path: Path) -> Iterator[BinaryIO]:
    draft = path.with_name(f".{path.name[:40]}.{secrets.token_hex(4)}.part")
    try:
        with draft.open("xb") as file:
            if path.exists():
                shutil.copymode(path, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
