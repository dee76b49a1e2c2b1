"""The `articles` table."""

from collections.abc import Iterator
from datetime import date
from operator import itemgetter
from typing import Any

from crawler.results.table import Columns, ResultTable, Rows, Source
from crawler.store.queries.bodies import stored_pages
from crawler.store.scratch import first_in_buckets, sorted_rows

_PARTS = ("headline", "published", "author", "language", "canonical", "text")


def articles(source: Source) -> Iterator[dict[str, Any]]:
    """In the order of their URLs."""
    from crawler.results.main_texts import summary

    originals = summary(source, "reprints", lambda: dict(_reprints(source)))
    return (article | {"near_duplicate_of": originals.get(article["url"])} for article in _read(source))


def _read(source: Source) -> Iterator[dict[str, Any]]:
    from crawler.results.main_texts import read_parts

    pages = ((page.url, page) for page in stored_pages(source, bodies=False) if page.kind == "html")
    read = read_parts(source, pages, ("is_article", *_PARTS, "sketch"))
    return (dict(parts, url=url) for url, parts in read if parts.get("is_article"))


def _reprints(source: Source) -> Iterator[tuple[str, str]]:
    """Each with its original. They are compared oldest first and undated last, so a story's first copy is that."""
    from crawler.parse.article.minhash import SAME_STORY, bands_of, similarity

    sketches = ((_age(each), each["url"], bytes.fromhex(each["sketch"])) for each in _read(source) if "sketch" in each)
    with first_in_buckets() as originals:
        for _, url, sketch in sorted_rows(sketches, itemgetter(0), [False] * 3):
            bands = bands_of(sketch)
            alike = [(similarity(sketch, other), other_url) for other_url, other in originals.among(bands)]
            score, original = max(alike, key=itemgetter(0), default=(0, ""))
            if score >= SAME_STORY:
                yield url, original
            else:
                originals.add(bands, (url, sketch))


def _age(article: dict[str, Any]) -> tuple[str, bool, int]:
    """On one day, a page that names another as canonical is the copy, as is one with a longer URL."""
    return (
        article.get("published") or "never",
        article.get("canonical") not in (None, article["url"]),
        len(article["url"]),
    )


def _rows(source: Source, columns: Columns) -> Rows:
    for article in articles(source):
        yield tuple(map(article.get, columns))


TABLE = ResultTable(
    "Articles",
    "Each page that is an article, with its headline, date, author and main text.",
    {"url": str} | dict.fromkeys(_PARTS, str) | {"published": date, "near_duplicate_of": str},
    _rows,
    searched=["headline", "author", "text", "url"],
    chinese=("文章", "每个属于文章的页面，含标题、发布日期、作者和正文。"),
)
