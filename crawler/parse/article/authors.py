"""Who wrote a text."""

import html
import re
from collections.abc import Iterable, Iterator
from typing import Any

from crawler.parse.article.blocks import LINE_END, Block
from crawler.parse.article.byline import Byline
from crawler.parse.article.declared import Declared, type_of
from crawler.parse.text.visible import squeeze
from crawler.parse.tree import Element
from crawler.web.urls import host_of

_AUTHOR_TAGS = (
    *("citation_author", "author", "article:author", "og:article:author", "parsely-author", "sailthru.author"),
    *("dc.creator", "dcterms.creator", "byl"),
)
_MARKED = (
    '[rel~="author"], [itemprop~="author"], [class*="author" i], [class*="autor" i], [class*="byline" i], '
    'a[href*="/author/"], a[href*="/autor"], a[href*="/authors/"]'
)
_BY = r"(?:by|von|par|por|door|av|authors?|autor(?:in|en|a)?|auteur|text(?= ?:)|автор)"
_VERB = (
    "(?:posted|written|published|geschrieben|veröffentlicht|verfasst|erstellt|publié|écrit|escrito|artikel|beitrag|"
    "kommentar|interview|story|words|film|kolumne|column)"
)
_LEAD_IN = re.compile(rf"^(?:{_VERB} )?{_BY}\b[ :|]*|^(?:作者|记者|記者|文) ?[:：/／|]? ?", re.IGNORECASE)
_CAPITAL = r"[A-ZÀ-ÖØ-ÞА-ЯĀ-Ž](?:\.|[^\W_]*)(?:[-'’][^\W\d_]+)*"
_NAME = rf"{_CAPITAL}(?: (?:[A-Z]\. |(?:van|von|der|de|da|del|la) )*{_CAPITAL}){{0,3}}"
_SIGNED = re.compile(
    rf"(?:^|[|·•,–—-] ?|\d\.? |Uhr |(?i:{_VERB}) )(?i:{_BY})(?:\s?:\s?|\s)"
    rf"((?>(?:Dr\. )?{_NAME}(?:(?:, | and | und | et | & ){_NAME})*))(?! (?!(?:on|am|le|in|at|f[oü]r|vom) )[a-z])",
    re.MULTILINE,
)
_HAN = r"[\u3400-\u9fff·]"
_NOT_A_LABEL = r"(?!来源|來源|编辑|編輯|责|責|时间|時間|日期|发布|浏览|点击|摄影?\b|报道|通讯员|实习|字号)"
_SIGNED_IN_CHINESE = re.compile(
    rf"(?:(?:作者|撰文|撰稿|(?<!{_HAN})文) ?[:：/／|丨] ?|[记記]者[ :：]+|(?<=[（(])[记記]者)"
    rf"((?:{_NOT_A_LABEL}{_HAN}){{2,8}}(?![:：]|{_HAN}{{5}})"
    rf"(?:[ 、，,](?:{_NOT_A_LABEL}{_HAN}){{2,3}}(?![:：]|{_HAN}))*|[A-Za-z][\w.]+)"
)
_AFTER_NAME = re.compile(
    r" [|·•–—-] |\s*[|(（\n]|,? (?:on|am|le|in|at|vom|für|for|updated|published)\b|[ ,]+\d| ?/ | @", re.I
)
_BETWEEN_NAMES = re.compile(r"\s*[,;、，]\s*(?:and )?| (?:and|und|et|&) |(?<=[\u3400-\u9fff]) (?=[\u3400-\u9fff])")
_NO_NAME = re.compile(
    r"https?:|www\.|@|编辑|編輯|来源|^\W*$|^[\d\W]+$|^(?:admin\w*|unknown|anonymous|posted|published|veröffentlicht|null|none|authors?|autor|佚名|未知)$",
    re.I,
).search
_SAYS_AUTHOR = re.compile("author|autor|byline", re.IGNORECASE).search
_IS_OTHER = re.compile(r"^\S+,? \d|编辑|編輯|责编|选稿|来源|^(?:about|über) ", re.IGNORECASE).search
_MAX_NAME_CHARS, _MAX_NAME_WORDS, _OPENING_CHARS = 50, 5, 60


