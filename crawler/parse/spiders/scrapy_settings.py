"""A Scrapy spider's settings: those that have a counterpart here, and the names of those that have none."""

import configparser
import sys
from pathlib import Path
from typing import Any

from scrapy.settings import SETTINGS_PRIORITIES, Settings

from crawler.options import DEFAULTS

_COMPONENTS = {
    "ITEM_PIPELINES": "item pipelines",
    "DOWNLOADER_MIDDLEWARES": "downloader middlewares",
    "SPIDER_MIDDLEWARES": "spider middlewares",
    "EXTENSIONS": "extensions",
    "ADDONS": "add-ons",
    "DOWNLOAD_HANDLERS": "download handlers",
}
_LIMITS = {"DEPTH_LIMIT": "depth", "CLOSESPIDER_PAGECOUNT": "max_pages"}
_APPLIED = {
    *_LIMITS,
    "METAREFRESH_ENABLED",
    "METAREFRESH_MAXDELAY",
    "DOWNLOAD_DELAY",
    "DEFAULT_REQUEST_HEADERS",
    "HTTPERROR_ALLOWED_CODES",
    "HTTPERROR_ALLOW_ALL",
}
_OF_NO_BEARING = (
    "BOT_NAME",
    "SPIDER_MODULES",
    "NEWSPIDER_MODULE",
    "LOG_",
    "TWISTED_",
    "TELNET",
    "FEED_EXPORT_ENCODING",
)
_INSTEAD = {
    "FEEDS": "use `crawler export items`",
    "USER_AGENT": "the crawler names itself",
    "ROBOTSTXT_OBEY": "robots.txt is obeyed",
    "CONCURRENT_REQUESTS_PER_DOMAIN": "see --per-host",
    "RETRY_TIMES": "see --retries",
    "DOWNLOAD_TIMEOUT": "see --timeout",
}


def project_settings(path: Path | None) -> Settings:
    """With those of the project that the file lies in, if any."""
    settings = Settings()
    for folder in path.parents if path else ():
        if (folder / "scrapy.cfg").is_file():
            config = configparser.ConfigParser()
            config.read(folder / "scrapy.cfg")
            module = config.get("settings", "default", fallback="")
        else:
            is_top = (folder / "__init__.py").is_file() and not (folder.parent / "__init__.py").is_file()
            module = f"{folder.name}.settings" if is_top and (folder / "settings.py").is_file() else ""
        if module:
            if (folder / "scrapy.cfg").is_file() and str(folder) not in sys.path:
                sys.path.append(str(folder))
            settings.setmodule(module, priority="project")
            break
    return settings


def crawl_options(settings: Settings, spider: Any) -> dict[str, Any]:
    options: dict[str, Any] = {field: limit for name, field in _LIMITS.items() if (limit := settings.getint(name)) > 0}
    delay_s = float(getattr(spider, "download_delay", 0)) or (
        settings.getfloat("DOWNLOAD_DELAY") if is_set(settings, "DOWNLOAD_DELAY") else 0
    )
    if delay_s > 1 / (DEFAULTS.rate or 1):
        options["rate"] = 1 / delay_s
    return options


def not_applied(settings: Settings) -> list[str]:
    notices, defaults, others = [], Settings(), []
    for name in sorted(str(each) for each in settings if is_set(settings, str(each))):
        if name in _COMPONENTS:
            used = [getattr(key, "__name__", key) for key, order in settings.getdict(name).items() if order is not None]
            notices += [f"its {_COMPONENTS[name]} are not run: {', '.join(used)}"] if used else []
        elif name == "ROBOTSTXT_OBEY" and settings.getbool(name):
            continue
        elif (
            (name in defaults or name.startswith("CLOSESPIDER"))
            and name not in _APPLIED
            and not name.startswith(_OF_NO_BEARING)
        ):
            others.append(f"{name} ({_INSTEAD[name]})" if name in _INSTEAD else name)
    return notices + ([f"these settings are not applied: {', '.join(others)}"] if others else [])


def is_set(settings: Settings, name: str) -> bool:
    return (settings.getpriority(name) or 0) >= SETTINGS_PRIORITIES["project"]
