"""Two schedulers whose transactions overlap, on PostgreSQL."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import count

from crawler.commands import Forget, Reparse, Seeds
from crawler.messages import Content, ResponseHead, Result, Results, Seed
from crawler.schedule.core import Scheduler
from crawler.settings import Settings
from crawler.store import open_store
from crawler.store.forgetting.scrub import scrub_pages
from crawler.store.shards import fair_share
from tests.support.parts import wait_for

ADDRESS = "ana@example.org"


def parsed(page):
    content = Content("", ADDRESS, page.url.encode(), "", emails=[(ADDRESS, "")])
    return Results([Result(page, content, page.crawl.recipe, b"")])


def fetched(scheduler, url):
    return ResponseHead(scheduler.frontier("default").ref, url, "html", 200, "text/html", "", "", 2**20, 1.0)


def test_a_forget_and_a_reparse_do_not_wait_for_each_other(postgres_url):
    settings = Settings(store=postgres_url)
    with ExitStack() as stack:
        one, two, client, watcher = (stack.enter_context(open_store(settings, create=True)) for _ in range(4))
        leader, other = (
            Scheduler(db, settings, time.time(), fetch=False, shards=fair_share(rank, 2))
            for rank, db in enumerate((one, two))
        )
        theirs = next(f"http://{number}.test/" for number in count() if other.router.owns(f"{number}.test"))
        leader.step([Seeds("default", [Seed(theirs, theirs)], {})], time.time())
        other.step([], time.time())
        other.step([parsed(fetched(other, theirs))], time.time())
        leader.step([Reparse("default")], time.time())
        ((stored, _),) = other.step([], time.time()).pages

        holds_its_page, take_guard = threading.Event(), client.guard

        def guard_once_the_other_waits(name, **how):
            holds_its_page.set()
            wait_for(lambda: watcher.row("SELECT 1 FROM pg_locks WHERE NOT granted"))
            take_guard(name, **how)

        leader.step([Forget(ADDRESS)], time.time())
        client.guard = guard_once_the_other_waits
        with ThreadPoolExecutor() as threads:
            scrubbing = threads.submit(scrub_pages, client, [ADDRESS])
            assert holds_its_page.wait(30)
            other.step([parsed(stored)], time.time())
            assert scrubbing.result() == {ADDRESS: 1}
        assert watcher.rows("SELECT * FROM emails") == []
        assert watcher.column("SELECT text FROM texts") == ["[forgotten]"]
