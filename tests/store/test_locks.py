"""Two schedulers whose transactions overlap, on PostgreSQL."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

from crawler.commands import Forget, Reparse, Seeds
from crawler.messages import Content, Page, Result, Results, Seed
from crawler.schedule.core import Scheduler
from crawler.settings import Settings
from crawler.store import open_store
from crawler.store.shards import fair_share
from tests.support.parts import wait_for

ADDRESS = "ana@example.org"


def parsed(page):
    content = Content("", page.url, page.url.encode(), "", emails=[(ADDRESS, "")])
    return Results([Result(page, content, page.crawl.recipe, b"")])


def fetched(scheduler, url):
    return Page(scheduler.frontier("default").ref, url, "html", 200, "text/html", "", "", 2**20, 1.0)


def test_a_forget_and_a_reparse_do_not_wait_for_each_other(postgres_url):
    settings = Settings(store=postgres_url)
    with open_store(settings, create=True) as one, open_store(settings) as two, open_store(settings) as watcher:
        leader, other = (
            Scheduler(db, settings, time.time(), fetch=False, shards=fair_share(rank, 2))
            for rank, db in enumerate((one, two))
        )
        ours, theirs = (
            next(f"http://{number}.test/" for number in count() if each.router.owns(f"{number}.test"))
            for each in (leader, other)
        )
        leader.step([Seeds("default", [Seed(ours, ours), Seed(theirs, theirs)], {})], time.time())
        other.step([], time.time())
        other.step([parsed(fetched(other, theirs))], time.time())
        leader.step([Reparse("default")], time.time())
        ((stored, _),) = other.step([], time.time()).pages

        has_forgotten, take_guard = threading.Event(), one.guard

        def guard_once_the_other_waits(name, **how):
            one.guard = take_guard
            has_forgotten.set()
            wait_for(lambda: watcher.row("SELECT 1 FROM pg_locks WHERE NOT granted"))
            take_guard(name, **how)

        one.guard = guard_once_the_other_waits
        with ThreadPoolExecutor() as threads:
            forgetting = threads.submit(leader.step, [Forget(ADDRESS), parsed(fetched(leader, ours))], time.time())
            assert has_forgotten.wait(30)
            other.step([parsed(stored)], time.time())
            forgetting.result()
        assert watcher.rows("SELECT * FROM emails") == []
