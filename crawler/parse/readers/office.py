"""Word and Excel files, old and new, by office_oxide. No other module imports it."""

import html
import io
import re
import zipfile
from contextlib import suppress
from typing import Literal

import office_oxide

from crawler.messages import NoContent
from crawler.parse.document import Document
from crawler.parse.readers.documents import as_document
from crawler.reasons import Reason
from crawler.web.compression import TooLarge

MAX_UNPACKED_BYTES = 200 * 2**20

_Format = Literal["docx", "xlsx", "doc", "xls"]
_ZIP_FOLDERS: dict[str, _Format] = {"word/": "docx", "xl/": "xlsx"}
_OLD_STREAMS: dict[str, _Format] = {"WordDocument": "doc", "Workbook": "xls", "Book": "xls"}
_DIRECTORY_ENTRY_BYTES = 128
_LINK = re.compile(r'<a href="([^"]+)"')
_TITLE = re.compile(r"<dc:title[^>]*>([^<]*)")
_CUT_SHEET = re.compile(r"worksheet truncated at \d+ rows\]</p>")


def read(url: str, data: bytes, content_type: str) -> Document | NoContent:
    try:
        if _stream_at(data, "EncryptedPackage") is not None:
            return NoContent(Reason.DOCUMENT_LOCKED)
        if (format_name := _zip_format(data) if data.startswith(b"PK") else _old_format(data)) is None:
            return NoContent(detail="not a text page")
        file = office_oxide.Document.from_bytes(data, format_name)
        # Only the plain text has every row, and only the markup has the links.
        text, markup = file.plain_text(), file.to_html()
    except zipfile.BadZipFile:
        is_document = any(mark in data for mark in (b"[Content_Types].xml", b"word/", b"xl/", b"docProps/"))
        return (
            NoContent(Reason.DOCUMENT_DAMAGED, "not a whole Office file")
            if is_document
            else NoContent(detail="not a text page")
        )
    except office_oxide.OfficeOxideError as error:
        is_locked = any(word in str(error).lower() for word in ("encrypt", "password"))
        return NoContent(Reason.DOCUMENT_LOCKED) if is_locked else NoContent(Reason.DOCUMENT_DAMAGED, str(error)[:200])
    if not text.strip() and (b"word/media/" in data or "<img" in markup):
        return NoContent(Reason.DOCUMENT_SCANNED)
    links = [html.unescape(link) for link in _LINK.findall(markup)]
    faults = ["links far down a long sheet are left out"] if links and _CUT_SHEET.search(markup) else []
    return as_document(url, _title(data), text, links, faults)


def _zip_format(data: bytes) -> _Format | None:
    with zipfile.ZipFile(io.BytesIO(data)) as package:
        members = package.infolist()
    names = [member.filename for member in members]
    found = [kind for folder, kind in _ZIP_FOLDERS.items() if any(name.startswith(folder) for name in names)]
    if not found or "[Content_Types].xml" not in names:
        return None
    if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
        raise TooLarge(f"it unpacks to over {MAX_UNPACKED_BYTES // 2**20} MiB")
    return found[0]


def _old_format(data: bytes) -> _Format | None:
    """A file's own stream is listed before those of the files embedded in it."""
    found = {at: kind for name, kind in _OLD_STREAMS.items() if (at := _stream_at(data, name)) is not None}
    if not found and _stream_at(data, "Root Entry") is None:
        raise office_oxide.OfficeOxideError("not a whole Office file")
    return found[min(found)] if found else None


def _stream_at(data: bytes, name: str) -> int | None:
    """Where a compound file's directory has the name, which starts an entry and is followed by its length (MS-CFB)."""
    written = (name + "\0").encode("utf-16-le")
    at = -1
    while (at := data.find(written, at + 1)) >= 0:
        if at % _DIRECTORY_ENTRY_BYTES == 0 and data[at + 64 : at + 65] == bytes([len(written)]):
            return at
    return None


def _title(data: bytes) -> str:
    with suppress(zipfile.BadZipFile, KeyError), zipfile.ZipFile(io.BytesIO(data)) as package:
        if found := _TITLE.search(package.read("docProps/core.xml").decode(errors="replace")):
            return html.unescape(found[1])
    return ""
