import asyncio
import inspect

import pytest

from crawler.bus import base
from tests.bus.rig import LocalRig, RabbitRig
from tests.support.broker import Broker


@pytest.fixture(scope="package")
def broker(tmp_path_factory):
    with Broker(tmp_path_factory.mktemp("broker")) as broker:
        yield broker


@pytest.fixture
def runner():
    """The test's loop. An exception that reaches it, from a callback or a task, fails the test."""
    escaped = []
    with asyncio.Runner() as runner:
        runner.get_loop().set_exception_handler(lambda _, context: escaped.append(context))
        yield runner
    assert not escaped


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    if not inspect.iscoroutinefunction(pyfuncitem.obj):
        return None
    arguments = {name: pyfuncitem.funcargs[name] for name in inspect.signature(pyfuncitem.obj).parameters}
    pyfuncitem.funcargs["runner"].run(pyfuncitem.obj(**arguments))
    return True


@pytest.fixture
def rabbit(runner, broker):
    broker.start()
    rig = RabbitRig(broker)
    rig.delete_queues()
    yield rig
    runner.run(rig.close())


@pytest.fixture
def local(runner):
    async def make():
        return LocalRig()

    rig = runner.run(make())
    yield rig
    runner.run(rig.close())


@pytest.fixture(params=["client", "hub", "rabbit"])
def rig(request, runner):
    """Under `hub`, the first bus that a test asks for is the hub itself."""
    rig = request.getfixturevalue("rabbit" if request.param == "rabbit" else "local")
    rig.hub_is_next = request.param == "hub"
    return rig


@pytest.fixture
def small_pages_queue(monkeypatch):
    monkeypatch.setattr(base, "MAX_PAGES_QUEUE_BYTES", 2**20)
    return 2**20
