"""Plain text."""

from w3lib.encoding import html_to_unicode

from crawler.parse.document import Document
from crawler.parse.text.visible import plain_text
from crawler.web.sitemaps import safe_to_sniff


def read(url: str, data: bytes, content_type: str) -> Document:
    encoding, source = html_to_unicode(content_type, safe_to_sniff(data), url=url)
    return Document(url, encoding, text=plain_text(source), base=url)
