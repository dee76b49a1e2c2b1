"""Sitemaps and feeds, which list pages and are none themselves."""

from crawler.messages import Listing
from crawler.web.sitemaps import read_listing


def read(url: str, data: bytes, content_type: str) -> Listing:
    return read_listing(data, url)
