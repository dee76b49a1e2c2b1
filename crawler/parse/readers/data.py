"""Any other file that a spider asks for. Only its callback knows what it means."""

from crawler.parse.document import Document


def read(url: str, data: bytes, content_type: str) -> Document:
    return Document(url, "utf-8", base=url)
