import pytest
from playwright.sync_api import sync_playwright

from tests.admin.rig import Admin, fill_library
from tests.admin.screen import PHONE, Screen
from tests.admin.showroom import Showroom
from tests.support.command import Crawler
from tests.support.parts import need_program
from tests.support.site import Site

_QUIET = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


@pytest.fixture
def admin(cli):
    server = Admin(cli)
    yield server
    server.close()


@pytest.fixture(scope="session")
def library(tmp_path_factory):
    """An admin whose crawl `default` is finished. Tests leave that crawl as it is."""
    cli, site = Crawler(tmp_path_factory.mktemp("library")), fill_library(Site())
    try:
        server = Admin(cli, "--allow-host", "crawler.example")
        server.site = site
        server.start("default", site, depth=2, keyword=["heron"])
        server.wait_until_finished("default")
        yield server
        server.close()
    finally:
        cli.close()
        site.close()


@pytest.fixture(scope="session")
def showroom(tmp_path_factory):
    cli = Crawler(tmp_path_factory.mktemp("showroom"))
    try:
        with Showroom(cli) as server:
            yield server
    finally:
        cli.close()


@pytest.fixture(scope="module")
def browser():
    """Not for the session: Playwright's event loop would stand in the way of other modules' own."""
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=need_program("chromium"), args=_QUIET)


@pytest.fixture
def new_screen(browser):
    """A test fails if its page has a script error or breaks its content security policy."""
    contexts, faults = [], []

    def make(admin=None, *, token=None, phone=False, **options):
        contexts.append(browser.new_context(**{"locale": "en-US"} | ({"viewport": PHONE} if phone else {}) | options))
        screen = Screen(contexts[-1].new_page())
        screen.page.on("pageerror", lambda error: faults.append(error.stack))
        screen.page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        if admin:
            screen.sign_in(admin.url, token or admin.token)
        return screen

    yield make
    for context in contexts:
        context.close()
    assert not faults
