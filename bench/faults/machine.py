"""What the fault runner needs of the system: workers that are started again, a disk that fills, a far host."""

import os
import resource
import signal
import sqlite3
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psutil

from bench.processes import PROJECT, BenchError, wait_until
from tests.support.command import PROGRAM
from tests.support.relay import Relay

_FULL_FILE_BYTES = 128 * 2**10


class Worker:
    """One `crawler` command, in a process group of its own."""

    def __init__(self, words: Sequence[str], env: dict[str, str], log: Path, prefix: Sequence[str] = ()) -> None:
        self.role = words[0]
        self.log = log
        self.relays: list[Relay] = []
        """Its own ways to the broker's nodes."""
        self._command = [*prefix, *PROGRAM, *words]
        self._env = env | {"PYTHONPATH": str(PROJECT)}
        self.start()

    def start(self) -> None:
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self._command, env=self._env, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )

    def children(self) -> list[psutil.Process]:
        with suppress(psutil.NoSuchProcess):
            return psutil.Process(self.process.pid).children(recursive=True)
        return []

    def kill(self) -> None:
        """`kill -9` the first process alone. The others must go by themselves."""
        children = self.children()
        self.process.kill()
        self.process.wait()
        wait_until(lambda: not any(map(is_alive, children)), f"the orphans of a {self.role} to end")

    def kill_group(self) -> None:
        if self.process.returncode is None:
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


def is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class Disk:
    """A folder on a small file system of its own, where we may mount one. Else a limit on file size stands in."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir()
        mount = ["mount", "-t", "tmpfs", "-o", "size=192m", "tmpfs", str(folder)]
        self.is_real = subprocess.run(mount, capture_output=True).returncode == 0

    def close(self) -> None:
        if self.is_real:
            subprocess.run(["umount", "--lazy", self.folder], check=True)

    @contextmanager
    def full(self, writer: Worker) -> Iterator[None]:
        # A write-ahead log that is being reused needs no new room.
        with closing(sqlite3.connect(self.folder / "crawler.db", timeout=30)) as store:
            store.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        filler, pid = self.folder / "filler", writer.process.pid
        if self.is_real:
            with suppress(OSError), filler.open("wb", buffering=0) as file:
                while True:
                    file.write(bytes(2**20))
        else:
            _limit_files(pid, _FULL_FILE_BYTES)
        try:
            yield
        finally:
            filler.unlink(missing_ok=True)
            if writer.process.poll() is None:
                _limit_files(writer.process.pid, resource.RLIM_INFINITY)


def _limit_files(pid: int, size_bytes: int) -> None:
    with suppress(ProcessLookupError):
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (size_bytes, resource.RLIM_INFINITY))


class FarHost:
    """A network namespace whose only link leads here, on addresses that RFC 2544 sets aside for tests."""

    def __init__(self, addresses_here: int) -> None:
        self._name = name = f"crawl{os.getpid()}"
        network = f"198.18.{os.getpid() % 256}"
        self.addresses_here = [f"{network}.{number + 1}" for number in range(addresses_here)]
        self.prefix = ["ip", "netns", "exec", name]
        _run("ip", "netns", "add", name)
        try:
            _run("ip", "link", "add", "name", name, "type", "veth", "peer", "name", "far", "netns", name)
            for address in self.addresses_here:
                _run("ip", "address", "add", f"{address}/24", "dev", name)
            _run("ip", "link", "set", "dev", name, "up")
            _run(*self.prefix, "ip", "address", "add", f"{network}.254/24", "dev", "far")
            _run(*self.prefix, "ip", "link", "set", "dev", "far", "up")
        except BaseException:
            self.close()
            raise

    def cut_off(self) -> None:
        """Drop every packet, with no sign to either side."""
        chains = "".join(
            f"add chain inet cut {hook} {{ type filter hook {hook} priority 0; policy drop; }};"
            for hook in ("input", "output")
        )
        _run(*self.prefix, "nft", f"add table inet cut; {chains}")

    def let_back(self) -> None:
        _run(*self.prefix, "nft", "flush ruleset")

    def close(self) -> None:
        subprocess.run(["ip", "link", "delete", "dev", self._name], capture_output=True)
        _run("ip", "netns", "delete", self._name)


def _run(*command: str) -> None:
    try:
        subprocess.run(command, check=True, capture_output=True, text=True)
    except (OSError, subprocess.CalledProcessError) as error:
        said = getattr(error, "stderr", error)
        raise BenchError(f"a far host needs root, iproute2 and nftables: {' '.join(command)}: {said}") from None
