"""When a text was first published. No date is better than the date in a banner, a comment or the story itself."""

import re
from collections.abc import Container, Iterable, Iterator
from datetime import date, timedelta

from crawler.parse.article.blocks import Block
from crawler.parse.article.byline import Byline
from crawler.parse.article.dates import date_in_path, dates_in, stated_date
from crawler.parse.article.declared import Declared
from crawler.parse.article.hints import BIT
from crawler.parse.tree import Element
from crawler.web.urls import path_of

PUBLISHED_TAGS = (
    *("article:published_time", "og:article:published_time", "og:published_time", "datepublished", "pubdate"),
    *("publishdate", "publish_date", "publish-date", "published_time", "publication_date", "article:published"),
    *("citation_publication_date", "citation_date", "dc.date.issued", "dcterms.issued", "parsely-pub-date"),
    *("sailthru.date", "firstpublishedtime", "og:release_date", "bytedance:published_time", "article.published"),
)
_VAGUE_TAG = r"^(?:dc\w*\.)?date$|creat(?!or)|publi(?!sher)|release|issued"
_MODIFIED_TAG = "modifi|updat|revis(?!it)"
_SAYS_PUBLISHED = re.compile(
    r"publi|posted|veröffentlicht|erstellt|geschrieben|发布|发表|發[布佈表]|时间|時間|日期", re.I
).search
_SAYS_UPDATED = re.compile(r"updat|modifi|aktualis|geändert|bearbeitet|mis à jour|actualiz|更新|修改", re.I).search
_SAYS_TODAY = re.compile(r"today|heute|aujourd|hoy\b|今天|今日|当前|农历", re.I).search
_IN_SCRIPT = re.compile(
    r'"(?:datePublished|published_?[aA]t|publish(?:ed)?_?(?:[dD]ate|[tT]ime))\\?" ?: ?\\?"([^"]{8,40})"'
)
_CUE_CHARS, _DATELINE_CHARS = 30, 60
_EARLIEST = date(1900, 1, 1)
_PLACEHOLDERS = frozenset({date(1970, 1, 1), date(1969, 12, 31), _EARLIEST})


class DateFinder:
    """Tries the places where a date of publication may stand, the surest first."""

    def __init__(self, declared: Declared, byline: Byline, fetched: date, repeated: Container[str]) -> None:
        self._declared, self._byline, self._fetched, self._repeated = declared, byline, fetched, repeated
        self._month_first = declared.language.lower().replace("_", "-") in ("", "en", "en-us")

    def find(self, root: Element, url: str, markup: str, opening: str) -> date | None:
        latest = self._fetched + timedelta(days=1)  # It is tomorrow already in some time zones.
        found = self._candidates(root, url, markup, opening)
        day = next((day for day in found if day and _EARLIEST < day <= latest and day not in _PLACEHOLDERS), None)
        # A time stamp is often in UTC, where it may be another day than the one that the page shows its readers.
        local = [*self._shown(self._byline.below)[0][:1], date_in_path(path_of(url))] if day else []
        return next((each for each in local if each and day and abs(each - day).days <= 1), day)

    def _candidates(self, root: Element, url: str, markup: str, opening: str) -> Iterator[date | None]:
        declared, byline = self._declared, self._byline
        yield from self._stated([*declared.meta(*PUBLISHED_TAGS[:3]), *declared.linked("datePublished")])
        yield from self._stated(declared.meta(*PUBLISHED_TAGS[3:]))
        below, updated = self._shown(
            [block for block in byline.below if block.text not in self._repeated or not self._may_be_banner(block)]
        )
        yield from below
        yield from (date_in_path(each) for each in (path_of(url), declared.canonical))
        for blocks in [block for block in byline.above if not self._may_be_banner(block)], byline.opening, byline.end:
            shown, also_updated = self._shown(blocks)
            yield from self._not_today(shown) if blocks is byline.end else shown
            updated += also_updated
        marked = root.select('[itemprop~="datePublished"], time[pubdate], .published')
        yield from self._stated(map(_value_of, marked if len(marked) < 3 else ()))
        # Some sites fill the places below from the clock.
        yield from self._not_today(self._stated(map(_value_of, byline.empty_times())))
        yield from self._not_today(self._stated([*declared.meta_like(_VAGUE_TAG), *declared.linked("dateCreated")]))
        yield from self._not_today(self._stated(found[1] for found in _IN_SCRIPT.finditer(markup)))
        yield from _dateline(opening[:_DATELINE_CHARS])
        yield from self._not_today(updated)
        yield from self._not_today(self._stated([*declared.meta_like(_MODIFIED_TAG), *declared.linked("dateModified")]))
        yield from self._not_today(self._shown(byline.rest)[0])
        if len(days := set(self._shown([each for each in byline.aside() if each.text not in self._repeated])[0])) == 1:
            yield from self._not_today(days)

    def _stated(self, values: Iterable[object]) -> Iterator[date | None]:
        return (stated_date(str(value), month_first=self._month_first) for value in values)

    def _not_today(self, days: Iterable[date | None]) -> Iterator[date]:
        return (day for day in days if day and abs(day - self._fetched).days > 1)

    def _may_be_banner(self, block: Block) -> bool:
        if _SAYS_PUBLISHED(block.text) or block.box.element.closest("article"):
            return False
        days = [*self._stated(map(_value_of, _times_in(block))), *(day for day, _ in dates_in(block.text))]
        return block.text in self._repeated or not any(self._not_today(days))

    def _shown(self, blocks: list[Block]) -> tuple[list[date], list[date]]:
        """The dates in these blocks, and apart from them those of updates."""
        published: list[date] = []
        updated: list[date] = []
        for block in blocks:
            text = block.text
            if _SAYS_TODAY(text) and not _SAYS_PUBLISHED(text) and not _times_in(block):
                continue
            if block.linked > 0.7 and block.size > 45 and not block.box.hints & BIT["byline"]:
                continue  # It is about the page that it links to.
            for time in _times_in(block):
                if day := stated_date(_value_of(time), month_first=self._month_first):
                    before = text.partition(time.text.strip() or " ")[0][-_CUE_CHARS:]
                    marks = f"{time.attr('class')} {time.attr('itemprop')} {before}"
                    (updated if _SAYS_UPDATED(marks) and not _SAYS_PUBLISHED(marks) else published).append(day)
            is_sentence = (
                block.size > 70 and text.endswith((".", "。", "!", "！")) and not block.box.hints & BIT["byline"]
            )
            for day, start in dates_in(text, month_first=self._month_first):
                cue = text[max(0, start - _CUE_CHARS) : start]
                if _SAYS_UPDATED(cue):
                    updated.append(day)
                elif _SAYS_PUBLISHED(cue) or not (is_sentence or block.size > 160):
                    published.append(day)
        return published, updated


def _dateline(opening: str) -> Iterator[date]:
    """As in "Berlin, 2 March 2026 - The ministry", where the date is no part of a sentence."""
    parts = re.split(r"[()（）|]| [-–—] ", opening)
    return (day for part in parts[:-1] or [opening[:12]] for day, _ in dates_in(part))


def _times_in(block: Block) -> list[Element]:
    return [time for node in block.nodes if isinstance(node, Element) for time in node.iter_elements("time", True)]


def _value_of(element: Element) -> str:
    return element.attr("datetime") or element.attr("content") or element.attr("title") or element.text.strip()
