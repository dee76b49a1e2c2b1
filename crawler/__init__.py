"""rabbit-crawler: a fast, polite, distributed web crawler."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from crawler.api import Crawl, Page, crawl, open_crawl
    from crawler.errors import CrawlerError, UsageError
    from crawler.parse.document import Document
    from crawler.parse.plugins import ParserBase
    from crawler.parse.spiders.page import SpiderPage
    from crawler.parse.spiders.spider import Spider

__version__ = "0.1.0"
__all__ = [
    "Crawl",
    "CrawlerError",
    "Document",
    "Page",
    "ParserBase",
    "Spider",
    "SpiderPage",
    "UsageError",
    "crawl",
    "open_crawl",
]

_HOMES = {
    "CrawlerError": "errors",
    "UsageError": "errors",
    "Document": "parse.document",
    "ParserBase": "parse.plugins",
    "Spider": "parse.spiders.spider",
    "SpiderPage": "parse.spiders.page",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that the command starts quickly."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'api')}"), name)
