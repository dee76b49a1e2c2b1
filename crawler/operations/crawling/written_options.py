"""A crawl's options as a person would write them, for a form to show."""

from typing import Any

from msgspec import UNSET

from crawler.inputs.scraping import split_field_rule
from crawler.options import DEFAULTS, OPTIONS, CrawlOptions, Option
from crawler.settings import Settings
from crawler.store.database import Database
from crawler.store.queries.crawls import get_crawl, load_steering

SECRET = "***"

Written = dict[str, str | bool | list[str]]


def crawl_options(db: Database, name: str) -> Written:
    """Those that differ from the built-in defaults, in the form that starting a crawl takes. A secret is `***`."""
    return _written(get_crawl(db, name).options)


def default_options(db: Database, settings: Settings) -> Written:
    """What a new crawl starts with, where that differs from the built-in defaults."""
    rate = load_steering(db).default_rate
    changes = {field: value for field, value in settings.crawl.items() if field != "proxies"}
    return _written(DEFAULTS.changed(({} if rate is UNSET else {"rate": rate}) | changes))


def _written(options: CrawlOptions) -> Written:
    return {
        option.name: _as_written(option, value)
        for option in OPTIONS
        if not option.reads_file
        and (value := getattr(options, option.field, None)) != getattr(DEFAULTS, option.field, None)
    }


def _as_written(option: Option, value: Any) -> str | bool | list[str]:
    if option.secret:
        return SECRET
    if isinstance(value, bool):
        return value
    if isinstance(value, dict):
        return [_field_as_written(name, rule) for name, rule in value.items()]
    if option.repeats:
        return list(value)
    if value is None:
        return "unlimited"
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def _field_as_written(name: str, stored: str) -> str:
    kind, rule = split_field_rule(stored)
    return f"{name}:{kind}={rule}" if kind else f"{name}={rule}"
