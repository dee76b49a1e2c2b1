"""A rule, and what it selects in a page or in one item."""

import re
from functools import cached_property
from typing import Any

from crawler.errors import UsageError
from crawler.parse.items.json_data import json_in_element, json_in_text, linked_nodes
from crawler.parse.query import checked_xpath, css_to_xpath, kept_inside
from crawler.parse.tree import Element, Node, parse_without_comments


class Region:
    """What rules are read in: a page or one item, as markup and as JSON."""

    def __init__(self, element: Element | None, source: Any = None) -> None:
        """`source` is JSON, as text or as values. Without it, the JSON is that in the element's scripts."""
        self.element = element
        self._source = source

    @classmethod
    def of_match(cls, match: Any, page: "Region") -> "Region":
        if isinstance(match, Node):
            return cls(match if isinstance(match, Element) else page.element)
        if isinstance(match, str):
            # An attribute that holds JSON, or a JSON string that holds markup.
            return cls(parse_without_comments(match), json_in_text(match) or [match])
        return cls(page.element, [match])

    @cached_property
    def values(self) -> list[Any]:
        if self._source is None:
            return [] if self.element is None else json_in_element(self.element)
        return json_in_text(self._source) if isinstance(self._source, str) else self._source


class Rule:
    """`css:`, `xpath:` or `json:`, and an expression. `owner` names it in errors."""

    def __init__(self, owner: str, written: str, *, in_item: bool = False) -> None:
        kind, _, expression = written.strip().partition(":")
        if kind not in ("css", "xpath", "json"):
            raise UsageError(f"{owner}: the rule {written!r} must start with css:, xpath: or json:")
        self.is_json = kind == "json"
        try:
            if self.is_json:
                self._search = _checked_jmespath(expression)
            elif kind == "css":
                self._xpath = checked_xpath(css_to_xpath(expression))
            else:
                self._xpath = checked_xpath(kept_inside(expression) if in_item else expression)
        except (ValueError, TypeError, RecursionError, re.error) as error:
            cause = str(error).partition("\n")[0].removesuffix(", for expression:").removesuffix(":")
            raise UsageError(f"{owner}: the rule {written!r} is not valid: {cause}") from error

    def select(self, region: Region) -> list[Any]:
        """Nodes, strings or one computed value; for `json:`, what it gives in each piece of JSON where it gives any."""
        if self.is_json:
            return self._select_json(region.values)
        if region.element is None:
            return []
        selected = self._xpath(region.element)
        return selected if isinstance(selected, list) else [selected]

    def _select_json(self, values: list[Any]) -> list[Any]:
        nodes = linked_nodes(values)
        # A block of JSON-LD is asked as written only if its things, alone or as a list, give nothing.
        others = [value for value in values if not linked_nodes([value])] if nodes else values
        for pieces in ([*nodes, *others], [nodes], values) if nodes else (values,):
            if found := self._search_each(pieces):
                return found
        return []

    def _search_each(self, pieces: list[Any]) -> list[Any]:
        found = []
        for piece in pieces:
            try:
                value = self._search(piece)
            except (ValueError, TypeError):  # A function met a value of another type, such as a missing one.
                continue
            if value is not None and value != []:
                found.append(value)
        return found


def _checked_jmespath(expression: str) -> Any:
    import jmespath
    from jmespath.functions import Functions

    compiled = jmespath.compile(expression.strip())
    for name in re.findall(r"(\w+)\s*\(", re.sub(r"\"[^\"]*\"|'[^']*'|`[^`]*`", "", expression)):
        if name not in Functions.FUNCTION_TABLE:
            raise ValueError(f"unknown function {name!r}")
    return compiled.search
