from datetime import date

from crawler.parse.article.content_rule import compile_content_rule
from crawler.parse.article.page import ArticlePage
from crawler.parse.readers import read_document

FETCHED = date(2026, 10, 5)


def read(markup, url="https://post.example/news/ice", rule="", repeated=()):
    document = read_document(url, markup.encode(), "text/html; charset=utf-8")
    return ArticlePage(document, compile_content_rule(rule), repeated, FETCHED)
