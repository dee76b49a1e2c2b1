"""Choosing the links that a crawl's focus wants first."""

import re
from collections.abc import Callable
from functools import lru_cache
from urllib.parse import unquote

from crawler.messages import ExtractionConfig
from crawler.parse.document import Document
from crawler.parse.extractors.keywords import KeywordParser
from crawler.parse.extractors.links import links_of, resolve_link
from crawler.parse.text.letters import fold
from crawler.parse.text.visible import visible_text
from crawler.parse.tree import Element
from crawler.web.urls import resolve

_URL_SEPARATORS = re.compile(r"[-_+/]")

_CONTACT_WORDS = re.compile(
    r"\b(?:contact(?:s|us|o|os|ez|er|anos|enos)?|contáct[ae]nos|contatt(?:i|aci)|contatos?|ileti[sş]im"
    r"|kontakt\w*|контакты|impressum|imprint|colofon|legal notice|mentions l[eé]gales|aviso legal|get in touch"
    r"|about ?us|who we are|our team|(?:ü|ue?)ber uns|[aà] propos|qui sommes.nous|qui[eé]nes somos|chi siamo|over ons"
    r"|о нас|о компании|lianxi(?:women)?|lxwm|guanyu(?:women)?|gywm)\b"
    r"|[联聯][系繫係络絡](?:我[们們]|方式)|[关關][于於]我[们們]|公司[简簡]介|お?問い?合わ?せ|会社概要|문의|회사 ?소개"
)
# These are common words, which point to a contact page only at the start of a short label or as a folder's name.
_CONTACT_LABEL = re.compile(r"\W*(?:about(?: \S+){0,2}|team|staff|[联聯][系繫络絡]|[关關][于於]\S{0,8})\W*")
_CONTACT_FOLDER = re.compile(r"[/=](?:about|team|staff)(?:\.\w+|/index\.\w+|/)?(?:$|[?&])")
_CACHED_ANSWERS = 2**15
_MAX_CACHED_CHARS = 200
_MAX_LABEL_WORDS = 5
"""A longer label or path segment is a headline, such as "First contact with a comet is made"."""


def make(config: ExtractionConfig) -> Callable[[Document], list[str]]:
    if config.focus == "contacts":
        return _contact_pages_first
    occurs_in = KeywordParser(config.keywords).occurs_in
    return FocusParser(occurs_in, lambda path: occurs_in(path) or occurs_in(_URL_SEPARATORS.sub(" ", path))).parse


def _contact_pages_first(document: Document) -> list[str]:
    """A site's many pages about itself must not use up its page limit."""
    from crawler.parse.extractors.contacts.links import contact_links

    sorts = contact_links(document)
    labelled = {url for url, label, _ in contact_labels(document) if is_contact_label(label)}
    wanted = (
        [url for url in links_of(document) if url in labelled or has_contact_path(url)]
        if document.root is not None
        else []
    )
    return sorted(wanted, key=lambda url: -sorts.get(url, 0))


def contact_labels(document: Document) -> list[tuple[str, str, bool]]:
    """The links whose label or path names a contact page: URL, label, and whether it only leads to the page's top."""
    if document.contact_labels is None:
        document.contact_labels = found = []
        for link in document.root.iter_elements(("a", "area")) if document.root is not None else ():
            if (href := link.attr("href")) and (url := resolve_link(document, href)):
                label = label_of(link)
                if is_contact_label(label) or has_contact_path(url):
                    found.append((url, label, href == "#" and url == document.url))
    return document.contact_labels


class FocusParser:
    """Gives the links whose text or URL is wanted."""

    def __init__(self, wants_label: Callable[[str], bool], wants_path: Callable[[str], bool]) -> None:
        self._wants_label = wants_label
        self._wants_path = wants_path

    def parse(self, document: Document) -> list[str]:
        if document.root is None:
            return []
        labelled = {
            resolve(document.base, href, document.encoding)
            for link in document.root.iter_elements(("a", "area"))
            if (href := link.attr("href")) and self._wants_label(label_of(link))
        }
        return [url for url in links_of(document) if url in labelled or self._wants_path(path_and_query(url))]


def label_of(link: Element) -> str:
    """A link's text, or for a picture, what stands in for it."""
    if text := visible_text(link):
        return text
    parts = link.iter_elements(("a", "area", "img"), include_self=True)
    stand_ins = (part.attr(name) for part in parts for name in ("alt", "aria-label", "title"))
    return next(filter(None, stand_ins), "")


def path_and_query(url: str) -> str:
    """The host is left out: it would make every link of a site match."""
    path, _, query = url[url.index("/", 8) :].partition("?")
    return unquote(f"{path}?{query}" if query else path)


def _remembering(test: Callable[[str], bool]) -> Callable[[str], bool]:
    """A site's menus come again on each of its pages."""
    cached = lru_cache(_CACHED_ANSWERS)(test)
    return lambda text: (cached if len(text) <= _MAX_CACHED_CHARS else test)(text)


@_remembering
def has_contact_path(url: str) -> bool:
    return is_contact_path(path_and_query(url))


@_remembering
def is_contact_label(label: str) -> bool:
    label = " ".join(fold(label).split())
    return _names_contact_page(label) or bool(_CONTACT_LABEL.fullmatch(label))


def is_contact_path(path: str) -> bool:
    path = fold(path)
    segments = (_URL_SEPARATORS.sub(" ", segment) for segment in re.split(r"[/?&=]", path))
    return path.endswith(".vcf") or bool(_CONTACT_FOLDER.search(path)) or any(map(_names_contact_page, segments))


def _names_contact_page(words: str) -> bool:
    return words.count(" ") < _MAX_LABEL_WORDS and bool(_CONTACT_WORDS.search(words))
