"""A broker serves one store, and those who look at another are told."""

from tests.support.parts import wait_for


def test_a_scheduler_of_another_store_takes_nothing_until_the_first_has_ended(cli, broker_url, site, tmp_path):
    first = cli.start("scheduler")
    wait_for(lambda: "Connected to the broker" in cli.log, 60)
    other = ("--data", tmp_path / "other")
    for words in (("scheduler", *other), ("downloader",), ("parser",)):
        cli.start(*words)
    wait_for(lambda: "a scheduler of another store uses it" in cli.log, 60)
    cli.run("seed", site.grow(20).url, "--rate", "unlimited", "--wait")
    assert cli.status()["fetched"] == 20

    lost = cli.run("seed", site.url, "--name", "second", "--wait", "--data", tmp_path / "nowhere", expect=1).stderr
    assert str(cli.data / "crawler.db") in lost

    first.terminate()
    first.wait(60)
    cli.run("seed", site.url, "--name", "third", "--rate", "unlimited", "--wait", *other)
