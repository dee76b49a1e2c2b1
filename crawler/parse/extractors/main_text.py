"""A page's main text, without menus and footers, for a crawl that counts words only there."""

from collections.abc import Callable

from crawler.parse.article.content_rule import compile_content_rule
from crawler.parse.article.page import ArticlePage
from crawler.parse.document import Document


def main_text_finder(rule: str = "") -> Callable[[Document], str]:
    """A file that is not HTML is all main text. A parser sees one page at a time, and so knows no site's furniture."""
    content = compile_content_rule(rule)
    return lambda document: document.text if document.markup is None else ArticlePage(document, content).text
