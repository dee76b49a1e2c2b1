"""`forget`: taking a person's address or number out of a store, for good."""

import re
import time
from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import unquote

from crawler.commands import Forget
from crawler.errors import UsageError
from crawler.operations.crawling.control import apply_here, submit
from crawler.settings import Settings
from crawler.store.database import Database
from crawler.store.forgetting import scrub
from crawler.store.queries import forgotten, inbox, words
from crawler.web.widths import narrow

_LIKE_A_PHONE = re.compile(r"(?:tel:)?[\d\s()+./'-]+")
_POLL_S = 0.05


def forget(db: Database, settings: Settings, written: Iterable[str]) -> dict[str, int]:
    """Clear every crawl of the values, and keep them out. Return each with the number of pages that held it."""
    wanted = [_phone(each) if _LIKE_A_PHONE.fullmatch(each) else _address(each) for each in map(narrow, written)]
    # From here on no scheduler writes them, so what is stored can be cleared.
    _tell_schedulers(db, settings, *wanted)
    values = forgotten.unfinished(db)  # With those of a `forget` that was cut short.
    page_counts = scrub.scrub_pages(db, values)
    scrub.scrub_tables(db)
    while scrub.scrub_urls(db):
        _tell_schedulers(db, settings, "")
    _tell_schedulers(db, settings, "")  # They add up their words, and go on to fold the sums.
    last = words.last_sums(db)
    while words.holds_sums_up_to(db, last):
        _tell_schedulers(db, settings, "")
    scrub.leave_no_trace(db, values)
    return {value: page_counts[value] for value in wanted}


def _tell_schedulers(db: Database, settings: Settings, *values: str) -> None:
    """Return when all have acted on it."""
    submit(db, settings, map(Forget, values))
    last = inbox.last_shard_message(db)
    while inbox.holds_shard_messages_up_to(db, last):
        if not apply_here(db, settings):
            time.sleep(_POLL_S)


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
