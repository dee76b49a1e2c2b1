"""The `articles` table."""

from collections.abc import Iterator
from datetime import date
from typing import Any

from crawler.results.table import Columns, ResultTable, Rows, Source
from crawler.store.queries.bodies import stored_pages
from crawler.store.scratch import first_in_buckets, sorted_rows

_PARTS = ("headline", "published", "author", "language", "canonical", "text")


def articles_by_age(source: Source) -> Iterator[dict[str, Any]]:
    """Oldest first and undated last, so that of a story's copies the first is the original."""
    from crawler.parse.article.minhash import SAME_STORY, bands_of, similarity
    from crawler.results.main_texts import read_parts

    pages = ((page.url, page) for page in stored_pages(source) if page.kind == "html")
    read = read_parts(source, pages, ("is_article", *_PARTS, "sketch"))
    found: Iterator[dict[str, Any]] = (dict(parts, url=url) for url, parts in read if parts.get("is_article"))
    with first_in_buckets() as originals:
        for article in sorted_rows(found, _age, [False] * 3):
            if sketch := article.pop("sketch", None):
                bands = bands_of(sketch)
                alike = [(similarity(sketch, other), url) for url, other in originals.among(bands)]
                score, original = max(alike, key=lambda each: each[0], default=(0, None))
                if score >= SAME_STORY:
                    article["near_duplicate_of"] = original
                else:
                    originals.add(bands, (article["url"], sketch))
            yield article


def _age(article: dict[str, Any]) -> tuple[str, bool, int]:
    """On one day, a page that names another as canonical is the copy, as is one with a longer URL."""
    return (
        article.get("published") or "never",
        article.get("canonical") not in (None, article["url"]),
        len(article["url"]),
    )


def _rows(source: Source, columns: Columns) -> Rows:
    rows = (tuple(map(article.get, columns)) for article in articles_by_age(source))
    yield from sorted_rows(rows, lambda row: row[:1], [False])


TABLE = ResultTable(
    "Articles",
    "Each page that is an article, with its headline, date, author and main text.",
    {"url": str} | dict.fromkeys(_PARTS, str) | {"published": date, "near_duplicate_of": str},
    _rows,
    searched=["headline", "author", "text", "url"],
    chinese=("文章", "每个属于文章的页面，含标题、发布日期、作者和正文。"),
)
