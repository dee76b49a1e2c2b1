"""Requests to a host's agent over SSH. Fabric by itself would accept any host key, and wait for ever."""

import io
import json
import logging
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import paramiko
from fabric import Config, Connection
from paramiko.hostkeys import HostKeyEntry, InvalidHostKey

from deploy.agent.home import last_lines
from deploy.agent.protocol import ANSWER_MARK, PULSE_S, RELEASE_FOLDER, REQUEST_FILE, BadRelease, HostError
from deploy.inventory import Machine

CONNECT_TIMEOUT_S = 15

_PACKAGE = Path(__file__).parent
_SILENCE_S = 12 * PULSE_S
_PACKAGES_TIMEOUT_S = 900
# Values and secrets travel in the archive on standard input, where no shell reads them and `ps` does not show them.
_BOOTSTRAP = (
    "import sys, tempfile; bundle = tempfile.NamedTemporaryFile(); bundle.write(sys.stdin.buffer.read()); "
    "bundle.flush(); sys.path.insert(0, bundle.name); from deploy.agent.actions import main; main(bundle.name)"
)

# Its thread logs a traceback for each failure that it also raises.
logging.getLogger("paramiko").addHandler(logging.NullHandler())


class Remote:
    """The way to one host."""

    def __init__(self, host: Machine, config: Config, watch_s: float, timeout_s: float) -> None:
        self.host = host
        self._python: str | None = None
        self._agent_options = {"root": host.root, "watch_s": watch_s, "timeout_s": timeout_s}
        self._connection = Connection(host.address, config=config.clone())
        hop = self._connection
        while isinstance(hop, Connection):
            _guard(hop)
            hop = hop.gateway

    def close(self) -> None:
        self._connection.close()

    def ensure_python(self) -> None:
        self._find_python("install")

    def _find_python(self, *more: str) -> str:
        """The default interpreter may be too old, and another stand beside it."""
        if self._python is None:
            script = (_PACKAGE / "prerequisites.sh").read_bytes()
            output = self._run(["sh", "-s", "--", self.host.python, *more], script, _PACKAGES_TIMEOUT_S)
            self._python = output.split()[-1] if self.host.python == "python3" else self.host.python
        return self._python

    def ask(self, action: str, files: Mapping[str, bytes] | None = None, **values: object) -> Any:
        """Call a method of `deploy.agent.actions.Agent` on the host."""
        request = {"host": self._agent_options, "action": action, "values": values}
        archive = io.BytesIO()
        with ZipFile(archive, "w", ZIP_DEFLATED) as bundle:
            bundle.writestr(REQUEST_FILE, json.dumps(request))
            for path in (_PACKAGE / "__init__.py", *_PACKAGE.glob("agent/*.py")):
                bundle.writestr(path.relative_to(_PACKAGE.parent).as_posix(), path.read_bytes())
            for name, data in (files or {}).items():
                bundle.writestr(f"{RELEASE_FOLDER}/{name}", data)
        output = self._run([self._find_python(), "-I", "-X", "utf8", "-c", _BOOTSTRAP], archive.getvalue(), _SILENCE_S)
        marked = [line.removeprefix(ANSWER_MARK) for line in output.splitlines() if line.startswith(ANSWER_MARK)]
        if not marked:
            raise HostError(f"no answer from {self.host.python}: {last_lines(output)}")
        answer = json.loads(marked[-1])
        if "error" in answer:
            raise (BadRelease if answer["bad_release"] else HostError)(answer["error"])
        return answer["result"]

    def _run(self, command: list[str], given: bytes, silence_s: float) -> str:
        self._connect()
        try:
            with self._connection.transport.open_session(timeout=_SILENCE_S) as channel:
                channel.settimeout(silence_s)
                channel.set_combine_stderr(True)
                channel.exec_command(shlex.join(command))
                # A command that has failed takes no more, and its output says why.
                with suppress(OSError):
                    channel.sendall(given)
                    channel.shutdown_write()
                output: str = channel.makefile("rb").read().decode(errors="replace")
                status = channel.recv_exit_status()
        except (OSError, EOFError, paramiko.SSHException) as error:
            raise HostError(f"the connection broke: {_reason(error)}") from None
        if status:
            raise HostError("the connection broke" if status < 0 else last_lines(output) or f"exit status {status}")
        return output

    def _connect(self) -> None:
        try:
            self._connection.open()
        except paramiko.BadHostKeyException as error:
            raise HostError(f"the host key of {error.hostname} is not the one in known_hosts") from None
        except paramiko.AuthenticationException as error:
            raise HostError(f"cannot log in as {self._connection.user}: {_reason(error)}") from None
        except (OSError, EOFError, OverflowError, UnicodeError, paramiko.SSHException) as error:
            raise HostError(f"cannot connect to {self.host.address}: {_reason(error)}") from None


class _Refuse(paramiko.MissingHostKeyPolicy):
    def missing_host_key(self, client: paramiko.SSHClient, hostname: str, key: paramiko.PKey) -> None:
        raise HostError(
            f"the host key of {hostname} is unknown ({key.fingerprint}): "
            "log in once with ssh, check the fingerprint and accept it"
        )


def _guard(connection: Connection) -> None:
    timeout_s = connection.connect_kwargs.pop("timeout", None) or connection.connect_timeout or CONNECT_TIMEOUT_S
    connection.connect_timeout = timeout_s
    connection.connect_kwargs.update(banner_timeout=timeout_s, auth_timeout=timeout_s, channel_timeout=timeout_s)
    connection.client.set_missing_host_key_policy(_Refuse())
    files = shlex.split(connection.ssh_config.get("userknownhostsfile", "~/.ssh/known_hosts"))
    files += shlex.split(connection.ssh_config.get("globalknownhostsfile", "/etc/ssh/ssh_known_hosts"))
    lines = []
    for file in files:
        with suppress(OSError):
            lines += Path(file).expanduser().read_text(errors="replace").splitlines()
    for name, key in trusted_keys(lines):
        connection.client.get_host_keys().add(name, key.get_name(), key)


def trusted_keys(known_hosts: list[str]) -> Iterator[tuple[str, paramiko.PKey]]:
    """Paramiko's own reader fails at a line with a marker, such as @cert-authority."""
    rows = [line.split() for line in known_hosts]
    revoked = {row[3] for row in rows if len(row) > 3 and row[0] == "@revoked"}
    for row in rows:
        if len(row) >= 3 and not row[0].startswith(("#", "@")) and row[2] not in revoked:
            with suppress(InvalidHostKey, paramiko.SSHException, ValueError):
                if entry := HostKeyEntry.from_line(" ".join(row)):
                    yield from ((name, entry.key) for name in entry.hostnames)


def _reason(error: BaseException) -> str:
    if isinstance(error, paramiko.ssh_exception.NoValidConnectionsError):
        error = next(iter(error.errors.values()))
    return getattr(error, "strerror", None) or str(error) or type(error).__name__
