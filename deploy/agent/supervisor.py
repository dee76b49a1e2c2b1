"""A host's supervisord."""

import configparser
import io
import socket
import time
from contextlib import suppress
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any
from xmlrpc.client import Fault, ServerProxy, Transport

from deploy.agent.home import Home, last_lines, run, write
from deploy.agent.protocol import ROLES, HostError
from deploy.agent.release import Release

# Supervisor stops one role after another, and gives each 30 s.
_STOP_TIMEOUT_S = 30 * (len(ROLES) + 1)
_LONGEST_LINE_BYTES = 2000


@dataclass(frozen=True)
class Program:
    """A process that supervisor runs."""

    name: str
    role: str
    state: str
    pid: int
    uptime_s: int
    exited_at: int
    """The last time, or 0."""


class _UnixTransport(Transport):
    def __init__(self, connected: socket.socket) -> None:
        super().__init__()
        self._socket = connected

    def make_connection(self, host: object) -> HTTPConnection:
        connection = HTTPConnection("localhost")
        connection.sock = self._socket
        return connection


class Supervisor:
    """Starts, asks and stops the supervisord of one home."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._config = home.root / "supervisord.conf"
        self._old_log_bytes: dict[str, int] = {}

    def programs(self) -> list[Program]:
        return [
            Program(
                each["name"], each["group"], each["statename"], each["pid"], each["now"] - each["start"], each["stop"]
            )
            for each in self._call("getAllProcessInfo") or []
        ]

    def apply(self, release: Release, counts: dict[str, int]) -> None:
        """Start supervisord, or have it restart the roles whose counts have changed."""
        write(self._config, _host_config((release.folder / "supervisord.conf").read_text("utf-8"), counts))
        self._old_log_bytes = {log.stem: log.stat().st_size for log in self._home.run.glob("*.log")}
        python = (release.bare_python, "-I", "-m")
        if self._call("getPID"):
            update = ("supervisor.supervisorctl", "-c", self._config, "update")
            run("supervisor cannot take the new counts", *python, *update, timeout_s=_STOP_TIMEOUT_S)
            self._call("startAllProcesses", False)
        else:
            self.shut_down()
            run("supervisord does not start", *python, "supervisor.supervisord", "-c", self._config)

    def shut_down(self) -> None:
        """Return once the programs have drained and supervisord has ended."""
        if not (pid := self._call("getPID") or self._leaving_pid()):
            return
        self._call("shutdown")
        give_up_at = time.monotonic() + _STOP_TIMEOUT_S
        while _command_line(pid):
            if time.monotonic() > give_up_at:
                raise HostError(f"supervisord has not stopped within {_STOP_TIMEOUT_S} s")
            time.sleep(0.05)

    def _leaving_pid(self) -> int | None:
        """A supervisord that is shutting down answers no call. A pid file left by a power cut names a stranger."""
        with suppress(OSError, ValueError):
            pid = int((self._home.run / "supervisord.pid").read_text())
            if bytes(self._config) in _command_line(pid):
                return pid
        return None

    def log_tail(self, program: str, lines: int) -> str:
        """After `apply`, only what was logged since."""
        with suppress(FileNotFoundError), (self._home.run / f"{program}.log").open("rb") as log:
            size, old = log.seek(0, io.SEEK_END), self._old_log_bytes.get(program, 0)
            log.seek(max(old if old <= size else 0, size - lines * _LONGEST_LINE_BYTES))
            return last_lines(log.read().decode(errors="replace"), lines)
        return ""

    def _call(self, method: str, *values: object) -> Any:
        """None if supervisord does not run, or is shutting down."""
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(30)
            try:
                connection.connect(str(self._home.run / "sock"))
                server = ServerProxy("http://localhost", _UnixTransport(connection))
                return getattr(server.supervisor, method)(*values)
            except TimeoutError:
                raise HostError("supervisord does not answer") from None
            except (OSError, HTTPException, Fault):
                return None


def _command_line(pid: int) -> bytes:
    """Empty once the process has ended."""
    with suppress(OSError):
        return Path(f"/proc/{pid}/cmdline").read_bytes()
    return b""


def _host_config(shipped: str, counts: dict[str, int]) -> str:
    config = configparser.RawConfigParser()
    config.read_string(shipped)
    config.remove_section("include")
    config["supervisord"]["umask"] = "077"
    for role in ROLES:
        if counts.get(role):
            config[f"program:{role}"].update(command=f"sh current/bin/crawler {role}", numprocs=str(counts[role]))
        else:
            config.remove_section(f"program:{role}")
    text = io.StringIO()
    config.write(text)
    return f"; Written by fab, which will overwrite any change.\n{text.getvalue()}"
