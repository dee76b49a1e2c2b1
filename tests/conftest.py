import pika
import pytest
from hypothesis import HealthCheck, settings

from crawler.bus.base import ADDRESSES
from tests.support.broker import Broker
from tests.support.command import Crawler
from tests.support.postgres import Postgres
from tests.support.site import Site

settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow])
settings.load_profile("seeded")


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
