"""The folder on a host that holds releases, data and logs."""

import fcntl
import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from deploy.agent.protocol import HostError, State

# Supervisor's socket lies below it, and is first bound under a longer name.
_MAX_ROOT_BYTES = 90
_SHOWN_LINES = 12


class Home:
    """The folder, and the record of what runs from it."""

    def __init__(self, root: str) -> None:
        self.root = Path.home() / os.path.expanduser(root)
        if len(bytes(self.root)) > _MAX_ROOT_BYTES:
            raise HostError(f"{self.root} is too long a path for a socket: `root` may take {_MAX_ROOT_BYTES} bytes")
        self.releases = self.root / "releases"
        self.environments = self.root / "environments"
        self.run = self.root / "run"
        self.name_file = self.root / "name"
        self._state_file = self.root / "state.json"
        self._fleet_file = self.root / "fleet.json"

    @contextmanager
    def locked(self) -> Iterator[None]:
        for folder in (self.root, self.releases, self.environments, self.run):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (self.run / "deploy.lock").open("a") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise HostError("another fab command is at work on this host") from None
            yield

    def state(self) -> State:
        values = json.loads(self._state_file.read_bytes()) if self._state_file.exists() else {}
        # Release 0.1.0 kept one earlier release.
        if previous := values.pop("previous", None):
            values["earlier"] = [previous]
        return State(**values)

    def fleet(self) -> dict[str, dict[str, str]]:
        """How to reach each host that the hosts file has listed, until it is known to be stopped."""
        return json.loads(self._fleet_file.read_bytes()) if self._fleet_file.exists() else {}

    def record_fleet(self, hosts: dict[str, dict[str, str]]) -> None:
        write(self._fleet_file, json.dumps(hosts))

    def record(self, state: State) -> None:
        if state.release:
            _point(self.root / "current", f"releases/{state.release}")
            _point(self.root / "crawler", "current/bin/crawler")
        else:
            (self.root / "current").unlink(missing_ok=True)
        write(self.name_file, state.name)
        write(self._state_file, json.dumps(asdict(state)))

    def prune(self, keep: str) -> None:
        """Delete the releases but `keep`, the current and the earlier ones, and the environments that none uses."""
        state = self.state()
        for release in self.releases.iterdir():
            if release.name not in (keep, state.release, *state.releases):
                shutil.rmtree(release)
        used = {(release / "env").resolve().name for release in self.releases.iterdir()}
        for environment in self.environments.iterdir():
            if environment.name not in used:
                shutil.rmtree(environment)


def write(path: Path, text: str, mode: int = 0o600) -> None:
    """All of it or nothing. A file that already says so is left alone."""
    if path.exists() and path.read_text("utf-8") == text:
        return
    draft = path.with_name(f".{path.name}.new")
    with draft.open("w", encoding="utf-8") as file:
        os.fchmod(file.fileno(), mode)
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


def _point(link: Path, target: str) -> None:
    draft = link.with_name(f".{link.name}.new")
    draft.unlink(missing_ok=True)
    draft.symlink_to(target)
    draft.replace(link)


def run(what: str, *command: str | Path, timeout_s: float = 120) -> str:
    """The command's output. `what` starts the error's message."""
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace", timeout=timeout_s
        )
    except subprocess.TimeoutExpired:
        raise HostError(f"{what}: no result within {timeout_s:g} s") from None
    except OSError as error:
        raise HostError(f"{what}: {error.strerror}: {command[0]}") from None
    if done.returncode:
        raise HostError(f"{what}: {last_lines(done.stderr or done.stdout) or f'exit status {done.returncode}'}")
    return done.stdout


def last_lines(text: str, count: int = _SHOWN_LINES) -> str:
    return "\n".join(text.strip().splitlines()[-count:])
