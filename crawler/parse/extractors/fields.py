"""The user's own columns, from CSS and XPath rules."""

import math
import re

from crawler.errors import UsageError
from crawler.parse.document import Document
from crawler.parse.plugins import ParserBase, check_column_names
from crawler.parse.text.visible import visible_text
from crawler.parse.tree import Element, Node, RootNode, XPath

_UNSHOWN_TAGS = frozenset({"script", "style", "title"})
_LITERAL = re.compile(r"\"[^\"]*\"|'[^']*'")
_NAMES = re.compile(r"(\$[\w:.-]+)|(?<![\w.-])(?!(?:and|or|div|mod)\b)([a-zA-Z][\w-]*(?::[\w-]+)?)\s*\(")


class FieldParser(ParserBase):
    """Gives the text of all that a rule selects, one match a line, or the number or truth that an XPath computes."""

    def __init__(self, name: str, rule: str) -> None:
        self.name = name
        kind, _, expression = rule.strip().partition(":")
        if kind not in ("css", "xpath"):
            raise UsageError(f"field {name!r}: the rule {rule!r} must start with css: or xpath:")
        try:
            self._select = _compile(_css_to_xpath(expression) if kind == "css" else expression)
        except (ValueError, TypeError, re.error) as error:
            raise UsageError(f"field {name!r}: the rule {rule!r} is not valid: {error}") from error

    def parse(self, document: Document) -> str | float | bool | None:
        if document.root is None:
            return None
        selected = self._select(document.root)
        if isinstance(selected, bool):
            return selected
        if isinstance(selected, float):
            return None if not math.isfinite(selected) else int(selected) if selected.is_integer() else selected
        matches = selected if isinstance(selected, list) else [selected]
        return "\n".join(filter(None, map(_text_of, matches))) or None


def check_rules(fields: dict[str, str]) -> None:
    """Raise a UsageError that names the first bad name or rule."""
    check_column_names(fields)
    for name, rule in fields.items():
        FieldParser(name, rule)


def _compile(expression: str) -> XPath:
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


def _text_of(match: Node | str) -> str:
    if isinstance(match, str):
        return match.strip()
    if isinstance(match, RootNode) and match.root is not None:
        match = match.root
    return visible_text(match) if isinstance(match, Element) and match.tag not in _UNSHOWN_TAGS else match.text.strip()


def _css_to_xpath(selectors: str) -> str:
    """Standard CSS, and the endings `::text` and `::attr(name)` that scrapers are used to."""
    import cssselect
    from cssselect.xpath import XPathExpr

    class Translator(cssselect.HTMLTranslator):
        def xpath_direct_adjacent_combinator(self, left: XPathExpr, right: XPathExpr) -> XPathExpr:
            """cssselect's own spelling looks at every later sibling."""
            return left.join("/following-sibling::*[1]/self::", right)

    paths = []
    try:
        for selector in cssselect.parse(selectors):
            path = Translator().selector_to_xpath(selector, prefix="//")
            match selector.pseudo_element:
                case None:
                    paths.append(path)
                case "text":
                    paths.append(f"{path}/text()")
                case cssselect.FunctionalPseudoElement(name="attr", arguments=[attribute]):
                    paths.append(f"{path}/@{attribute.value}")
                case _:
                    raise ValueError("the only pseudo-elements are ::text and ::attr(name)")
    except cssselect.SelectorError as error:
        raise ValueError(str(error)) from error
    return " | ".join(paths)
