"""Selectors that answer as parsel's do, over the tree that a browser builds."""

import re
from collections.abc import Iterator
from typing import Any, SupportsIndex, overload

from w3lib.html import replace_entities

from crawler.parse.query import css_to_xpath
from crawler.parse.tree import Element, Node

Pattern = str | re.Pattern[str]


def _has_class(context: Any, *names: str) -> bool:
    return all(map(context.context_node.has_class, names))


_FUNCTIONS: dict[tuple[str | None, str], Any] = {(None, "has-class"): _has_class}


class Selector:
    """One match: an element, a text, an attribute's value, or what an XPath computed."""

    __slots__ = ("_namespaces", "root")

    def __init__(self, root: Node | str | float, namespaces: dict[str, str] | None = None) -> None:
        """`namespaces` are the prefixes of an XML document. HTML has None."""
        self.root = root
        self._namespaces = namespaces

    def css(self, query: str) -> "SelectorList":
        return self.xpath(css_to_xpath(query, is_html=self._namespaces is None))

    def xpath(self, query: str, **variables: Any) -> "SelectorList":
        if not isinstance(self.root, Node):
            return SelectorList()
        namespaces, functions = self._namespaces, _FUNCTIONS if "has-class" in query else None
        found = self.root.xpath(query, namespaces=namespaces, extensions=functions, **variables)
        return SelectorList([Selector(each, namespaces) for each in (found if isinstance(found, list) else [found])])

    def get(self) -> str:
        """An element's markup, or any other match as text."""
        root = self.root
        if isinstance(root, str):
            return root
        return root.html if isinstance(root, Node) else str(int(root) if isinstance(root, bool) else root)

    def getall(self) -> list[str]:
        return [self.get()]

    @property
    def attrib(self) -> dict[str, str]:
        root = self.root
        return {name: root.attr(name) or "" for name in root.attrs} if isinstance(root, Element) else {}

    @property
    def text(self) -> str:
        """What a reader sees of it, as a field would have it."""
        from crawler.parse.items.fields import text_of

        return text_of(self.root)

    def re(self, pattern: Pattern) -> list[str]:
        """Every match of a regular expression, or of its groups; or the first of a group named `extract`."""
        compiled, text = re.compile(pattern), self.get()
        if "extract" in compiled.groupindex:
            found = [match["extract"]] if (match := compiled.search(text)) and match["extract"] is not None else []
        else:
            found = [part for each in compiled.findall(text) for part in ([each] if isinstance(each, str) else each)]
        return [replace_entities(each, keep=["lt", "amp"]) if "&" in each else each for each in found]

    def re_first(self, pattern: Pattern, default: Any = None) -> Any:
        return next(iter(self.re(pattern)), default)

    def __bool__(self) -> bool:
        return isinstance(self.root, Node) or bool(self.get())

    def __str__(self) -> str:
        return self.get()

    def __repr__(self) -> str:
        return f"<Selector {self.get()[:60]!r}>"


class SelectorList(list[Selector]):
    """The matches of a query, in the order of the page. Further queries are asked of each."""

    __slots__ = ()

    def css(self, query: str) -> "SelectorList":
        return SelectorList([found for each in self for found in each.css(query)])

    def xpath(self, query: str, **variables: Any) -> "SelectorList":
        return SelectorList([found for each in self for found in each.xpath(query, **variables)])

    def get(self, default: Any = None) -> Any:
        return self[0].get() if self else default

    def getall(self) -> list[str]:
        return [each.get() for each in self]

    @property
    def attrib(self) -> dict[str, str]:
        return self[0].attrib if self else {}

    @property
    def text(self) -> str | None:
        """What a reader sees of the matches, one a line."""
        return "\n".join(filter(None, (each.text for each in self))) or None

    def re(self, pattern: Pattern) -> list[str]:
        return list(self._matches(pattern))

    def re_first(self, pattern: Pattern, default: Any = None) -> Any:
        return next(self._matches(pattern), default)

    def _matches(self, pattern: Pattern) -> Iterator[str]:
        return (found for each in self for found in each.re(pattern))

    @overload
    def __getitem__(self, index: SupportsIndex) -> Selector: ...
    @overload
    def __getitem__(self, index: slice) -> "SelectorList": ...
    def __getitem__(self, index: SupportsIndex | slice) -> "Selector | SelectorList":
        return SelectorList(super().__getitem__(index)) if isinstance(index, slice) else super().__getitem__(index)
