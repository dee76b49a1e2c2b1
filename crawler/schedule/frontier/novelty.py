"""What a page says, less what changes by itself: its own URL read back, the date, the time and session ids."""

import re
from urllib.parse import unquote_plus

NEAR = 100
"""A number this close to one in the URL only tells where we are, as in a row of page links."""

_MONTH = (
    r"(?:jan|feb|f[eé]v|m[aä]r|a[pbv]r|ma[iy]|ju[nli]|aug|ago|ao[uû]|sep|o[ck]t|nov|d[eéi][cz]|ene)"
    r"(?:[a-zé]{0,6}\b)\.?"
)
_PASSING = re.compile(
    rf"""\b\d\d?:\d\d(?::\d\d)?                                     # the time
    | \d{{4}}\ ?[-/年]\ ?\d\d?(?:[-/月]\ ?\d\d?)?(?!\d) | \d{{4}}\ ?年    # dates
    | \b\d\d?[./]\d\d?[./]\d{{4}}
    | \b(?:\d\d?\w{{0,2}}\.?\ )?{_MONTH}\ (?:\d\d?\w{{0,2}},?\ |de\ )?\d{{4}}\b
    | \b\d++\ ?(?:[-–]|to)\ ?\d++(?=\ of\ \d|\ ?条)                    # "41-60 of 25"
    | \b\d++\.\d{{3,}}\ ?(?:s|secs?|seconds?|ms|秒)\b | \b\d++\ ?ms\b  # how long the server took
    """,
    re.VERBOSE,
)
_TOKEN = re.compile(r"\b(?=[a-zA-Z]*\d)[a-zA-Z\d]{16,}+")
_WORD = re.compile(r"\d++(?:[.,]\d++)++|[\u4e00-\u9fff]++|[^\W_\u4e00-\u9fff]++")
_is_short_with_digit = re.compile(r"(?=.{0,160}$)\D*+\d").match
_WEEKS = "".join(f" {day}" for days in (28, 29, 30, 31, 7) for day in range(1, days + 1)) + " "
"""Holds each row of a month's grid."""
_NUMBER = re.compile(r"\d{1,18}")


def steady_hash(text: str) -> int:
    """The same for two visits to one page. What changes by itself stands in short lines, and they are cheap."""
    return hash(
        tuple(
            _PASSING.sub("", _TOKEN.sub("", line.lower())) if _is_short_with_digit(line) else line
            for line in text.split("\n")
        )
    )


def own_words(url: str, lines: list[str]) -> list[list[str]]:
    """The words of each line, without those that the URL or the clock supplied."""
    written = unquote_plus(url.partition("//")[2]).lower()
    echoes = {*_WORD.findall(written), *_NUMBER.findall(written)}
    numbers = [int(number) for number in _NUMBER.findall(written.partition("/")[2])[:8]]

    lines = [line for line in lines if f" {line} " not in _WEEKS]

    def is_own(word: str) -> bool:
        if word in echoes:
            return False
        return not (word.isdecimal() and len(word) <= 18 and any(abs(int(word) - each) <= NEAR for each in numbers))

    return [
        list(filter(is_own, _WORD.findall(line))) for line in _PASSING.sub("", "\n".join(lines).lower()).split("\n")
    ]
