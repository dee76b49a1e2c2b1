"""A page as a link check reads it: all that it refers to, and the names that a fragment may lead to."""

from collections.abc import Collection, Iterator

from crawler.parse.document import Document
from crawler.parse.extractors.anchors import shown
from crawler.parse.extractors.assets import written_on
from crawler.parse.extractors.links import links_of
from crawler.parse.readers import html
from crawler.parse.text.visible import spend_on_text, squeeze
from crawler.parse.tree import Element
from crawler.web.fragments import anchor_in

MAX_LABEL_CHARS = 200

_ATTRIBUTES = {
    **dict.fromkeys(("video", "audio", "source", "track", "embed"), "src"),
    **dict.fromkeys(("blockquote", "q", "ins", "del"), "cite"),
    "object": "data",
    "img": "longdesc",
}
_TAGS = (*_ATTRIBUTES, "link", "form", "button", "script", "style", "input", "image", "use", "meta")
_LINK_TAGS = ("a", "area", "iframe", "frame")
_STYLED = "[style*='(' i], [background]"
_NOT_FILES = frozenset({"preconnect", "dns-prefetch", "pingback", "webmention", "profile"})
"""Relations that name a server, or a place to POST to. With no relation at all, a `link` tag links nothing."""
_SHARED_PICTURES = ("og:image", "twitter:image")
_SHORT_TEXT_CHARS = 1000


def read(url: str, data: bytes, content_type: str) -> Document:
    return html.read(url, data, content_type, _gather)


def _gather(document: Document, root: Element) -> str:
    """The text serves only to tell pages from walls and traps, so a long one is left rough."""
    document.hrefs += dict.fromkeys([written for written, _ in _files_in(root)])
    names = [each.attr("id") for each in root.select("[id]")] + [each.attr("name") for each in root.select("a[name]")]
    document.anchors, document.targets = set(filter(None, names)), {}
    document.has_links = any(not link.closest("noscript") for link in root.iter_elements("a"))
    rough = root.remove("script, style").text
    return rough if len(rough) > _SHORT_TEXT_CHARS else spend_on_text(root)


def _files_in(root: Element) -> Iterator[tuple[str, Element]]:
    inert = {each for template in root.iter_elements("template") for each in template.iter_elements()}
    for element in dict.fromkeys([*root.iter_elements(_TAGS), *root.select(_STYLED)]):
        tag, attr = element.tag, element.attr
        if tag == "meta":
            found = [attr("content")] if (attr("property") or attr("name")) in _SHARED_PICTURES else []
        elif tag == "link":
            found = [] if _NOT_FILES.issuperset((attr("rel") or "").lower().split()) else [attr("href")]
        else:
            own = attr(_ATTRIBUTES[tag]) if tag in _ATTRIBUTES else _action_by_get(element)
            found = [*written_on(element), own, attr("lowsrc")]
        for written in found:
            # The fragment of a file is not checked.
            if written and (written := written.partition("#")[0].strip()) and element not in inert:
                yield written, element


def _action_by_get(element: Element) -> str | None:
    """Where a form or its button leads, if asking for that does nothing."""
    action = element.attr("action" if element.tag == "form" else "formaction")
    form = action and element.closest("form")
    method = form and (element.attr("formmethod") or form.attr("method") or "get")
    return action if method and method.lower() == "get" else None


def labels_of(url: str, data: bytes, content_type: str, targets: Collection[str]) -> dict[str, str]:
    """What a reader would know each of these links by. A target has its fragment if that is what is meant."""
    labels: dict[str, str] = {}

    def gather(document: Document, root: Element) -> str:
        held = [(each.attr("href") or each.attr("src") or "", each) for each in root.iter_elements(_LINK_TAGS)]
        held += _files_in(root)
        document.hrefs, document.targets = [written for written, _ in held], {}
        links_of(document)
        for written, element in held:
            target = document.targets.get(written)
            for key in (target, f"{target}#{anchor_in(written)}") if target else (shown(written),):
                if key in targets and not labels.get(key):
                    labels[key] = squeeze(_label(element))[:MAX_LABEL_CHARS]
        return ""

    html.read(url, data, content_type, gather)
    return labels


def _label(element: Element) -> str:
    if element.tag != "a":
        return element.attr("alt") or element.attr("title") or f"<{element.tag}>"
    picture = element.find("img") or element
    return element.text.strip() or picture.attr("alt") or element.attr("aria-label") or element.attr("title") or ""
