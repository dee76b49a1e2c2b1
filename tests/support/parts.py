"""Finding the real programs that tests use, and waiting on them."""

import os
import shutil
import signal
import socket
import time
from pathlib import Path

import pytest


def need(found, what):
    """A missing part skips the test at a desk and fails it in CI."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")
    return found


def need_program(name):
    return need(shutil.which(name, path=os.pathsep.join([os.environ["PATH"], "/usr/sbin", "/sbin"])), name)


def shared_data(folder):
    """A folder of public test data, which is kept outside the project."""
    root = os.environ.get("RABBIT_CRAWLER_TEST_DATA")
    if not root:
        pytest.skip("RABBIT_CRAWLER_TEST_DATA does not name the public test data")
    return Path(root) / folder


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def is_listening(port, host="127.0.0.1"):
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0


def wait_for(condition, timeout_s=30):
    """Return the condition's first true value."""
    give_up_at = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < give_up_at, f"not true within {timeout_s} s"
        time.sleep(0.02)
    return value


def kill_group(process):
    """End a process that was started with `start_new_session`, and its children."""
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
