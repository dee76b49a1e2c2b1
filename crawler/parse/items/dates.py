"""Dates as people write them, to ISO 8601."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, time

# English, German, French, Spanish, Italian, Portuguese, Dutch and Russian. A name may be cut to three letters or more.
_MONTH_NAMES = """
    january januar jänner janvier enero gennaio janeiro januari января январь
    february februar février febrero febbraio fevereiro februari февраля февраль
    march märz mrz mars marzo março maart mrt марта
    april avril abril aprile апреля апрель
    may mai mayo maggio maio mei мая май
    june juni juin junio giugno junho июня июнь
    july juli juillet julio luglio julho июля июль
    august août agosto augustus августа
    september septembre septiembre settembre setembro сентября сентябрь
    october oktober octobre octubre ottobre outubro октября октябрь
    november novembre noviembre novembro ноября ноябрь
    december dezember décembre diciembre dicembre dezembro декабря декабрь
"""
_MONTHS = {
    name[:length]: month
    for month, names in enumerate(_MONTH_NAMES.strip().splitlines(), 1)
    for name in names.split()
    for length in range(3, len(name) + 1)
    if name[:length] != "jui"
}
_MONTH_FIRST = frozenset({"", "en", "en-us", "en-ph"})
_YEAR_FIRST = frozenset({"zh", "ja", "ko", "hu"})
_CENTURY_TURNS_AT = 69
_MAX_CHARS = 2000

_DAY, _NAME = r"(?P<day>\d{1,2})(?:st|nd|rd|th|er|o|\.)?", r"(?P<name>[^\W\d_]{3,10})\.?"
_FORMS = [
    re.compile(form)
    for form in (
        r"(?<!\d)(?P<year>\d{4}) ?[-/.年년] ?(?P<month>\d{1,2}) ?[-/.月월] ?(?P<day>\d{1,2})(?!\d)[日号號일]?",
        rf"(?<!\d){_DAY}[ -]?(?:de |of )?{_NAME},?[ -](?:del? )?(?P<year>\d{{4}})(?!\d)",
        rf"\b{_NAME} {_DAY},? (?P<year>\d{{4}})(?!\d)",
        r"(?<![\d.])(?P<first>\d{1,2})(?P<mark>[-/.]) ?(?P<second>\d{1,2})(?P=mark) ?(?P<year>\d{4}|\d\d)(?!\d)",
        r"^(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)$",
    )
]
_TIME = re.compile(
    r"(?:t|,? ?(?:at |um |à |- )?)(?P<half>上午|下午|晚上)? ?(?P<hour>\d{1,2})[:时時](?P<minute>\d\d)分?"
    r"(?::(?P<second>\d\d)(?:\.\d+)?)?(?: ?(?P<m>[ap])\.?m\b\.?)?"
    r"(?: ?(?P<utc>z|gmt|utc)(?![a-z]))?(?: ?(?P<offset>\+\d\d:?\d\d|-(?:0\d|1[0-2]):?[03]0)(?!\d))?"
)
_TIMESTAMP = re.compile(r"(\d{9,10})(?:\d{3}|\.\d+)?")


def read_date(text: str, language: str = "") -> str | None:
    """The first whole date in a text, with its time if one follows it. `language` settles what 03/04/2026 means."""
    text = " ".join(unicodedata.normalize("NFKC", text[:_MAX_CHARS]).lower().split())
    if stamp := _TIMESTAMP.fullmatch(text):
        return datetime.fromtimestamp(int(stamp[1]), UTC).isoformat()
    for found in sorted((found for form in _FORMS for found in form.finditer(text)), key=re.Match.start):
        for year, month, day in _readings(found.groupdict(), language):
            with suppress(ValueError):
                return date(year, month, day).isoformat() + _time_of_day(_TIME.match(text, found.end()))
    return None


def _readings(parts: dict[str, str], language: str) -> Iterator[tuple[int, int, int]]:
    """Year, month and day, the likeliest first."""
    year = int(parts["year"])
    if "first" not in parts:
        yield year, _MONTHS.get(parts["name"], 0) if "name" in parts else int(parts["month"]), int(parts["day"])
        return
    first, second = int(parts["first"]), int(parts["second"])
    if len(parts["year"]) == 2:
        if language.partition("-")[0] in _YEAR_FIRST:
            yield _full_year(first), second, year
        year = _full_year(year)
    month_first = language in _MONTH_FIRST and parts["mark"] != "."
    yield (year, first, second) if month_first else (year, second, first)
    yield (year, second, first) if month_first else (year, first, second)


def _full_year(year: int) -> int:
    return year + (2000 if year < _CENTURY_TURNS_AT else 1900)


def _time_of_day(found: re.Match[str] | None) -> str:
    if found is None:
        return ""
    hour = int(found["hour"])
    if (half := found["m"] or found["half"]) and hour <= 12:
        hour = hour % 12 + (0 if half in ("a", "上午") else 12)
    zone = found["offset"] or ("+00:00" if found["utc"] else "")
    if zone.startswith("-") and not (found["second"] or found["utc"] or found[0].startswith("t")):
        zone = ""  # 09:00-11:00 is a span.
    try:
        return "T" + time.fromisoformat(f"{hour:02}:{found['minute']}:{found['second'] or '00'}{zone}").isoformat()
    except ValueError:
        return ""
