import itertools
import os

import pika
import pytest
from hypothesis import HealthCheck, settings

from crawler.bus.base import ADDRESSES
from crawler.settings import Settings
from tests.support.broker import Broker
from tests.support.command import Crawler
from tests.support.postgres import Postgres
from tests.support.rig import Rig
from tests.support.site import Site

settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow])
settings.load_profile("seeded")

# A crawl follows these, and no test may reach the proxy of whoever runs it.
for _name in [name for name in os.environ if name.lower() in ("http_proxy", "https_proxy", "all_proxy", "no_proxy")]:
    del os.environ[_name]

_SLOW_FIXTURES = {"cli", "shared_broker", "shared_postgres"}
_SLOW_FILES = {"test_machine.py", "test_equals_fresh.py", "test_memory.py", "test_quality.py", "test_yields.py"}
_SLOW_PARAMETERS = {"postgres", "rabbit"}
_SLOW_FOLDERS = tuple(
    f"tests/{name}"
    for name in ("admin", "bus/rabbit", "cluster", "deploy", "download/browser", "e2e", "faults", "fuzz", "scaling")
)
_SLOW_FOLDERS += ("tests/parse/article/test_quality.py",)


@pytest.fixture
def cli(tmp_path):
    commands = Crawler(tmp_path)
    yield commands
    commands.close()


@pytest.fixture
def new_site():
    sites = []

    def make(**options):
        sites.append(Site(**options))
        return sites[-1]

    yield make
    for each in sites:
        each.close()


@pytest.fixture
def site(new_site):
    return new_site()


@pytest.fixture(scope="session")
def shared_broker(tmp_path_factory):
    with Broker(tmp_path_factory.mktemp("shared-broker")) as broker:
        yield broker


@pytest.fixture(scope="session")
def shared_postgres(tmp_path_factory):
    with Postgres(tmp_path_factory.mktemp("shared-postgres")) as server:
        yield server


@pytest.fixture
def postgres_url(shared_postgres, cli):
    """An empty database, which `cli` uses as its store."""
    cli.env["CRAWLER_STORE"] = shared_postgres.new_database()
    return cli.env["CRAWLER_STORE"]


@pytest.fixture(params=["sqlite", "postgres"])
def store_url(request):
    """Runs the test on both engines. None is SQLite in `cli`'s data folder."""
    return request.getfixturevalue("postgres_url") if request.param == "postgres" else None


@pytest.fixture
def broker_url(shared_broker, cli):
    """A broker with none of our queues, which `cli` uses. A test that breaks its broker starts its own."""
    with pika.Connection(pika.URLParameters(shared_broker.url)) as connection:
        channel = connection.channel()
        for queue in ADDRESSES:
            channel.queue_delete(queue.full_name)
    cli.env["CRAWLER_BROKER"] = shared_broker.url
    return shared_broker.url


@pytest.fixture(scope="module")
def new_rig(tmp_path_factory):
    """Makes an empty store, and closes the one before it: a property test needs one for each example."""
    folder, numbers, rigs = tmp_path_factory.mktemp("stores"), itertools.count(), []

    def make():
        if rigs:
            rigs.pop().db.close()
        rigs.append(Rig(Settings(data=str(folder / str(next(numbers))))))
        return rigs[0]

    yield make
    for rig in rigs:
        rig.db.close()


@pytest.fixture
def rig(store_url, tmp_path):
    """On each engine in turn."""
    made = Rig(Settings(data=str(tmp_path / "data"), store=store_url))
    yield made
    made.db.close()


def pytest_collection_modifyitems(items):
    for item in items:
        is_slow = _SLOW_FIXTURES.intersection(item.fixturenames) or item.nodeid.startswith(_SLOW_FOLDERS)
        parameters = getattr(item, "callspec", None) and item.callspec.params.values()
        is_slow = is_slow or item.path.name in _SLOW_FILES or item.get_closest_marker("slow")
        if not is_slow and not any(each in _SLOW_PARAMETERS for each in parameters or () if isinstance(each, str)):
            item.add_marker(pytest.mark.quick)
