"""Which Word or Excel format a file has, by its bytes."""

import io
import zipfile
from typing import Literal

OfficeFormat = Literal["docx", "xlsx", "doc", "xls"]

_ZIP_FOLDERS: dict[str, OfficeFormat] = {"word/": "docx", "xl/": "xlsx"}
_OLD_STREAMS: dict[str, OfficeFormat] = {"WordDocument": "doc", "Workbook": "xls", "Book": "xls"}
_DIRECTORY_ENTRY_BYTES = 128


def office_format(data: bytes) -> OfficeFormat | None:
    """Of a zip archive or a compound file. A broken archive raises `BadZipFile`."""
    if data.startswith(b"PK"):
        names = [member.filename for member in zip_members(data)]
        kinds = (kind for folder, kind in _ZIP_FOLDERS.items() if any(name.startswith(folder) for name in names))
        return next(kinds, None) if "[Content_Types].xml" in names else None
    # A file's own stream is listed before those of the files embedded in it.
    found = {at: kind for name, kind in _OLD_STREAMS.items() if (at := stream_at(data, name)) is not None}
    return found[min(found)] if found else None


def zip_members(data: bytes) -> list[zipfile.ZipInfo]:
    with zipfile.ZipFile(io.BytesIO(data)) as package:
        return package.infolist()


def stream_at(data: bytes, name: str) -> int | None:
    """Where a compound file's directory has the name, which starts an entry and is followed by its length (MS-CFB)."""
    written = (name + "\0").encode("utf-16-le")
    at = -1
    while (at := data.find(written, at + 1)) >= 0:
        if at % _DIRECTORY_ENTRY_BYTES == 0 and data[at + 64 : at + 65] == bytes([len(written)]):
            return at
    return None
