"""The `trends` table."""

from collections import Counter

from crawler.results.articles import articles
from crawler.results.table import Columns, ResultTable, Rows, Source


def _rows(source: Source, _: Columns) -> Rows:
    from crawler.results.main_texts import summary

    if keywords := source.crawl.options.keywords:
        yield from summary(source, "trends", lambda: list(_count(source)), keywords)


def _count(source: Source) -> Rows:
    from crawler.parse.document import Document
    from crawler.parse.extractors.keywords import KeywordParser

    parser = KeywordParser(source.crawl.options.keywords)
    counts: Counter[tuple[str, str | None]] = Counter()
    pages: Counter[tuple[str, str | None]] = Counter()
    for article in articles(source):
        if not article.get("near_duplicate_of"):
            month = (article.get("published") or "")[:7] or None
            text = article["text"]
            if not text.startswith(article["headline"] + "\n"):
                text = f"{article['headline']} | {text}"  # No phrase is found across the bar.
            for keyword, count, _context in parser.parse(Document(article["url"], "utf-8", text=text)):
                counts[keyword, month] += count
                pages[keyword, month] += 1
    for key in sorted(counts, key=lambda key: (key[0], key[1] is None, key[1])):
        yield *key, counts[key], pages[key]


TABLE = ResultTable(
    "Trends",
    "Each keyword's mentions in articles, by month of publication. Reprints count once.",
    {"keyword": str, "month": str, "count": int, "page_count": int},
    _rows,
    searched=["keyword", "month"],
    chinese=("趋势", "各关键词在文章中按发布月份统计的出现次数，转载只计一次。"),
)
