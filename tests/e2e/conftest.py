import pytest

from tests.e2e.rig import Way


def _way(request, cli):
    bus, fetcher = request.param.split("-")
    if bus == "service":
        request.getfixturevalue("broker_url")
    return Way(cli, bus, fetcher)


@pytest.fixture(params=["embedded-curl", "embedded-requests", "service-curl", "service-requests"])
def every_way(request, cli):
    return _way(request, cli)


@pytest.fixture(params=["embedded-curl", "service-curl"])
def either_bus(request, cli):
    return _way(request, cli)


@pytest.fixture(params=["embedded-curl", "embedded-requests"])
def either_fetcher(request, cli):
    return _way(request, cli)
