import tempfile
from pathlib import Path

import pytest

from tests.deploy.rig import Operator


@pytest.fixture
def short_path():
    """pytest's own folders can be too deep for a socket."""
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        yield Path(name)


@pytest.fixture
def operator(short_path):
    made = Operator(short_path)
    yield made
    made.close()
