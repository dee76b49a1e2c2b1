from tests.support.command import FLAT_OUT
from tests.support.parts import kill_group, wait_for


def test_an_unfinished_crawl_goes_on_in_postgres(cli, site, shared_postgres):
    site.grow(120)
    running = cli.start("crawl", site.url, "--rate", "1", "--keyword", "heron")
    wait_for(lambda: cli.status()["fetched"] >= 3, 90)
    target = shared_postgres.new_database()
    cli.run("pause")
    assert "working on the store" in cli.run("copy-store", target, expect=1).stderr
    kill_group(running)
    cli.run("search", "heron")
    before = cli.rows("urls")
    cli.run("copy-store", target)
    assert "not empty" in cli.run("copy-store", target, expect=2).stderr

    cli.env["CRAWLER_STORE"] = target
    assert cli.rows("urls") == before
    cli.run("resume")
    cli.run("crawl", *FLAT_OUT)
    assert len(cli.rows("pages")) == len(cli.rows("keywords")) == len(cli.rows("emails")) == 120
    assert {row["word"]: row["count"] for row in cli.rows("words")}["heron"] == 120
    assert all(site.paths.count(row["url"].removeprefix(site.url)) == 1 for row in before if row["state"] == "fetched")
