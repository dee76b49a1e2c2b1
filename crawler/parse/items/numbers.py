"""Numbers as people write them: `$1,200.50`, `1.200,50 €`, `1 200`, `3.5万`."""

import re
import unicodedata
from decimal import Decimal

_COMMA_DECIMALS = """
    af az be bg bs ca cs da de el es et eu fi fr gl hr hu hy id is it ka kk lt lv mk nb nl nn no pl pt ro ru sk sl sq
    sr sv tr uk uz vi
"""
_COMMA_LANGUAGES = frozenset(_COMMA_DECIMALS.split())
_POINT_REGIONS = frozenset(
    {
        "de-ch",
        "de-li",
        "it-ch",
        *(f"es-{each}" for each in ["mx", "us", "pr", "do", "gt", "hn", "ni", "pa", "pe", "sv"]),
    }
)
_UNITS = {"百": 100, "千": 1000, "万": 10**4, "萬": 10**4, "亿": 10**8, "億": 10**8}
_SPELLINGS = str.maketrans({"−": "-", "’": "'", "٫": ".", "٬": "'"})
_MAX_CHARS = 40

# A space or an apostrophe groups digits only in threes. 千克 and 千米 are kilograms and kilometres, not thousands.
_NUMBER = re.compile(
    r"(?P<minus>(?<![\w-])-[$€£¥₹₩₽]?)?"
    r"(?P<digits>\d{1,3}(?:[ ']\d{3})+(?!\d)(?:[.,]\d+)?|\d+(?:[.,]\d+)*|(?<![\w.])\.\d+)"
    r"(?: ?(?P<units>[百千]?[万萬亿億]{1,2}|千(?![克米瓦卡焦帕赫]))(?:(?P<rest>\d{1,4})(?P<rest_unit>[千万萬]?))?)?"
)
_GROUPED = re.compile(r"\d{1,3}(?:[.,]\d{2,4})*[.,]\d{3,4}")
_MACHINE_NUMBER = re.compile(r"-?\d{1,30}(?:\.\d{1,30})?(?:[eE][-+]?\d{1,2})?")


def read_number(text: str, language: str = "") -> int | float | None:
    """The first number in a text. `language`, a lower-case tag, only settles what `1.200` and `1,200` mean."""
    if not text.isascii():
        # As digits, the ² of 80² and the ½ of 2½ would change the number.
        text = "".join(" " if unicodedata.category(char) == "No" else char for char in text)
        text = unicodedata.normalize("NFKC", text).translate(_SPELLINGS)
    found = _NUMBER.search(text)
    if found is None or len(found["digits"]) > _MAX_CHARS or (digits := _plain(found["digits"], language)) is None:
        return None
    number = Decimal(digits)
    if units := found["units"]:
        scale = 1
        for unit in units:
            scale *= _UNITS[unit]
        number *= scale
        if rest := found["rest"]:
            # 1万2千 and 1万2000; and 1万2, which is short for them.
            number += int(rest) * _UNITS.get(found["rest_unit"], scale // 10 if len(rest) == 1 else 1)
    return _simplest(-number if found["minus"] else number)


def read_machine_number(text: str, language: str = "") -> int | float | None:
    """For JSON and for attributes, where a point is a decimal point in any language."""
    return _simplest(Decimal(text)) if _MACHINE_NUMBER.fullmatch(text) else read_number(text, language)


def _plain(digits: str, language: str) -> str | None:
    """With no grouping and a decimal point. None for what is no number, such as a date or a version."""
    is_spaced = " " in digits or "'" in digits
    digits = digits.replace(" ", "").replace("'", "")
    if (at := max(digits.rfind("."), digits.rfind(","))) < 0:
        return digits
    whole, mark, fraction = digits[:at], digits[at], digits[at + 1 :]
    if mark in whole:
        return digits.replace(mark, "") if _is_grouped(digits, mark) else None
    if whole and not whole.isdigit():
        other = "," if mark == "." else "."
        return f"{whole.replace(other, '')}.{fraction}" if _is_grouped(whole, other) else None
    may_group = len(fraction) == 3 and 1 <= len(whole) <= 3 and int(whole) > 0 and not is_spaced
    return whole + fraction if may_group and mark != _decimal_mark(language) else f"{whole}.{fraction}"


def _is_grouped(digits: str, mark: str) -> bool:
    """In threes, or as in India. Commas in fours are Chinese; 5.01.2027 is a date."""
    groups = digits.split(mark)
    return bool(_GROUPED.fullmatch(digits)) and (mark == "," or all(len(group) == 3 for group in groups[1:]))


def _decimal_mark(language: str) -> str:
    return "," if language.partition("-")[0] in _COMMA_LANGUAGES and language[:5] not in _POINT_REGIONS else "."


def _simplest(number: Decimal) -> int | float:
    return int(number) if number == number.to_integral_value() and abs(number) < 2**63 else float(number)
