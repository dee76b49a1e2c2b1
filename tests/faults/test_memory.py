"""A worker's memory does not grow with the work that it has done."""

import os

import pytest

from tests.support.command import FLAT_OUT
from tests.support.site import linking

PAGE_BYTES = 4 * 2**20

PLUGIN = """
import psutil
from crawler.parse.plugins import ParserBase

class Size(ParserBase):
    name = "size"

    def parse(self, document):
        return psutil.Process().memory_info().rss
"""


@pytest.fixture
def one_core():
    """So that one parser reads every page."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    yield
    os.sched_setaffinity(0, cores)


@pytest.mark.usefixtures("one_core")
def test_a_parser_does_not_keep_the_large_pages_that_it_has_read(cli, site):
    site["/"] = linking(*(f"/{number}" for number in range(30)))
    site.fallback = b"<p>heron<!--" + b"x" * PAGE_BYTES
    (cli.folder / "size.py").write_text(PLUGIN)
    cli.configure('plugins = ["size:Size"]')
    cli.run("crawl", site.url, *FLAT_OUT)
    sizes = [row["size"] for row in cli.rows("pages")]
    assert len(sizes) == 31
    assert max(sizes) - min(sizes) < 15 * PAGE_BYTES
