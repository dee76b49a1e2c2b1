"""Dates as pages write them, in the main European languages and Chinese."""

import re
from collections.abc import Iterator
from datetime import date

_MONTHS = (
    "january jan januar jänner janvier janv enero ene gennaio janeiro januari stycznia января",
    "february feb februar février févr febrero febbraio fevereiro februari lutego февраля",
    "march mar märz mär mrz mars marzo março maart marca марта",
    "april apr avril avr abril abr aprile kwietnia апреля",
    "may mai mayo maggio maio mei maj maja мая",
    "june jun juni juin junio giugno junho czerwca июня",
    "july jul juli juillet juil julio luglio julho lipca июля",
    "august aug août agosto augustus augusti sierpnia августа",
    "september sep sept septembre septiembre settembre setembro września сентября",
    "october oct oktober okt octobre octubre ottobre outubro października октября",
    "november nov novembre noviembre novembro listopada ноября",
    "december dec dezember dez décembre déc diciembre dic dicembre dezembro grudnia декабря",
)
_MONTH = {name: number for number, names in enumerate(_MONTHS, 1) for name in names.split()}
_YEAR = r"(?:19|20)\d\d"
_DATE = re.compile(
    rf"(?<!\d)(?:(?P<ymd>({_YEAR}) ?[-/.年년] ?(\d\d?) ?[-/.月월] ?(\d\d?))(?!\d(?!\d:))"
    rf"|(?P<numbers>(\d\d?) ?([-/.|]) ?(\d\d?) ?[-/.|] ?({_YEAR}|\d\d(?![.\d])))(?!\d)"
    rf"|(?P<day_first>(\d\d?)(?:st|nd|rd|th|er|\.)?[ -]?(?:de |of )?([^\W\d_]{{3,12}})\.?,?[ -](?:de )?({_YEAR}))"
    rf"|(?P<month_first>\b([^\W\d_]{{3,12}})\.? (\d\d?)(?:st|nd|rd|th)?,? ({_YEAR})))"
)
_HAS_YEAR = re.compile(r"\d\d(?:\d\d|[-/.]\d)|\d[-/.]\d\d").search
_PACKED = re.compile(rf"({_YEAR})(\d\d)(\d\d)(?:T?\d{{4,6}}Z?)?")
_IN_URL = re.compile(rf"(?<![\d])({_YEAR})[-/_]?(0[1-9]|1[0-2])[-/_]?([0-3]\d)(?!\d)|/({_YEAR})/(\d\d?)/(\d\d?)/")


def dates_in(text: str, *, month_first: bool = False) -> Iterator[tuple[date, int]]:
    """Each date, and where it starts. `month_first` says how to read 03/04/2026."""
    for found in _DATE.finditer(text) if _HAS_YEAR(text) else ():
        parts = [part for part in found.groups() if part is not None][1:]
        if found["ymd"]:
            year, month, day = map(int, parts)
        elif found["numbers"]:
            day, month, year = int(parts[0]), int(parts[2]), int(parts[3])
            if month > 12 or (month_first and parts[1] != "." and day <= 12):
                day, month = month, day
            if year < 100:
                if parts[1] in "-|" or len(parts[0] + parts[2]) < 4:
                    continue  # A version or a score.
                year += 2000
        else:
            number, name = parts[:2] if found["day_first"] else parts[1::-1]
            year, month, day = int(parts[2]), _MONTH.get(name.lower(), 0), int(number)
        if valid := _date(year, month, day):
            yield valid, found.start()


def stated_date(value: str, *, month_first: bool = False) -> date | None:
    """The date in a value that is meant for machines."""
    if packed := _PACKED.fullmatch(value.strip()):
        return _date(*map(int, packed.groups()))
    return next((day for day, _ in dates_in(value[:100], month_first=month_first)), None)


def date_in_path(path: str) -> date | None:
    found = _IN_URL.search(path)
    return _date(*(int(part) for part in found.groups() if part)) if found else None


def _date(year: int, month: int, day: int) -> date | None:
    try:
        return date(year, month, day)
    except ValueError:
        return None
