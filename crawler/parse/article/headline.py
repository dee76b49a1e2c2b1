"""A page's headline: the part of its title that the page also shows, which leaves out the site's name."""

import html
import re
from collections.abc import Container
from typing import NamedTuple

from crawler.parse.article.blocks import HEADINGS, Block, Layout, size_of
from crawler.parse.article.declared import Declared
from crawler.parse.article.hints import BIT
from crawler.parse.text.visible import squeeze

_SEPARATOR = re.compile(r"\s+(?:[-–—·•»«/~>]|::|--)\s+|\s*[|｜丨]\s*|(?<=[^\x00-\x7f])[-_—]+|[-_—]+(?=[\u3400-\u9fff])")
_NOT_LETTERS = re.compile(r"[\W_]+")
_SAYS_LOGO = re.compile("logo|brand|(?:site|blog)-?(?:title|name)", re.IGNORECASE).search
_IS_HOME = re.compile(r"(?:https?://[^/]+/?|/)(?:index\.\w+)?").fullmatch
_MAX_CHARS = 300
_LOGO_REACH = 100


class Headline(NamedTuple):
    """The headline, and the place of the block that shows it, if one does."""

    text: str
    place: int | None


def find_headline(layout: Layout, declared: Declared, title: str, repeated: Container[str]) -> Headline:
    """`repeated` holds what most pages of the site have in their titles, and so its name."""
    stated = [*declared.linked("headline"), *declared.meta("og:title", "twitter:title", "articletitle"), title]
    titles = [squeeze(html.unescape(each[:_MAX_CHARS])) for each in stated if isinstance(each, str) and each.strip()]
    sites = {_key(name) for name in declared.meta("og:site_name", "application-name", "sitename")}
    sites |= {
        _key(part) for each in titles if len(parts := title_parts(each)) > 1 for part in parts if part in repeated
    }
    sites |= {
        _key(block.text) for block in layout.blocks[:_LOGO_REACH] if block.box.tag == "h1" and _is_logo(block, layout)
    }
    bare = [_without_site(each, sites) for each in titles]
    keys, bare_keys = {_key(each) for each in titles}, {_key(each) for each in bare}
    first_parts = {_key(part) for each in titles for part in title_parts(each)[:1]}
    longest = 2 * max(map(len, titles), default=0)
    shortest = min(map(len, bare), default=0) / 2
    best, best_score = None, 0.0
    for place, block in enumerate(layout.blocks):
        tag = block.box.tag
        if len(block.text) > _MAX_CHARS or (
            tag not in HEADINGS and (block.linked or not shortest <= len(block.text) <= longest)
        ):
            continue
        if not (key := _key(block.text)) or key in sites:
            continue
        score = 3 if tag == "h1" else 1.5 if tag in HEADINGS else 0.5 if block.box.hints & BIT["header"] else 0
        if key in bare_keys or key in first_parts:
            score += 4 + (key in first_parts) / 4
        elif share := max((len(key) / len(each) for each in keys if key in each), default=0):
            # A small part of the title is the name of the site or of a section, unless the title starts with it.
            score += 3 if share > 0.5 else 2 if share > 0.15 and any(each.startswith(key) for each in keys) else -2
        elif any(each in key and len(each) > len(key) / 2 for each in bare_keys):
            score += 2.5
        elif tag != "h1":
            continue
        score -= block.linked / 2 + bool(block.box.parent.hints & BIT["menu"])
        if score > max(best_score, 2):
            best, best_score = place, score
    if best is not None and (best_score > 3 or not bare or len(layout.blocks[best].text) >= shortest):
        text = squeeze(layout.blocks[best].text).rstrip(" ¶")
        if bare and text.startswith(bare[0]) and not any(map(str.isalpha, text[len(bare[0]) :])):
            text = bare[0] if text[-1].isdigit() and text not in title else text  # A count of comments.
        return Headline(_without_site(text, sites) if text == title and sites else text, best)
    return Headline(bare[0] if bare else "", best)


def title_parts(title: str) -> list[str]:
    return [part for part in _SEPARATOR.split(title[:_MAX_CHARS]) if part]


def _is_logo(block: Block, layout: Layout) -> bool:
    if block.box.element.closest("article, main"):
        return False
    if block.box.element.closest("body > header") and layout.boxes[0].element.select_one(":is(article, main) h1"):
        return True
    link = block.box.element.select_one("a[href]") if block.linked else None
    return bool(_SAYS_LOGO(block.box.kind) or (link and _IS_HOME(link.attr("href") or "")))


def _without_site(title: str, sites: set[str]) -> str:
    """The longest part between separators. A site's name that is known is all that goes."""
    parts = title_parts(title)
    if len(parts) < 2:
        return title
    if _key(parts[-1]) in sites:
        while len(parts) > 1 and _key(parts[-1]) in sites:
            title = title[: title.rindex(parts.pop())]
        return title[: title.rindex(parts[-1]) + len(parts[-1])]
    if _key(parts[0]) in sites:
        return title[title.index(parts[1], len(parts[0])) :]
    longest = max(parts, key=size_of)
    return parts[0] if size_of(parts[0]) * 2 > size_of(longest) else longest


def _key(text: str) -> str:
    return _NOT_LETTERS.sub("", text).casefold()
