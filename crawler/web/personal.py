"""The kinds of value that can be forgotten, and how each is recognised in text. A new kind is an entry of `KINDS`.

A store keeps only digests of what it has forgotten. So a kind does not search for a value: it offers whatever might
be one, in a normal form, and is told whether that is.
"""

import re
from collections.abc import Callable, Collection, Iterator
from functools import lru_cache
from typing import NamedTuple

Span = tuple[int, int]
IsForgotten = Callable[[str], bool]

ENDING_CHARS = 3
"""So much of a normal form is kept in the clear, to save hashing every number of every page."""


class PersonalKind(NamedTuple):
    """One kind of value."""

    forms: Callable[[str], list[str]]
    """The normal forms of a value, or none if it is of another kind."""
    find: Callable[[str, IsForgotten, Collection[str]], Iterator[Span]]
    """Where forgotten values stand in a text, given the endings of their forms."""


_LETTER = "A-Za-z0-9À-ÖØ-öø-ɏḀ-ỿ"
_MAX_LOCAL_CHARS = 100
_LOCAL_BACKWARDS = re.compile(rf"[{_LETTER}._+&'’-]*")
_LOCAL_START = re.compile(rf"(?:^[.+&'’-]*|\.\.|[&'’])(?=[{_LETTER}_])")
_DOMAIN = re.compile(rf"[{_LETTER}.-]{{3,255}}")
# Text may touch an address, as in "example.org.Next", "example.orgPhone" and "example.org--or".
_DOMAIN_END = re.compile(r"[.-]*$|\.[A-Z0-9.]|(?<=[a-z])[A-Z0-9-]")


def _addresses(text: str, is_forgotten: IsForgotten, endings: Collection[str]) -> Iterator[Span]:
    """Only whole ones: diana@example.org is not ana@example.org."""
    at = 0
    while (at := text.find("@", at + 1)) > 0:
        backwards = _LOCAL_BACKWARDS.match(text[max(at - _MAX_LOCAL_CHARS, 0) : at][::-1])
        if not (backwards and (domain := _DOMAIN.match(text, at + 1))):
            continue
        starts = [at - len(backwards[0]) + each.end() for each in _LOCAL_START.finditer(backwards[0][::-1])]
        for end in (at + 1 + each.start() for each in _DOMAIN_END.finditer(domain[0])):
            if text[end - ENDING_CHARS : end].lower() in endings:
                yield from ((start, end) for start in starts if is_forgotten(text[start:end].lower().replace("’", "'")))


_GAP = r"[ \xa0()./\-‐‑‒–—―−ー]{0,4}"
_DIGIT_RUN = re.compile(rf"[0-9](?:{_GAP}[0-9]){{4,}}")
_DIGITS = re.compile("[0-9]+")
_MAX_PHONE_DIGITS = 20
_MAX_PHONE_CHARS = 5 * (_MAX_PHONE_DIGITS + 1)
_OPENS_PHONE = re.compile(r"\(?(?:\+ ?)?\(?$")
_IN_HOST = re.compile(r"://[\w.-]*$")


def _phone_forms(value: str) -> list[str]:
    """The digits as they are dialled at home and from abroad. `value` is in E.164."""
    if not re.fullmatch(r"\+\d+", value):
        return []
    import phonenumbers

    number = phonenumbers.parse(value)
    national, country = phonenumbers.national_significant_number(number), str(number.country_code)
    return [lead + trunk + national for lead in ("", country, f"00{country}") for trunk in ("", "0", "8")]


def _phones(text: str, is_forgotten: IsForgotten, endings: Collection[str]) -> Iterator[Span]:
    """Any groups of digits in a row, since a number may stand right beside another."""
    for ending in _ending_finder(frozenset(endings))(text):
        if "".join(_DIGITS.findall(text, ending.start(), end := ending.end(1))) not in endings:
            continue
        run = _DIGIT_RUN.match(text[max(end - _MAX_PHONE_CHARS, 0) : end][::-1])
        digits = ""
        for group in _DIGITS.finditer(run[0] if run else ""):
            if len(digits := group[0][::-1] + digits) > _MAX_PHONE_DIGITS:
                break
            start = end - group.end()
            if is_forgotten(digits) and not _IN_HOST.search(before := text[max(start - 80, 0) : start]):
                sign = _OPENS_PHONE.search(before)
                yield start - len(sign[0] if sign else ""), end


@lru_cache(8)
def _ending_finder(endings: frozenset[str]) -> Callable[[str], Iterator[re.Match[str]]]:
    """Finds the places that may have one of them, so that a page's other numbers cost no work in Python."""
    first, *rest = (f"[{''.join(set(digits))}]" for digits in zip(*endings, strict=True))
    return re.compile(f"{first}(?=({_GAP}{_GAP.join(rest)})(?![0-9]))").finditer


KINDS = {
    "email": PersonalKind(lambda value: [value] if "@" in value else [], _addresses),
    "phone": PersonalKind(_phone_forms, _phones),
}
