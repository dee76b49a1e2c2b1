"""Word and Excel files, old and new, by office_oxide. No other module imports it."""

import html
import io
import re
import zipfile
from contextlib import suppress

import office_oxide

from crawler.messages import NoContent
from crawler.parse.document import Document
from crawler.parse.readers.documents import as_document
from crawler.reasons import Reason
from crawler.web.compression import TooLarge
from crawler.web.office import office_format, stream_at, zip_members

MAX_UNPACKED_BYTES = 200 * 2**20

_OTHER_FILE = NoContent(detail="not a text page")
_CUT_FILE = NoContent(Reason.DOCUMENT_DAMAGED, "not a whole Office file")
_LINK = re.compile(r'<a href="([^"]+)"')
_TITLE = re.compile(r"<dc:title[^>]*>([^<]*)")
_CUT_SHEET = re.compile(r"worksheet truncated at \d+ rows\]</p>")


def read(url: str, data: bytes, content_type: str) -> Document | NoContent:
    try:
        if stream_at(data, "EncryptedPackage") is not None:
            return NoContent(Reason.DOCUMENT_LOCKED)
        if (format_name := office_format(data)) is None:
            return _OTHER_FILE if data.startswith(b"PK") or stream_at(data, "Root Entry") else _CUT_FILE
        if data.startswith(b"PK") and sum(member.file_size for member in zip_members(data)) > MAX_UNPACKED_BYTES:
            raise TooLarge(f"it unpacks to over {MAX_UNPACKED_BYTES // 2**20} MiB")
        file = office_oxide.Document.from_bytes(data, format_name)
        # Only the plain text has every row, and only the markup has the links.
        text, markup = file.plain_text(), file.to_html()
    except zipfile.BadZipFile:
        is_document = any(mark in data for mark in (b"[Content_Types].xml", b"word/", b"xl/", b"docProps/"))
        return _CUT_FILE if is_document else _OTHER_FILE
    except office_oxide.OfficeOxideError as error:
        is_locked = any(word in str(error).lower() for word in ("encrypt", "password"))
        return NoContent(Reason.DOCUMENT_LOCKED) if is_locked else NoContent(Reason.DOCUMENT_DAMAGED, str(error)[:200])
    if not text.strip() and (b"word/media/" in data or "<img" in markup):
        return NoContent(Reason.DOCUMENT_SCANNED)
    links = [html.unescape(link) for link in _LINK.findall(markup)]
    faults = ["links far down a long sheet are left out"] if links and _CUT_SHEET.search(markup) else []
    return as_document(url, _title(data), text, links, faults)


def _title(data: bytes) -> str:
    with suppress(zipfile.BadZipFile, KeyError), zipfile.ZipFile(io.BytesIO(data)) as package:
        if found := _TITLE.search(package.read("docProps/core.xml").decode(errors="replace")):
            return html.unescape(found[1])
    return ""
