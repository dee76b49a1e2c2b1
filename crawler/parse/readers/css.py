"""A style sheet, which is kept as it is. The files that it names are assets too."""

import re

from w3lib.encoding import http_content_type_encoding, read_bom, resolve_encoding

from crawler.messages import Asset
from crawler.parse.extractors.assets import resolved
from crawler.web.css import urls_in

_CHARSET = re.compile(rb'@charset "([\w-]{1,40})";')


def read(url: str, data: bytes, content_type: str) -> Asset:
    stated = (found := _CHARSET.match(data)) and resolve_encoding(found[1].decode())
    encoding = read_bom(data)[0] or http_content_type_encoding(content_type) or stated or "utf-8"
    assets: dict[str, None] = {}
    try:
        for _, asset in resolved(url, urls_in(data.decode(encoding, "replace"))):
            assets[asset] = None
    except ValueError as error:
        return Asset("\n".join(assets), f"read only in part: {error}")
    return Asset("\n".join(assets))
