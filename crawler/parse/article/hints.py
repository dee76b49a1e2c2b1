"""What an element's tag, class, id and role suggest that it is for. The model decides how far to trust each hint."""

import re
from functools import lru_cache

HINTS = {
    "content": r"article|content|entry|post|story|text|body|main|detail|prose|blog|markdown|zoom|editor|txt|chapter",
    "body": r"(?:article|entry|post|story|news|main|blog|rich|page)(?:body|content|text|txt|detail|cont?\b)|\bprose",
    "comment": r"comment(?!ar[yi])|kommentar|disqus|\brepl(?:y|ies)|respond\b|discussion|pinglun",
    "menu": r"\bnav|nav\b|menu|crumb|pagina|pager|toolbar|\btoc\b|\bskip|\bprev|\bnext|\bsearch|login|\btabs?\b",
    "footer": r"foot(?!note|ball)|copyright|contentinfo|colophon|legal|disclaim|bottom|statement",
    "side": r"aside|\bside|sidebar|widget|complementary|\brail\b|secondary|\bright\b",
    "related": r"relat|recomm|\bmore\b|popular|trending|teaser|latest|recent|\bhot|\brank|similar|\bcards?\b|excerpt",
    "share": r"shar(?:e|ing)|social|follow|\blikes?\b|\bprint|rating|\btools?\b|\bbtn|button|\btags?\b"
    r"|qrcode|feedback",
    "advert": r"\bads?\b|advert|promo|sponsor|newsletter|subscri|sign(?:up)?\b|\bcta\b|banner|paywall|donat|werbung"
    r"|\bform\b",
    "overlay": r"cookie|consent|modal|popup|overlay|dialog|gdpr|hidden|\bhide\b|\bsr\b|\breader|tooltip"
    r"|dropdown",
    "byline": r"author|autor|byline|\bmeta|\bdate|\btime|\bbio\b|\binfo\b|source|posted|publish",
    "caption": r"caption|credit|figure|photo|image|\bimg|gallery|slide|video|player|\bpic",
    "header": r"head(?:er|line)?\b|title|masthead|\bhero",
    "lead": r"\blead|intro|summary|standfirst|\bdek\b|abstract|subtitle|description",
    "quote": r"quote|tweet|twitter|instagram|embed",
}
BIT = {name: 1 << place for place, name in enumerate(HINTS)}
FURNITURE = sum(BIT[name] for name in ("comment", "menu", "footer", "side", "related", "share", "advert", "overlay"))

_SEARCHES = [(BIT[name], re.compile(pattern).search) for name, pattern in HINTS.items()]
_SAYS_BODY = re.compile(HINTS["body"]).search
_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# Classes that say what a post is filed under, or what a layout has and where it shows, not what the element is.
_STATES = ("category-", "tag-", "has-", "no-", "with-", "is-", "format-", "status-", "hidden-", "hide-")
_MAX_NAME_CHARS = 300


def hints_of(names: str) -> int:
    """The bits of all the hints in names that are separated by spaces."""
    return _of_names(names[:_MAX_NAME_CHARS])


@lru_cache(2**14)
def _of_names(names: str) -> int:
    bits = 0
    for name in names.split():
        if not name.startswith(_STATES):
            bits |= _of_name(name.rstrip("0123456789"))
    return bits


@lru_cache(2**14)
def _of_name(name: str) -> int:
    words = _WORDS.findall(name)
    bits = BIT["body"] if len(words) > 1 and _SAYS_BODY("".join(words).lower()) else 0
    for word in words:
        bits |= _of_word(word.lower())
    return bits


@lru_cache(2**14)
def _of_word(word: str) -> int:
    return sum([bit for bit, search in _SEARCHES if search(word)])
