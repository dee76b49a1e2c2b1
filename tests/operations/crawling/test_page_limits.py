import pytest

import crawler
from crawler.errors import UsageError
from crawler.operations.crawling.starting import start


@pytest.fixture
def used_up(new_rig):
    rig = new_rig()
    rig.web = {f"http://a.test/{n or ''}": f"{n} <a href=/{n + 1}>next</a>" for n in range(5)}
    return rig


@pytest.mark.parametrize(
    ("limit", "seed"), [("max_pages", "http://b.test/"), ("max_pages_per_host", "http://a.test/2")]
)
def test_a_seed_that_is_shut_out_is_refused(used_up, limit, seed):
    rig = used_up.crawl("http://a.test/", **{limit: 2})
    with pytest.raises(UsageError, match=f"--{limit.replace('_', '-')} 2.*--name"):
        start(rig.db, rig.settings, "default", seeds=f"http://a.test/\n{seed}")
    assert len(rig.rows("sites")) == 1
    start(rig.db, rig.settings, "default", seeds="http://a.test/")
    start(rig.db, rig.settings, "default", seeds=seed, options={limit: 3})
    assert len(rig.rows("sites")) == 2


def test_each_way_in_refuses_it(used_up, cli):
    data = used_up.crawl("http://a.test/", max_pages=2).settings.data
    for command in ("crawl", "seed"):
        assert "--name" in cli.run(command, "http://127.0.0.1:9/", "--data", data, expect=2).stderr
    with pytest.raises(UsageError, match="--name"):
        crawler.crawl("http://127.0.0.1:9/", data=data)
