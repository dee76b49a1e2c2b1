from tests.support.command import FLAT_OUT


def test_the_service_crawls_each_page_once(cli, site, broker_url):
    site.grow(30)
    for role in ("scheduler", "downloader", "parser"):
        cli.start(role)
    cli.run("seed", site.url, "--wait", *FLAT_OUT)
    assert len(site.paths) == len(set(site.paths)) == len(cli.rows("pages")) == 30
