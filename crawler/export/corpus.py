"""A folder with a file for each page, which a later export brings up to date.

A manifest in the folder lists the files that exports wrote. No other file is ever replaced or removed.
"""

import hashlib
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

import msgspec

from crawler.errors import CrawlerError
from crawler.export.files import replacing
from crawler.export.page_names import names_for, same_file_key

MANIFEST = ".crawler-files.json"
ENDINGS = {"markdown": ".md", "text": ".txt"}


class OwnFile(msgspec.Struct):
    """A file that an export wrote."""

    crawl: str
    url: str
    filters: str
    """Those of the export that may remove it. One with no filter may remove any file of its crawl."""
    digest: str


class Update(NamedTuple):
    """How many files an export wrote, found up to date, and removed."""

    written: int
    unchanged: int
    removed: int


class CorpusFolder:
    """The files of one crawl, in one format, that pass the export's filters."""

    def __init__(self, path: Path, crawl: str, format: str, filters: str = "") -> None:
        self._path, self._crawl, self._ending, self._filters = path, crawl, ENDINGS[format], filters
        self._files: dict[str, OwnFile] = {}

    def update(self, listing: BinaryIO) -> Update:
        """`listing` has a line of JSON for each page, with its URL and text, and then an empty line."""
        try:
            self._path.mkdir(parents=True, exist_ok=True)
            self._load()
            names = self._name_pages(listing)
            self._save()  # First, so that an export that is cut short leaves no file that the next would not know.
            written = sum(self._write(names[url], text.encode()) for url, text in _pages(listing))
            removed = sum(map(self._remove, self._gone(set(names.values()))))
            self._save()
        except OSError as error:
            raise CrawlerError(f"cannot write {error.filename or self._path}: {error.strerror or error}") from error
        return Update(written, len(names) - written, removed)

    def _load(self) -> None:
        try:
            self._files = msgspec.json.decode((self._path / MANIFEST).read_bytes(), type=dict[str, OwnFile])
        except FileNotFoundError:
            self._files = {}
        except msgspec.DecodeError as error:
            raise CrawlerError(f"{self._path / MANIFEST} is damaged ({error}): export to a new folder") from error

    def _save(self) -> None:
        path, content = self._path / MANIFEST, msgspec.json.encode(self._files, order="sorted")
        if not path.exists() or path.read_bytes() != content:
            with replacing(path) as out:
                out.write(content)

    def _name_pages(self, listing: BinaryIO) -> dict[str, str]:
        """A page keeps the name that it has."""
        known = {file.url: name for name, file in self._files.items() if self._is_of_this_crawl(name)}
        taken, names = set(map(same_file_key, self._files)), {}
        for url, text in _pages(listing):
            if (name := known.get(url)) is None:
                free = (name for name in names_for(url, self._ending) if same_file_key(name) not in taken)
                name = next(name for name in free if self._is_unused(name, text.encode()))
                taken.add(same_file_key(name))
                self._files[name] = OwnFile(self._crawl, url, self._filters, _digest(text.encode()))
            elif not self._filters:
                self._files[name].filters = ""
            names[url] = name
        return names

    def _is_of_this_crawl(self, name: str) -> bool:
        return self._files[name].crawl == self._crawl and name.endswith(self._ending)

    def _is_unused(self, name: str, content: bytes) -> bool:
        """A file with this very content is ours, from a folder that was copied without its manifest."""
        path = self._path / name
        return not os.path.lexists(path) or (not path.is_symlink() and path.is_file() and path.read_bytes() == content)

    def _inside(self, name: str) -> Path:
        path = self._path / name
        if not path.resolve().is_relative_to(self._path.resolve()):
            raise CrawlerError(f"{path} leads out of the folder {self._path}")
        return path

    def _write(self, name: str, content: bytes) -> bool:
        path = self._inside(name)
        self._files[name].digest = _digest(content)
        if path.is_file() and path.read_bytes() == content:
            return False
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        return True

    def _gone(self, current: set[str]) -> list[str]:
        ours = (name for name in self._files if name not in current and self._is_of_this_crawl(name))
        return [name for name in ours if self._filters in ("", self._files[name].filters)]

    def _remove(self, name: str) -> bool:
        """A file that was edited since is the user's now."""
        path, file = self._inside(name), self._files.pop(name)
        if not path.is_file() or _digest(path.read_bytes()) != file.digest:
            return False
        path.unlink()
        with suppress(OSError):  # At the first folder that is not empty.
            for folder in Path(name).parents[:-1]:
                (self._path / folder).rmdir()
        return True


def _pages(listing: BinaryIO) -> Iterator[tuple[str, str]]:
    listing.seek(0)
    for line in listing:
        if line == b"\n":
            return
        if line.endswith(b"\n"):
            yield msgspec.json.decode(line, type=tuple[str, str])
    raise CrawlerError("the export was cut short, so the folder is left as it was")


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]