def find_author(declared: Declared, byline: Byline, opening: str, url: str) -> str | None:
    """Names are joined by "; ". The site's own name counts only where nobody else is named."""
    host = host_of(url).removeprefix("www.")
    publishers = [name for each in declared.linked("publisher") for name in _linked_names(each, declared)]
    sites = {_key(name) for name in [*declared.meta("og:site_name", "application-name", "publisher"), *publishers]}
    sites |= {_key(host), *map(_key, host.split(".")[:-1])}
    fallback = None
    for written in _candidates(declared, byline, opening):
        names = dict.fromkeys(name for each in written for name in _names_in(each, sites))
        people = [name for name in names if _key(name.removesuffix(" Staff")) not in sites]
        # An account's name, such as ana.reed, is second best too.
        if people and not re.fullmatch(r"[a-z]+[._][a-z._]+", people[0]):
            return "; ".join(_in_full(name, byline) for name in people)
        fallback = fallback or "; ".join(names)
    return fallback or None


def _in_full(name: str, byline: Byline) -> str:
    """An account may have only the first name of someone who signs with both."""
    signed = (found[1] for block in byline.below + byline.opening if (found := _SIGNED.search(block.text)))
    return next((each for each in signed if each.rpartition(" ")[0] == name), name) if " " not in name else name


def _key(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))


def _candidates(declared: Declared, byline: Byline, opening: str) -> Iterator[Iterable[str]]:
    for author in declared.linked("author"):
        yield _linked_names(author, declared)
    # Chinese sites fill the meta tag with an editor's number or their own name.
    for text in [*(block.text for block in byline.below + byline.opening), opening[:_OPENING_CHARS]]:
        if found := _SIGNED_IN_CHINESE.search(text):
            yield [found[1]]
    for tag in _AUTHOR_TAGS:
        yield declared.meta(tag)
    if any(map(_LEAD_IN.match, declared.meta("twitter:label1"))):
        yield declared.meta("twitter:data1")
    for blocks in byline.below, byline.above, byline.opening, byline.end:
        for block in blocks:
            yield _marked_names(block)
            if found := _SIGNED.search(block.text) or _SIGNED_IN_CHINESE.search(block.text):
                yield [found[1]]
            if block.size < 60 and _SAYS_AUTHOR(block.box.kind + block.box.parent.kind) and not _IS_OTHER(block.text):
                yield [block.text]
    for block in byline.rest:
        if isinstance(node := block.nodes[0], Element) and (
            link := node.select_one('a[rel~="author"], a[href*="/autor"], a[href*="/author"]')
        ):
            yield [link.text]


def _linked_names(author: Any, declared: Declared) -> Iterator[str]:
    for each in author if isinstance(author, list) else [author]:
        if isinstance(each, dict) and "name" not in each and "@id" in each:
            each = next((other for other in declared.objects if other.get("@id") == each["@id"] and type_of(other)), {})
        if isinstance(name := each.get("name") if isinstance(each, dict) else each, str):
            yield name


def _marked_names(block: Block) -> list[str]:
    marked = [
        element
        for node in block.nodes
        if isinstance(node, Element)
        for element in ([node] if node.matches(_MARKED) and node != block.box.element else []) + node.select(_MARKED)
    ]
    return [element.text for element in marked if element.select_one(_MARKED) is None and not _IS_OTHER(element.text)]


def _names_in(written: str, sites: set[str]) -> list[str]:
    text = _LEAD_IN.sub("", squeeze(html.unescape(written[:300]).replace(LINE_END, " | ")).strip("| "))
    parts = _AFTER_NAME.split(text, 2)
    text = parts[1] if _key(parts[0]) in sites and text.startswith(parts[0] + " - ") else parts[0]
    names = [name.strip(" :：-–") for name in _BETWEEN_NAMES.split(text)]
    if (
        len(names) == 2
        and ", " in text
        and all(name.isalpha() and not name.isupper() and name.istitle() for name in names)
    ):
        return [f"{names[1]} {names[0]}"]  # "Reed, Ana".
    return [
        name
        for name in names
        if len(name) <= _MAX_NAME_CHARS and name.count(" ") < _MAX_NAME_WORDS and not _NO_NAME(name)
    ]
