"""The `trends` table as a whole, for a chart."""

from msgspec import Struct

from crawler.operations.results import reading
from crawler.store.database import Database


class Trend(Struct):
    """One keyword's mentions in articles."""

    keyword: str
    months: dict[str, int] = {}
    """By month of publication, such as `2026-03`. A month with none is left out."""
    undated: int = 0


def trends(db: Database, name: str) -> list[Trend]:
    """The most mentioned first. It reads every page, so it takes as long as an export."""
    found: dict[str, Trend] = {}
    for keyword, month, count, _ in reading.table(db, name, "trends").rows:
        trend = found.setdefault(keyword, Trend(keyword))
        if month:
            trend.months[month] = count
        else:
            trend.undated = count
    return sorted(found.values(), key=lambda trend: -trend.undated - sum(trend.months.values()))
