"""PDF files, by PDFium."""

import ctypes
import re
import unicodedata
from collections.abc import Iterator
from contextlib import closing

import pypdfium2
from pypdfium2 import raw

from crawler.messages import NoContent
from crawler.parse.document import Document
from crawler.parse.readers.documents import MAX_TEXT_CHARS, as_document
from crawler.reasons import Reason

_END_WITHIN_BYTES = 2048
# A line that the page's edge broke, in a script that has no spaces: a word may go on across it.
_BROKEN_CHINESE = re.compile(r"(?<=[^\n]{19}[一-鿿])\r\n(?=[一-鿿])")
# Fonts map their glyphs to ligatures and to radicals that only look like the letters meant.
_LOOK_ALIKES = re.compile("[\ufb00-\ufb06\u2f00-\u2fd5]")
_HYPHEN_AT_LINE_END = re.compile(r"(?P<address>(?<!\S)(?=\S{0,254}@)\S+)|\ufffe")


def read(url: str, data: bytes, content_type: str) -> Document | NoContent:
    try:
        with closing(pypdfium2.PdfDocument(data)) as pdf:
            return _read(url, pdf, is_whole=b"%%EOF" in data.rstrip(b"\0")[-_END_WITHIN_BYTES:])
    except pypdfium2.PdfiumError as error:
        is_locked = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        return (
            NoContent(Reason.DOCUMENT_LOCKED)
            if is_locked
            else NoContent(Reason.DOCUMENT_DAMAGED, "not a whole PDF file")
        )


def _read(url: str, pdf: pypdfium2.PdfDocument, is_whole: bool) -> Document | NoContent:
    texts: list[str] = []
    links: list[str] = []
    chars = scanned = broken = 0
    for number in range(len(pdf)):
        try:
            with closing(pdf[number]) as page:
                texts.append(text := page.get_textpage().get_text_range())
                links += _links(pdf, page)
                scanned += not text.strip() and any(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
        except pypdfium2.PdfiumError:
            broken += 1
        else:
            if (chars := chars + len(text)) > MAX_TEXT_CHARS:
                break
    text = _mended("\n".join(texts))
    if not text.strip() and (scanned or broken or not is_whole):
        return (
            NoContent(Reason.DOCUMENT_SCANNED)
            if scanned
            else NoContent(Reason.DOCUMENT_DAMAGED, "not a whole PDF file")
        )
    faults = {
        "the file is cut short": not is_whole,
        f"{scanned} of {len(pdf)} pages are scanned": scanned,
        f"{broken} of {len(pdf)} pages are damaged": broken,
    }
    title = pdf.get_metadata_value("Title")
    return as_document(url, title, text, links, [fault for fault, holds in faults.items() if holds])


def _mended(text: str) -> str:
    text = _LOOK_ALIKES.sub(lambda found: unicodedata.normalize("NFKC", found[0]), _BROKEN_CHINESE.sub("", text))
    if "\ufffe" not in text:
        return text
    # PDFium writes U+FFFE for a hyphen at a line's end. In a word it is the typesetter's; in an address it is meant.
    return _HYPHEN_AT_LINE_END.sub(lambda found: (found["address"] or "").replace("\ufffe", "-"), text)


def _links(pdf: pypdfium2.PdfDocument, page: pypdfium2.PdfPage) -> Iterator[str]:
    position, link = ctypes.c_int(0), raw.FPDF_LINK()
    while raw.FPDFLink_Enumerate(page, position, ctypes.byref(link)):
        if (action := raw.FPDFLink_GetAction(link)) and (size := raw.FPDFAction_GetURIPath(pdf, action, None, 0)):
            target = ctypes.create_string_buffer(size)
            raw.FPDFAction_GetURIPath(pdf, action, target, size)
            yield target.value.decode(errors="replace")
