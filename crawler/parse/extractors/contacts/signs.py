"""Signs of why a page shows no address: its owner hid it, it offers a form, or the domain is parked."""

import re

from crawler.parse.document import Document
from crawler.parse.extractors.emails import disguised_addresses
from crawler.parse.tree import Element
from crawler.web.hosts import is_domain_market, is_public_suffix

# What Cloudflare, Joomla, TYPO3, WordPress plug-ins and home-made scripts leave where an address was.
_CLOAKS = (
    "data-cfemail=",
    "/cdn-cgi/l/email-protection",
    "joomla-hidden-mail",
    "protected from spambots",
    "UnCryptMailto",
    "data-mailto-token",
    "data-enc-email",
    "[email protected]",
)
_JOINED_BY_SCRIPT = re.compile(r"""@(?<=["']@)["']\s{0,3}\+\s{0,3}(?:["'][\w-]+\.|domain|host)""")
_SPELT_AT = re.compile(
    r"[\[({<（【] ?(?:at|ät|ad|a|@|艾特) ?[\])}>）】] ?[\w-]{1,63}(?:\.[a-z]{2}| ?[\[({] ?(?:dot|punkt|\.))"
    r"| at [\w-]{1,63} (?:dot|punkt) [a-z]{2}"
    r"|(?<=[a-z0-9])(?: @ |#|_at_)(?:[a-z0-9-]{1,63}\.){1,3}(?P<top>[a-z]{2,12})\b(?!/)"
    r"|\*(?<=[a-z0-9*]\*)[a-z0-9]{0,9}@[a-z0-9-]{1,63}\."
)
_ADDRESS_PICTURE = re.compile(r"\be-?mail[ -]?ad{1,2}ress|[邮郵]箱地址", re.IGNORECASE)
_ENDS_IN_LABEL = re.compile(r"(?:e-?mail|[邮郵]箱)\s*[:：]\s*$", re.IGNORECASE)

_FORM_SERVICE = re.compile(
    r"docs\.google\.com/forms|forms\.office\.com|\.(?:typeform|jotform|wufoo|hsforms)\.(?:com|net)/|jinshuju\.net/f/"
)
_NOT_FOR_CONTACT = re.compile(r"comment(?!s?\W*(?:or|and))|kommentar|review|search|reply|cart|checkout", re.IGNORECASE)
_SENDER_FIELD = re.compile(r"mail|name|phone|tel|mobile|contact|姓名|[电電][话話]|[邮郵]箱", re.IGNORECASE)

_PARKING_CODE = re.compile(r"sedoparking\.com|parkingcrew\.net|bodis\.com|/parking-lander/|location\.href=\"/lander\"")
_FOR_SALE = re.compile(
    r"\b(?:(?:this|the) domain(?: name)?(?: \S+\.\S+)?|\S+\.[a-z]{2,12}) (?:is|may be|might be) (?:for sale|parked"
    r"|available for (?:sale|purchase))|\bbuy this domain|\bthis domain(?: name)? has expired|\bdomain for sale"
    r"|\bparked (?:free|domain)\b|\bdomain\b.{0,60}(?:steht zum verkauf|kaufen\b)|domaine est (?:à|en) vente"
    r"|dominio (?:está )?(?:en venta|a la venta)|域名.{0,12}(?:出售|[转轉][让讓]|已[过過到]期)",
    re.IGNORECASE,
)
_MAX_PARKED_CHARS = 1500
"""A page with more to say than this only speaks of domains."""


def hides_address(document: Document) -> bool:
    """Whether the page has an address that its owner disguised. It is not decoded."""
    for found in _SPELT_AT.finditer(document.text.lower()):
        if not found["top"] or is_public_suffix(found["top"]):
            return True
    if document.markup is None or document.root is None:
        return False
    if any(cloak in document.markup for cloak in _CLOAKS) or _JOINED_BY_SCRIPT.search(document.markup):
        return True
    if disguised_addresses(document.root):
        return True
    return any(map(_pictures_address, document.root.iter_elements("img")))


def _pictures_address(image: Element) -> bool:
    before = getattr(image.previous_sibling, "data", "")
    return bool(_ADDRESS_PICTURE.search(image.attr("alt") or "") or _ENDS_IN_LABEL.search(before[-20:]))


def has_contact_form(document: Document) -> bool:
    """A form for a message and its sender, unlike one for a search, a login, a newsletter or a comment."""
    if document.root is None:
        return False
    embedded = (each.attr("src") or "" for each in document.root.iter_elements(("iframe", "script")))
    return any(map(_FORM_SERVICE.search, embedded)) or any(map(_takes_message, document.root.iter_elements("form")))


def _takes_message(form: Element) -> bool:
    if _NOT_FOR_CONTACT.search(_values(form, "id", "class", "action")) or not form.select("textarea"):
        return False
    fields = [_values(field, "type", "name", "id", "placeholder") for field in form.iter_elements("input")]
    return any(map(_SENDER_FIELD.search, fields)) or "contact" in _values(form, "id", "class", "action").lower()


def _values(element: Element, *names: str) -> str:
    return " ".join(element.attr(name) or "" for name in names)


def is_parked(document: Document) -> bool:
    """Whether the page offers its domain for sale, or holds its place."""
    if is_domain_market(document.url):
        return True
    if len(document.text) > _MAX_PARKED_CHARS:
        return False
    return bool(_FOR_SALE.search(f"{document.title}\n{document.text}") or _PARKING_CODE.search(document.markup or ""))
