"""CSS and XPath queries as scrapers write them, for rules and for spiders."""

import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from crawler.parse.tree import Element, XPath

if TYPE_CHECKING:
    from cssselect import GenericTranslator

_LITERAL = re.compile(r"\"[^\"]*\"|'[^']*'")
_NAMES = re.compile(r"(\$[\w:.-]+)|(?<![\w.-])(?!(?:and|or|div|mod)\b)([a-zA-Z][\w-]*(?::[\w-]+)?)\s*\(")
_LITERAL_OR_PATH_START = re.compile(rf"{_LITERAL.pattern}|(?:^|[(|,])\s*(?=//)")


@lru_cache(1024)
def css_to_xpath(selectors: str, *, is_html: bool = True) -> str:
    """Standard CSS, and the endings `::text` and `::attr(name)`. The node that is asked may itself match."""
    import cssselect

    translator, paths = _translator(is_html), []
    try:
        for selector in cssselect.parse(selectors):
            path = translator.selector_to_xpath(selector)
            # `p ::text` is all the text in a `p`, its own included.
            inside = path.removesuffix("/*") if path.endswith("/descendant-or-self::*/*") else path
            match selector.pseudo_element:
                case None:
                    paths.append(path)
                case "text":
                    paths.append(f"{inside}/text()")
                case cssselect.FunctionalPseudoElement(name="attr", arguments=[attribute]):
                    paths.append(f"{inside}/@*[name() = {translator.xpath_literal(attribute.value or '')}]")
                case _:
                    raise ValueError("the only pseudo-elements are ::text and ::attr(name)")
    except cssselect.SelectorError as error:
        raise ValueError(str(error)) from error
    return " | ".join(paths)


def kept_inside(expression: str) -> str:
    """An XPath whose `//` searches the node that is asked, and not its whole page."""
    return _LITERAL_OR_PATH_START.sub(lambda found: found[0] + "." * (found[0][:1] not in ("'", '"')), expression)


def checked_xpath(expression: str) -> XPath:
    """An unknown function or variable shows only when it is reached, so each is also tried by itself."""
    select, page = XPath(expression), Element("html")
    select(page)
    for variable, function in _NAMES.findall(_LITERAL.sub("''", expression)):
        try:
            XPath(variable or f"{function}()")(page)
        except (ValueError, TypeError) as error:
            if variable or "unknown function" in str(error):
                raise
    return select


@cache
def _translator(is_html: bool) -> "GenericTranslator":
    import cssselect
    from cssselect.xpath import XPathExpr

    class Translator(cssselect.HTMLTranslator):
        def xpath_direct_adjacent_combinator(self, left: XPathExpr, right: XPathExpr) -> XPathExpr:
            """cssselect's own spelling looks at every later sibling."""
            return left.join("/following-sibling::*[1]/self::", right)

    return Translator() if is_html else cssselect.GenericTranslator()
