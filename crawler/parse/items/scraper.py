"""A crawl's rules, applied to one page."""

import re
from collections.abc import Mapping
from typing import Any

from crawler.errors import about
from crawler.messages import Content
from crawler.parse.document import Document
from crawler.parse.items.fields import Field, Locale, Unreadable, spread, text_of
from crawler.parse.items.gathering import Gatherer, TooMuch
from crawler.parse.items.rules import Region, Rule
from crawler.parse.plugins import check_column_names, describe

_LANGUAGE_HEADER = re.compile(r"\ncontent-language:[ \t]*([\w-]+)", re.IGNORECASE)


class RuleScraper:
    """With an item rule, a row for each match. Without one, the fields are columns of the page."""

    def __init__(self, item: str, fields: Mapping[str, str]) -> None:
        """Raise a UsageError that names the first bad rule."""
        self._item = Rule("--item", item) if item else None
        self._fields = [Field(name, rule, in_item=bool(item)) for name, rule in fields.items()]

    def scrape(self, document: Document, head: str, content: Content) -> dict[str, Any]:
        """Add the page's items to its content, and return its own columns."""
        root = document.root
        # JSON is often served as HTML.
        source = document.text if document.markup is None else document.markup
        is_json = root is None or source.lstrip("\ufeff \t\r\n")[:1] in ("{", "[")
        page, found = Region(root, (document.source or source) if is_json else None), Gatherer(content)
        language = (root is not None and root.attr("lang")) or ((stated := _LANGUAGE_HEADER.search(head)) and stated[1])
        locale = Locale(document.base, document.encoding, (language or "").strip().lower().replace("_", "-"))
        if self._item is None:
            return self._row(page, locale, found)
        try:
            matches = self._item.select(page)
            for match in spread(matches) if self._item.is_json else matches:
                try:
                    found.item(self._row(Region.of_match(match, page), locale, found) or _whole(match))
                except (ValueError, TypeError, RecursionError) as error:
                    found.problem("an item could not be kept", describe(error))
        except TooMuch as error:
            found.problem(str(error))
        except (ValueError, TypeError) as error:
            found.problem("--item failed", describe(error))
        return {}

    def _row(self, region: Region, locale: Locale, found: Gatherer) -> dict[str, Any]:
        row = {}
        for field in self._fields:
            try:
                row[field.name] = field.read(region, locale)
            except Unreadable as error:
                row[field.name] = None
                found.problem(f"the field {field.name!r} matched text that is no {field.type}", str(error))
            except (ValueError, TypeError, RecursionError) as error:
                row[field.name] = None
                found.problem(f"{field.name} failed", describe(error))
        return row


def check_rules(fields: Mapping[str, str], item: str = "") -> None:
    """Raise a UsageError that names the first bad name or rule."""
    with about("item"):
        RuleScraper(item, {})
    with about("field"):
        check_column_names(fields, of_pages=not item)
        RuleScraper(item, fields)


def _whole(match: Any) -> dict[str, Any]:
    """An item with no field rules."""
    return match if isinstance(match, dict) else {"text": text_of(match)}
