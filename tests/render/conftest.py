import asyncio
from importlib.util import find_spec

import pytest

from crawler.download.chromium import Chromium
from crawler.download.fetcher import Request
from crawler.download.sites import Sites
from crawler.messages import FetchRules
from crawler.settings import Settings
from crawler.web.urls import host_of, port_of
from tests.support.parts import need, need_program


@pytest.fixture(scope="session")
def program():
    need(find_spec("playwright"), "playwright")
    return need_program("chromium")


class Browsing:
    """One browser for many tests. An exception that reaches its loop fails the test."""

    def __init__(self, program, runner):
        self.chromium = Chromium(program)
        self.run = runner.run
        self._escaped = []
        runner.get_loop().set_exception_handler(lambda _, context: self._escaped.append(context))

    def get(self, site, path="/", **options):
        answer = self.run(self.load(site, path, **options))
        assert not self._escaped
        return answer

    def markup(self, site, path="/", **options):
        answer = self.get(site, path, **options)
        assert getattr(answer, "status", None) == 200, answer
        return answer.body.take().decode()

    async def load(self, site, path="/", allow=(), rules=(), headers=(), proxy=None, max_bytes=2**20, timeout_s=60):
        from crawler.download.browser_fetcher import BrowserFetcher

        sites = Sites(Settings(site=rules))
        endpoints = tuple((host_of(each.url + "/"), port_of(each.url + "/")) for each in (site, *allow))
        allowed = FetchRules(timeout_s, allowed_endpoints=endpoints)
        request = Request(site.url + path, sites.manner(site.host).headers + headers, max_bytes, allowed, proxy)
        answer = asyncio.get_running_loop().create_future()
        try:
            BrowserFetcher(self.chromium, sites).start(request, lambda: None, answer.set_result)
            return await answer
        finally:
            sites.close()


@pytest.fixture(scope="module")
def browser(program):
    with asyncio.Runner() as runner:
        browsing = Browsing(program, runner)
        yield browsing
        runner.run(browsing.chromium.close())
