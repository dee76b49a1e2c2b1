"""Handing a class of a script or a notebook, which no other process can import, to the parsers that it starts.

It goes by a file that only this user can read, and that lasts as long as the process that made it.
"""

import atexit
import tempfile
from pathlib import Path
from typing import Any

from crawler.errors import UsageError

ENDING = ".pickle"


def hand_over(given: type) -> Path:
    import cloudpickle

    try:
        name, pickled = given.__name__, cloudpickle.dumps(given)
    except Exception as error:
        raise UsageError(f"{given!r} must be a class that can be handed to other processes: {error}") from error
    folder = tempfile.TemporaryDirectory(prefix="crawler-code-")
    atexit.register(folder.cleanup)
    path = Path(folder.name, name + ENDING)
    path.write_bytes(pickled)
    return path


def take_over(path: Path) -> Any:
    import cloudpickle

    return cloudpickle.loads(path.read_bytes())
