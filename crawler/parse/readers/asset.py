"""An image, a script or a font, which is kept as it is."""

from crawler.messages import Asset


def read(url: str, data: bytes, content_type: str) -> Asset:
    return Asset()
