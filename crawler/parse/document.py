"""What a reader makes of a file, and every extractor takes."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from crawler.parse.tree import (
    Element,
    as_lxml,
    parse_without_comments,
)

if TYPE_CHECKING:
    from lxml.html import HtmlElement


@dataclass
class Document:
    """A file of any kind, as text and links. Only HTML has `markup`, and so a tree."""

    url: str
    encoding: str
    """The name of a Python codec."""
    markup: str | None = None
    """None for plain text."""
    title: str = ""
    text: str = ""
    hrefs: list[str] = field(default_factory=list)
    """Distinct link targets as written, of any scheme."""
    json_ld: list[str] = field(default_factory=list)
    """Each block as written, valid or not."""
    base: str = ""
    """The normalised URL that `hrefs` are relative to."""
    anchors: set[str] | None = None
    """The names that a fragment may lead to. Only a link check gathers them."""
    has_links: bool = False
    """For a link check: whether it shows any without its scripts, and so is more than a shell."""
    targets: dict[str, str | None] | None = None
    """For a link check, `links_of` notes here where each of `hrefs` leads."""
    nofollow: bool = False
    heading: str = ""
    """The start of the first `h1`, if a reader sees it."""
    moves_to: str | None = None
    """Where a refresh or a script sends the reader at once, as written."""
    shown: Element | None = None
    """What is left of the tree that `text` was written from, unless it is large. It saves a second parse."""
    note: str = ""
    """What went less than well, such as a page read only in part."""
    source: str = ""
    """A JSON response as it was written."""
    contact_labels: list[tuple[str, str, bool]] | None = None
    """Kept by `focus.contact_labels`, which two extractors need."""

    @cached_property
    def root(self) -> Element | None:
        """The page's tree, parsed on first use. Shared, so never change it."""
        return None if self.markup is None else parse_without_comments(self.markup)

    @cached_property
    def tree(self) -> "HtmlElement | None":
        """The same as an lxml tree, for plug-ins."""
        return None if self.root is None else as_lxml(self.root)
