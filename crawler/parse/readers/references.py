"""A page as a link check reads it: all that it refers to, and the names that a fragment may lead to."""

from collections.abc import Iterator

from crawler.parse.document import Document
from crawler.parse.extractors.assets import written_on
from crawler.parse.readers import html
from crawler.parse.text.visible import spend_on_text, squeeze
from crawler.parse.tree import Element

MAX_LABEL_CHARS = 200

_ATTRIBUTES = {
    **dict.fromkeys(("video", "audio", "source", "track", "embed"), "src"),
    **dict.fromkeys(("blockquote", "q", "ins", "del"), "cite"),
    "object": "data",
    "link": "href",
}
_TAGS = (*_ATTRIBUTES, "img", "script", "style", "input", "image", "use", "meta")
_STYLED = "[style*='(' i], [background]"
_NOT_FILES = frozenset({"preconnect", "dns-prefetch", "pingback", "webmention", "profile"})
"""Relations that name a server, or a place to POST to."""
_SHARED_PICTURES = ("og:image", "twitter:image")
_FEW_LINKS = 5


def read(url: str, data: bytes, content_type: str) -> Document:
    return html.read(url, data, content_type, _gather)


def _gather(document: Document, root: Element) -> str:
    """The text serves only to tell pages from walls and traps, so a page with plenty of links gets a rough one."""
    is_plain_page = len(document.hrefs) > _FEW_LINKS
    document.hrefs += dict.fromkeys(written for written, _ in _files_in(root))
    names = [each.attr("id") for each in root.select("[id]")] + [each.attr("name") for each in root.select("a[name]")]
    document.anchors = set(filter(None, names))
    return root.remove("script, style").text if is_plain_page else spend_on_text(root)


def _files_in(root: Element) -> Iterator[tuple[str, Element]]:
    for element in dict.fromkeys([*root.iter_elements(_TAGS), *root.select(_STYLED)]):
        tag, attr = element.tag, element.attr
        if tag == "meta":
            found = [attr("content")] if (attr("property") or attr("name")) in _SHARED_PICTURES else []
        elif tag == "link" and not _NOT_FILES.isdisjoint((attr("rel") or "").lower().split()):
            continue
        else:
            found = [*written_on(element), attr(_ATTRIBUTES[tag]) if tag in _ATTRIBUTES else None]
        for written in filter(None, found):
            # A template is not yet part of the page, and a fragment of a file is not checked.
            if (written := written.partition("#")[0].strip()) and not element.closest("template"):
                yield written, element


def labels_in(root: Element) -> dict[str, str]:
    """What a reader would know each reference by: a link's text, a picture's `alt`, or else the tag."""
    labels: dict[str, str] = {}
    for link in root.select("a[href], area[href]"):
        picture = link.find("img") or link
        label = squeeze(link.text) or picture.attr("alt") or link.attr("aria-label") or link.attr("title") or ""
        href = link.attr("href") or ""
        labels[href] = labels.get(href) or label
    for frame in root.select("iframe[src], frame[src]"):
        labels.setdefault(frame.attr("src") or "", frame.attr("title") or f"<{frame.tag}>")
    for written, element in _files_in(root):
        labels.setdefault(written, element.attr("alt") or f"<{element.tag}>")
    return {written: squeeze(label)[:MAX_LABEL_CHARS] for written, label in labels.items()}
