"""pywb, which replays archives. It pins old versions of common libraries, and so has an environment of its own."""

import fcntl
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.support.parts import free_port, is_listening, kill_group, need, wait_for

VERSION = "2.10.0"
_HOME = Path.home() / f".cache/rabbit-crawler/pywb-{VERSION}-py{sys.version_info.minor}"


def installed():
    """The folder of its programs. The first call on a machine installs them."""
    _HOME.mkdir(parents=True, exist_ok=True)
    with (_HOME / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (_HOME / "whole").exists():
            subprocess.run([sys.executable, "-m", "venv", "--clear", _HOME / "env"], check=True)
            done = subprocess.run([_HOME / "env/bin/pip", "install", "-q", f"pywb=={VERSION}"], check=False)
            need(done.returncode == 0, "pywb")
            (_HOME / "whole").touch()
    return _HOME / "env/bin"


@contextmanager
def replaying(archive, folder):
    """Gives the URL of a collection that holds only this archive."""
    programs, port = installed(), free_port()
    for words in ["init", "site"], ["add", "site", os.fspath(archive)]:
        subprocess.run([programs / "wb-manager", *words], cwd=folder, check=True, capture_output=True)
    server = subprocess.Popen(
        [programs / "wayback", "-b", "127.0.0.1", "-p", str(port)], cwd=folder, start_new_session=True
    )
    try:
        wait_for(lambda: server.poll() is not None or is_listening(port), 120)
        yield f"http://127.0.0.1:{port}/site"
    finally:
        kill_group(server)
