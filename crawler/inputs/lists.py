"""Keyword, stop-word and dictionary files."""

import re
import unicodedata
from pathlib import Path

from crawler.errors import UsageError
from crawler.inputs.text import decode, trim

MAX_LIST_BYTES = 64 * 2**20

# The space tells a comment from a keyword such as "#1" or "C#".
_COMMENT = re.compile(r"(?:^|\s)#+(?:\s.*|$)|^#[^\W\d].*")
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')


def read_list(path: Path) -> list[str]:
    """One entry a line, in order, without comments, blank lines and repeats."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_LIST_BYTES + 1)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from error
    if len(data) > MAX_LIST_BYTES:
        raise UsageError(f"{path} is larger than {MAX_LIST_BYTES // 2**20} MiB, the limit for a word list")
    lines = unicodedata.normalize("NFC", decode(data, str(path))).splitlines()
    return list(dict.fromkeys(filter(None, (_entry(trim(line)) for line in lines))))


def _entry(line: str) -> str:
    # A spreadsheet quotes an entry that holds a comma.
    if quoted := _QUOTED.fullmatch(line):
        return trim(quoted[1].replace('""', '"'))
    return trim(_COMMENT.sub("", line))
