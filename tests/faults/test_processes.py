"""The processes that a crawl forks: none outlives it, and a page is blamed only for what it did itself."""

import os
import signal
import time

import psutil
import pytest

from bench.faults.machine import is_alive
from tests.support.command import FLAT_OUT
from tests.support.parts import wait_for

PLUGIN = """
import os, pathlib, signal, time
from crawler.parse import isolation
from crawler.parse.plugins import ParserBase

class Moody(ParserBase):
    '''Slow in the parser itself. In the parser's child it leaves its id, and waits to be let go.'''
    name = "moody"

    def __init__(self):
        self.parser_pid = os.getpid()
        isolation.PATIENCE_S, isolation.MAX_PARSE_S = 0.2, 4

    def parse(self, document):
        if os.getpid() != self.parser_pid:
            pathlib.Path(f"{os.getpid()}.apart").touch()
        while os.getpid() == self.parser_pid or not os.path.exists("go"):
            time.sleep(0.02)
        return "done"
"""


@pytest.fixture
def reading_apart(cli, site):
    """A crawl, and the process in which its one page is being read."""
    site["/"] = "<p>heron"
    (cli.folder / "moody.py").write_text(PLUGIN)
    cli.configure('plugins = ["moody:Moody"]')
    crawl = cli.start("crawl", site.url, *FLAT_OUT)
    return crawl, psutil.Process(int(wait_for(lambda: list(cli.folder.glob("*.apart")))[0].stem))


def check_page_is_read(cli, crawl):
    (cli.folder / "go").touch()
    assert crawl.wait(60) == 0, cli.log
    assert [row["moody"] for row in cli.rows("pages")] == ["done"]


def test_even_frozen_children_die_with_the_crawl(reading_apart):
    crawl, apart = reading_apart
    children = psutil.Process(crawl.pid).children(recursive=True)
    assert apart in children
    for child in children:
        child.suspend()
    crawl.kill()
    wait_for(lambda: not any(map(is_alive, children)))


def test_a_page_is_not_blamed_when_its_reader_is_killed(cli, reading_apart):
    crawl, apart = reading_apart
    apart.kill()
    check_page_is_read(cli, crawl)


def test_a_page_is_not_blamed_for_the_time_that_the_crawl_was_frozen(cli, reading_apart):
    crawl, _ = reading_apart
    os.killpg(crawl.pid, signal.SIGSTOP)
    time.sleep(4.5)  # Past the plug-in's limit.
    os.killpg(crawl.pid, signal.SIGCONT)
    check_page_is_read(cli, crawl)
