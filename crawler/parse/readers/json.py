"""JSON, for `json:` rules."""

from w3lib.encoding import html_to_unicode

from crawler.parse.document import Document
from crawler.parse.text.visible import plain_text


def read(url: str, data: bytes, content_type: str) -> Document:
    try:
        encoding, source = "utf-8", data.decode("utf-8-sig")
    except UnicodeDecodeError:
        encoding, source = html_to_unicode(content_type, data, url=url)
    return Document(url, encoding, text=plain_text(source), base=url, source=source)
