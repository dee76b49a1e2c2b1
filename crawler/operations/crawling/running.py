"""Running a crawl with no server."""

import os
import subprocess
import sys
import time
from collections.abc import Sequence

import msgspec

from crawler.errors import CrawlerError
from crawler.settings import Settings
from crawler.store.database import Database
from crawler.store.queries.crawls import find_crawl
from crawler.store.queries.webhooks import announce

OUT_OF_PATIENCE = 3
"""The status of a background process that leaves its crawl waiting."""

_LOCK_WAIT_S = 1.5
"""Commands that change a store take its lock for a moment."""


class StoreBusy(CrawlerError):
    """Another process is crawling into the store."""


def check_site_rules(settings: Settings) -> None:
    """Refuse a bad cookie file before the store is touched."""
    for rule in settings.site:
        if rule.cookies:
            from crawler.inputs.cookies import read_cookies

            read_cookies(rule.cookies)


def check_browser(settings: Settings, render: object) -> None:
    if render:
        from crawler.download.browser.chromium import find_chromium

        find_chromium(settings)


def with_plugins(settings: Settings, plugins: Sequence[str | type]) -> Settings:
    """They are checked now, and not by a parser in mid-crawl."""
    from crawler.parse.handover import hand_over
    from crawler.parse.plugins import load_plugins

    given = [plugins] if isinstance(plugins, str | type) else plugins
    names = tuple(each if isinstance(each, str) else os.fspath(hand_over(each)) for each in given)
    if settings.code_folder and settings.code_folder not in sys.path:
        sys.path.append(settings.code_folder)
    load_plugins(names)
    return msgspec.structs.replace(settings, plugins=settings.plugins + names)


def take_store(db: Database) -> None:
    give_up_at = time.monotonic() + _LOCK_WAIT_S
    while not db.try_lock():
        if time.monotonic() > give_up_at:
            raise StoreBusy(
                f"another crawl or a scheduler is working on the store {db.name}. Wait for it, or use another --data"
            )
        time.sleep(0.02)


def tell_webhook(db: Database, name: str, *, interrupted: bool) -> None:
    """Call it when an embedded run has ended, however it did."""
    if (crawl := find_crawl(db, name)) and crawl.options.webhook:
        from crawler.operations.monitoring.webhooks import deliver_before_exit

        if crawl.finished_at is None:
            with db.transaction():
                announce(db, crawl, "stopped", time.time())
        deliver_before_exit(db, name, hurried=interrupted)


def start_in_background(settings: Settings, name: str, *, fetch: bool = True) -> "subprocess.Popen[bytes]":
    """Run a crawl of the store in a process of its own, for a caller that may have threads and so cannot fork.

    It winds down on SIGTERM, or when its standard input closes, so that it never outlives the caller. If it fails,
    its standard output holds the cause.
    """
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", "crawler.operations.crawling.background"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        start_new_session=True,
    )
    assert process.stdin is not None
    process.stdin.write(msgspec.json.encode((settings, name, fetch)) + b"\n")
    process.stdin.flush()
    return process
