"""One response in, one finding out."""

from crawler.messages import Asset, Content, Finding, Listing, NoContent, ResponseHead
from crawler.parse.document import Document
from crawler.parse.extractors.links import add_header_links, move_of
from crawler.parse.extractors.pipeline import Extractor
from crawler.parse.readers import reader_for
from crawler.parse.readers.html import is_script_shell
from crawler.reasons import Fault, Reason
from crawler.request import url_of
from crawler.web.compression import Corrupt, TooLarge, peek, unpack
from crawler.web.kinds import DOCUMENT_PASSED_OVER, confirmed_kind, is_document
from crawler.web.rendering import route_links, unloaded_in, was_rendered, without_route
from crawler.web.sitemaps import MAX_SITEMAP_BYTES, SNIFF_BYTES, is_listing

_LITTLE_TEXT_CHARS = 500


def read_page(page: ResponseHead, body: bytes, extractor: Extractor) -> Finding:
    return finding_in(page, body, open_response(page, body, checks_links=extractor.checks_links), extractor)


def open_response(
    page: ResponseHead, body: bytes, *, checks_links: bool = False
) -> Document | Listing | NoContent | Asset:
    try:
        data = _unpacked(page, body)
        kind = confirmed_kind(page.kind, data)
        if page.request and kind in ("sitemap", "other"):
            kind = "data"
        if kind == "other":
            return NoContent(detail=DOCUMENT_PASSED_OVER if is_document(data) else "not a text page")
        reader = reader_for("references" if checks_links and kind == "html" else kind)
        return reader(url_of(page.url) if page.request else without_route(page.url), data, page.content_type)
    except TooLarge as error:
        return NoContent(Fault.TOO_LARGE, str(error))
    except Corrupt as error:
        return NoContent(Reason.BAD_PACKING, str(error))


def finding_in(
    page: ResponseHead, body: bytes, document: Document | Listing | NoContent | Asset, extractor: Extractor
) -> Finding:
    if not isinstance(document, Document):
        return document
    add_header_links(document, page.head)
    content = Content("", "", b"", "") if page.failure else extractor.extract(document, page.head)
    content.moves_to = move_of(document)
    if page.rendered and was_rendered(page.head):
        _add_rendering(content, page, document)
    content.script_shell = not page.rendered and is_script_shell(document)
    if extractor.spider:
        extractor.spider.add_to(content, page, document, _unpacked(page, body))
    return content


def _add_rendering(content: Content, page: ResponseHead, document: Document) -> None:
    if routes := route_links(document.base, document.hrefs):
        content.links = "\n".join(filter(None, [content.links, *routes]))
    # Another site's tracker that is refused is no news, but for a page that has little else.
    missed = [each for each in unloaded_in(page.head) if each.is_own or len(content.text) < _LITTLE_TEXT_CHARS]
    if missed:
        content.note = "; ".join(filter(None, [content.note, f"{Reason.DATA_NOT_LOADED}: {missed[0]}"]))


def _unpacked(page: ResponseHead, body: bytes) -> bytes:
    try:
        return unpack(body, page.encoding, min(page.max_bytes, MAX_SITEMAP_BYTES))
    except TooLarge:
        # A sitemap that is served as a page has a sitemap's limit.
        if page.kind == "sitemap" or not is_listing(peek(body, page.encoding, SNIFF_BYTES)):
            raise
        return unpack(body, page.encoding, MAX_SITEMAP_BYTES)
