"""The profiles on social networks that a page presents as its site's."""

import re
from itertools import islice

from crawler.parse.document import Document
from crawler.parse.tree import Element
from crawler.web.mailboxes import is_named_after
from crawler.web.profiles import profile_at
from crawler.web.urls import host_of, normalize, resolve

_LINKED, _IN_FRAME, _DECLARED = 1, 3, 5

_SAME_AS = re.compile(r'"sameAs"\s*:\s*(\[[^\]]{0,5000}|"[^"]{0,500}")')
_JSON_URL = re.compile(r'"(https?:[^"]+)"')
_INVITATION = re.compile(r"\b(?:follow|find|like|join|visit) us\b|\bour\b|folgen sie|suivez|[关關]注我", re.IGNORECASE)
_CREDIT = re.compile(r"\b(?:site|design(?:ed)?|developed|built|theme|powered|photos?) by\W*$", re.IGNORECASE)
_FRAME_TAGS = frozenset({"header", "footer", "nav"})
_PROSE_CHARS = 40
_MAX_LEVELS = 12


def find_profiles(document: Document) -> dict[str, int]:
    """Each URL with a weight, which is higher where a site tends to put its own."""
    found: dict[str, int] = {}
    hosts = [host_of(document.url)]
    for link in document.root.iter_elements(("a", "area")) if document.root is not None else ():
        href = link.attr("href") or ""
        if "//" in href and (profile := profile_at(resolve(document.base, href) or "")):
            weight = _IN_FRAME if is_named_after(profile.name, hosts) else _weight(link)
            if weight > found.get(profile.url, 0):
                found[profile.url] = weight
    for block in document.json_ld:
        for same_as in _SAME_AS.finditer(block):
            nearest_type = block[max(same_as.start() - 2000, 0) : same_as.start()].rpartition('"@type"')[2]
            if "Person" not in nearest_type[:20]:
                profiles = (
                    profile_at(normalize(url) or "") for url in _JSON_URL.findall(same_as[1].replace("\\/", "/"))
                )
                found |= {profile.url: _DECLARED for profile in profiles if profile}
    return found


def _weight(link: Element) -> int:
    """0 for a link in a quotation, a credit or running text, which is about somebody else."""
    if "me" in (link.attr("rel") or "").split():
        return _DECLARED
    before, after = (getattr(node, "data", "").strip() for node in (link.previous_sibling, link.next_sibling))
    tags = {holder.tag for holder in islice(link.ancestors, _MAX_LEVELS) if type(holder) is Element}
    is_prose = len(before) + len(after) > _PROSE_CHARS and not _INVITATION.search(before[-80:])
    if is_prose or "blockquote" in tags or _CREDIT.search(before[-40:]):
        return 0
    return _IN_FRAME if tags & _FRAME_TAGS and "article" not in tags else _LINKED
