"""The links on a page that lead to its site's contact page."""

import re

from crawler.messages import ContactLink
from crawler.parse.document import Document
from crawler.parse.extractors.focus import contact_labels, is_contact_label, path_and_query
from crawler.parse.text.letters import fold
from crawler.web.profiles import profile_at

# The focus wants three sorts of page. What is neither of these two is the contact page itself.
_ABOUT = re.compile(
    r"about|who we are|team|staff|ber.uns|propos|sommes|somos|siamo|over.ons|о нас|о компании|guanyu|gywm|[关關][于於]"
    r"|[简簡]介|概要|소개"
)
_IMPRINT = re.compile(r"impressum|imprint|colofon|l[eé]gal")
_CONTACT = re.compile(r"[ck]ont[aá][ckt]|touch|контакт|[联聯][系繫係络絡]|lianxi|lxwm")
_NO_PAGE = re.compile(r"contact.lens|kontaktlinse|contact.tracing|\.vcf$")
_MAX_LINKS = 10
_MAX_URL_CHARS = 500


def contact_links(document: Document) -> dict[str, int]:
    """Each URL with a `ContactLink`."""
    found: dict[str, int] = {}
    for url, written, is_top in contact_labels(document):
        if len(url) > _MAX_URL_CHARS or is_top or profile_at(url):
            continue
        label, path = fold(written), fold(path_and_query(url))
        words = label if is_contact_label(label) else path
        if not _NO_PAGE.search(f"{label} {path}"):
            found[url] = max(found.get(url, 0), _sort(words).value)
    return dict(sorted(found.items(), key=lambda each: -each[1])[:_MAX_LINKS])


def _sort(words: str) -> ContactLink:
    if _CONTACT.search(words):
        return ContactLink.CONTACT
    return (
        ContactLink.IMPRINT
        if _IMPRINT.search(words)
        else ContactLink.ABOUT
        if _ABOUT.search(words)
        else ContactLink.CONTACT
    )
