"""Keeping forgotten phone numbers out of text, however it writes them."""

import re
from collections.abc import Iterable
from functools import lru_cache

from crawler.web.widths import narrow

_GAP = r"[ ()./\-‐‑‒–—―−ー\u200b]{0,4}"


def blank_phones(text: str, numbers: frozenset[str], mark: str) -> str:
    """`numbers` are in E.164."""
    if not numbers:
        return text
    pieces, end = [], 0
    for found in _pattern(numbers).finditer(narrow(text)):
        pieces += [text[end : found.start()], mark]
        end = found.end()
    return "".join(pieces) + text[end:]


@lru_cache(maxsize=1)
def _pattern(numbers: Iterable[str]) -> re.Pattern[str]:
    import phonenumbers

    spellings = []
    for number in map(phonenumbers.parse, sorted(numbers)):
        national = _GAP.join(phonenumbers.national_significant_number(number))
        spellings.append(rf"(?:(?:\+ ?|00)?{number.country_code}{_GAP})?(?:[08]{_GAP})?{national}")
    return re.compile(rf"(?=[\d+(])(?<!\d)\(?(?:{'|'.join(spellings)})(?!\d)")
