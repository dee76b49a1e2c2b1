import itertools

import pytest

from crawler.settings import Settings
from tests.content.rig import Rig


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
