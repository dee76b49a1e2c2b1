"""Two hosts that each run a scheduler, on one PostgreSQL store."""

import json

import pytest

from tests.support.broker import Broker
from tests.support.parts import wait_for

PAGES = 20


@pytest.mark.timeout(600)
def test_schedulers_are_placed_by_role_and_the_store_is_migrated_once(operator, shared_postgres, site):
    one, two = operator.new_host(), operator.new_host()
    operator.write(
        "conf/hosts.toml",
        f"""
        watch_s = 0
        [hosts.one]
        address = "{one.address}"
        roles = {{ scheduler = 1, downloader = 1 }}
        [hosts.two]
        address = "{two.address}"
        roles = {{ scheduler = 1, parser = 1 }}
        """,
    )

    def shares():
        workers = json.loads(one.crawler("workers", "--json"))
        return sorted((each["host"], each["note"]) for each in workers if each["role"] == "scheduler")

    with Broker(operator.folder / "broker") as broker:
        operator.write("conf/crawler.toml", f'broker = "{broker.url}"\nstore = "{shared_postgres.new_database()}"\n')
        assert operator.fab("setup", "deploy").count("bringing the store up to date") == 1
        wait_for(lambda: shares() == [("one", "8 of 16 shards"), ("two", "8 of 16 shards")], 60)
        one.crawler("seed", site.grow(PAGES).url, "--rate", "unlimited", "--wait")
        assert len(two.rows("pages")) == PAGES
        assert two.rows("words") == one.rows("words") != []
        operator.fab("stop")
