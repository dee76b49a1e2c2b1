"""What an origin has turned out to need before libcurl gets as far with it as a browser does."""

from typing import Any

import pycurl
from msgspec import Struct

from crawler.download.curl.raw import raw_options
from crawler.download.curl.route import Route


class Quirks(Struct):
    """Learnt from a failed request, and applied to each later one. None of them loosens verification."""

    sloppy_head: bool = False
    """libcurl refuses its headers."""
    http1: bool = False
    """Its HTTP/2 was broken or fell silent. libcurl would send every retry down the same silent connection."""
    short_dh_key: bool = False
    """Browsers offer no finite-field Diffie-Hellman, and so never meet the key."""
    chains: dict[str, bytes] = {}
    """By a crawl's `ca_pem`: the verified certificates above the site's own, which it fails to send."""

    def options(self, route: Route, ca_pem: str) -> dict[int, Any]:
        options = raw_options(route) if self.sloppy_head else {}
        if self.http1:
            options[pycurl.HTTP_VERSION] = pycurl.CURL_HTTP_VERSION_1_1
        if self.short_dh_key:
            options[pycurl.SSL_CIPHER_LIST] = "DEFAULT:!kDHE"
        if chain := self.chains.get(ca_pem):
            options[pycurl.CAINFO_BLOB] = chain
        return options
