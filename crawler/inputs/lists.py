"""Keyword, stop-word and dictionary files."""

import re
import unicodedata
from pathlib import Path

from crawler.inputs.text import read_text, trim

MAX_LIST_BYTES = 64 * 2**20

# The space tells a comment from a keyword such as "#1" or "C#".
_COMMENT = re.compile(r"(?:^|\s)#+(?:\s.*|$)|^#[^\W\d].*")
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')


def read_list(path: Path) -> list[str]:
    """One entry a line, in order, without comments, blank lines and repeats."""
    lines = unicodedata.normalize("NFC", read_text(path, "word list", MAX_LIST_BYTES)).splitlines()
    return list(dict.fromkeys(filter(None, (_entry(trim(line)) for line in lines))))


def _entry(line: str) -> str:
    # A spreadsheet quotes an entry that holds a comma.
    if quoted := _QUOTED.fullmatch(line):
        return trim(quoted[1].replace('""', '"'))
    return trim(_COMMENT.sub("", line))
