"""A private PostgreSQL server on loopback that a test may kill and restart."""

import itertools
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import psycopg

from tests.support.parts import free_port, need, wait_for

_names = itertools.count()


class Postgres:
    """Set `listen_on` before `start` to take further addresses. As a context manager it starts, and ends for good."""

    def __init__(self, folder=None):
        self._bin = need(sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), "postgresql")[-1].parent
        # The server refuses to run as root, and its own user may not reach the tests' folders.
        owner = pwd.getpwnam("postgres") if os.geteuid() == 0 else None
        self._as_owner = {"user": owner.pw_uid, "group": owner.pw_gid, "extra_groups": []} if owner else {}
        self._data = Path(tempfile.mkdtemp(prefix="postgres-", dir=None if owner else folder))
        if owner:
            os.chown(self._data, owner.pw_uid, owner.pw_gid)
        self.port = free_port()
        self.listen_on = ["127.0.0.1"]
        self.url = f"postgresql://crawler@127.0.0.1:{self.port}/postgres"
        self.server = None
        initdb = [self._bin / "initdb", "-N", "-A", "trust", "-U", "crawler", "-E", "UTF8", "--locale=C.UTF-8"]
        subprocess.run([*initdb, self._data], check=True, capture_output=True, cwd="/", **self._as_owner)
        with (self._data / "pg_hba.conf").open("a") as rules:
            rules.write("host all all samenet trust\n")

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self._data)

    def start(self):
        if self.server:
            return
        options = ["-p", str(self.port), "-h", ",".join(self.listen_on), "-k", ""]
        with (self._data / "server.log").open("ab") as log:
            self.server = subprocess.Popen(
                [self._bin / "postgres", "-D", self._data, *options], stderr=log, cwd="/", **self._as_owner
            )
        wait_for(self._answers, 60)

    def kill(self):
        """With no checkpoint, so that the next start recovers as from a crash."""
        if self.server:
            self.server.send_signal(signal.SIGQUIT)
            self.server.wait()
        self.server = None

    def new_database(self):
        """The URL of an empty database."""
        name = f"store{next(_names)}"
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url.removesuffix("postgres") + name

    def _answers(self):
        assert self.server.poll() is None, (self._data / "server.log").read_text()[-2000:]
        try:
            psycopg.connect(self.url).close()
        except psycopg.OperationalError:
            return False
        return True
