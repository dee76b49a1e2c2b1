"""Changing what was extracted from stored pages."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from crawler.commands import Forget, Reparse
from crawler.errors import UsageError
from crawler.inputs.options import find_option
from crawler.operations.crawling.control import submit
from crawler.operations.crawling.seeding import fields_named, seed_commands
from crawler.options import options_of
from crawler.settings import Settings
from crawler.store.database import Database
from crawler.store.queries import clues, reports
from crawler.store.queries.crawls import get_crawl
from crawler.web.widths import narrow

EXTRACTION_FIELDS = frozenset(option.field for option in options_of("reparse")) | {"spider"}
"""The fields of `CrawlOptions` that change what a stored page yields."""

_LIKE_A_PHONE = re.compile(r"(?:tel:)?[\d\s()+./'-]+")


def start_reparse(
    db: Database, settings: Settings, name: str, changes: Mapping[str, Any], reset: Sequence[str] = ()
) -> None:
    """Mark the stored pages as outdated, unless a reparse with these options is under way. A scheduler does the rest.

    Of `changes`, those that have nothing to do with extraction are left out.
    """
    for option in map(find_option, reset):
        if option.field not in EXTRACTION_FIELDS:
            raise UsageError(f"{option.flag} has no bearing on stored pages: reset it with `crawler crawl`")
    crawl = get_crawl(db, name)
    recipe, under_way = crawl.recipe, outdated_pages(db, name) > 0 and not crawl.options.spider
    changes = {field: value for field, value in changes.items() if field in EXTRACTION_FIELDS}
    # Whether a field's name is free depends on the item rule, so they are checked together.
    merged = crawl.options.changed(changes, fields_named(reset))
    changes |= {"item": merged.item, "fields": merged.fields}
    submit(db, settings, seed_commands(name, (), changes, reset))
    if get_crawl(db, name).recipe == recipe and not under_way:
        submit(db, settings, [Reparse(name)])


def outdated_pages(db: Database, name: str) -> int:
    crawl = get_crawl(db, name)
    return reports.count_outdated(db, crawl.id, crawl.recipe)


def forget(db: Database, settings: Settings, written: Iterable[str]) -> dict[str, int]:
    """Keep addresses and phone numbers out of every crawl. Return each with the number of pages it was taken from."""
    page_counts = {}
    for each in map(narrow, written):
        if _LIKE_A_PHONE.fullmatch(each):
            phone = _phone(each)
            page_counts[phone] = clues.count_pages_with_phone(db, phone)
        else:
            email = _address(each)
            page_counts[email] = reports.count_pages_with_email(db, email)
    submit(db, settings, map(Forget, page_counts))
    return page_counts


def _phone(written: str) -> str:
    import phonenumbers

    with suppress(phonenumbers.NumberParseException):
        number = phonenumbers.parse(re.sub(r"^\W*00", "+", written))
        if phonenumbers.is_valid_number(number):
            return phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)
    raise UsageError(f"{written[:300]!r} is not a phone number with its country code, such as +44 20 7946 0958")


def _address(written: str) -> str:
    from crawler.parse.text.addresses import address_at, find_addresses

    text = unquote(written) if written.lstrip().lower().startswith("mailto:") else written
    found = {address_at(text, span) for span in find_addresses(text)}
    if len(found) != 1:
        raise UsageError(f"{written[:300]!r} is not one email address")
    return found.pop()
