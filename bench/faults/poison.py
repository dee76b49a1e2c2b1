"""A plug-in that crashes or hangs its parser on certain pages, every time."""

import os
import signal
import time

from crawler.parse import isolation
from crawler.parse.document import Document
from crawler.parse.plugins import ParserBase


class Poison(ParserBase):
    name = "poison"

    def __init__(self) -> None:
        # Every round of a run meets the page that hangs, and need not wait half a minute for it.
        isolation.PATIENCE_S, isolation.MAX_PARSE_S = 1.0, 4.0

    def parse(self, document: Document) -> None:
        if document.url.endswith("/crash"):
            os.kill(os.getpid(), signal.SIGSEGV)
        if document.url.endswith("/hang"):
            time.sleep(3600)
