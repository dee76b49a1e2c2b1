"""The labelled pages, and the quarter of them that no training sees."""

import gzip
import json
import os
import sys
import zlib
from dataclasses import dataclass
from pathlib import Path

from crawler.parse.document import Document
from crawler.parse.readers import read_document

MANUAL = Path("/usr/share/doc/postgresql-doc-15/html")
MANUAL_STEP = 25
"""Training takes one page of the manual in this many, since news alone would teach that code is never text."""


@dataclass
class Case:
    """A page with its labels: `text`, or `with` and `without`; and perhaps `date` and `author`."""

    group: str
    url: str
    body: bytes
    labels: dict
    content_type: str = "text/html; charset=utf-8"

    @property
    def fold(self) -> int:
        """From 0 to 19, the same for all pages of a site."""
        return zlib.crc32(self.url.split("/")[2].removeprefix("www.").encode()) % 20

    @property
    def is_kept_aside(self) -> bool:
        return self.group != "manual" and self.fold % 4 == 0

    def read(self) -> Document:
        return read_document(self.url, self.body, self.content_type)


def labelled_pages() -> list[Case]:
    folder = Path(os.environ.get("RABBIT_CRAWLER_TEST_DATA") or sys.exit("set RABBIT_CRAWLER_TEST_DATA"))
    cases = []
    for labels in json.loads((folder / "articles/cases.json").read_bytes()):
        group = "snippets" if "with" in labels else "Chinese" if labels["chinese"] else "other"
        body = gzip.decompress((folder / "articles/html" / labels["file"]).read_bytes())
        url = labels["url"] if "://" in labels["url"] else "https://" + labels["url"]
        cases.append(
            Case(
                group, url + "/" * (url.count("/") < 3), body, labels, "text/html" + "; charset=utf-8" * labels["utf8"]
            )
        )
    for key, labels in json.loads((folder / "news-pages/ground-truth.json").read_bytes()).items():
        body = gzip.decompress((folder / f"news-pages/html/{key}.html.gz").read_bytes())
        cases.append(Case("news", labels["url"], body, {"text": labels["articleBody"]}))
    return cases


def manual_pages(*, for_training: bool) -> list[Case]:
    paths = sorted(MANUAL.glob("*.html"))
    return [
        Case("manual", f"https://{path.stem}.example/{path.name}", path.read_bytes(), {})
        for number, path in enumerate(paths)
        if (number % MANUAL_STEP == 0) == for_training
    ]
