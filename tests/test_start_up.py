"""Every command pays for what the command line imports before it knows which one is meant."""

import subprocess
import sys

HEAVY = {"ada_url", "asyncio", "lxml", "pika", "pycurl", "requests", "sqlite3", "turbohtml"}


def test_the_commands_import_their_work_only_when_they_run():
    code = "import sys, crawler.cli; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert HEAVY.intersection(modules) == set()
