import pytest

from tests.admin.rig import Admin, fill_library
from tests.support.command import Crawler
from tests.support.site import Site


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
