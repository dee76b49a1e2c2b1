"""Running commands, and measuring all the processes that they make."""

import compileall
import os
import resource
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

import psutil

PROJECT = Path(__file__).parent.parent

Command = Sequence[str | Path]

_TIMEOUT_S = 900
_SAMPLE_S = 0.5
_PATH = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"], "/usr/sbin"])


class BenchError(Exception):
    """A benchmark could not run, or its result is wrong."""


@dataclass
class Cost:
    wall_s: float = 0
    cpu_s: float = 0
    peak_mb: float = 0


@contextmanager
def started(
    command: Command, settings: Mapping[str, str] = {}, cwd: Path = PROJECT, stdout: int = subprocess.DEVNULL
) -> Iterator[subprocess.Popen[bytes]]:
    """A process that is ended with its children when the block is. If it fails, its last words are raised."""
    if not shutil.which(command[0], path=_PATH):
        raise BenchError(f"{command[0]} is not installed")
    # The user's own store, broker and proxies must play no part.
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("CRAWLER_") and not name.lower().endswith("_proxy")
    }
    environment |= {"PATH": _PATH, **settings}
    with TemporaryFile() as errors:
        process = subprocess.Popen(
            command, env=environment, cwd=cwd, stdin=subprocess.DEVNULL, stdout=stdout, stderr=errors, process_group=0
        )
        try:
            yield process
        finally:
            if process.poll():
                errors.seek(0)
                said = errors.read()[-2000:].decode(errors="replace")
                raise BenchError(f"{' '.join(map(str, command[:3]))} ended with {process.returncode}:\n{said}")
            _end(process)


def _end(process: subprocess.Popen[bytes]) -> None:
    process.terminate()
    with suppress(subprocess.TimeoutExpired):
        process.wait(30)
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def compile_crawler() -> None:
    """As an install does, and has done for the rivals."""
    compileall.compile_dir(PROJECT / "crawler", quiet=1)


def run_together(*commands: Command, settings: Mapping[str, str] = {}) -> None:
    with ExitStack() as stack:
        for process in [stack.enter_context(started(command, settings)) for command in commands]:
            # `wait(timeout)` polls, which would add up to 50 ms to the time.
            (deadline := threading.Timer(_TIMEOUT_S, process.kill)).start()
            stack.callback(deadline.cancel)
            process.wait()


def output_of(command: Command, settings: Mapping[str, str] = {}, cwd: Path = PROJECT) -> bytes:
    with started(command, settings, cwd, stdout=subprocess.PIPE) as process:
        return process.communicate(timeout=_TIMEOUT_S)[0]


def wait_until(condition: Callable[[], object], what: str) -> None:
    give_up_at = time.monotonic() + 60
    while not condition():
        if time.monotonic() > give_up_at:
            raise BenchError(f"gave up waiting for {what}")
        time.sleep(0.05)


@contextmanager
def measured(sample_s: float = _SAMPLE_S) -> Iterator[Cost]:
    """What a block costs in all our descendants but nginx. Memory is PSS, so shared pages count once."""
    cost = Cost()
    cpu_by_process: dict[psutil.Process, float] = {}
    done = threading.Event()

    def sample() -> float:
        """Return the CPU time of the living, and of the dead that were waited for."""
        reaped = resource.getrusage(resource.RUSAGE_CHILDREN)
        cpu_s = reaped.ru_utime + reaped.ru_stime
        memory = 0
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                if process.name() != "nginx":
                    times = process.cpu_times()
                    cpu_by_process[process] = times.user + times.system
                    cpu_s += times.user + times.system + times.children_user + times.children_system
                    memory += process.memory_full_info().pss
        cost.peak_mb = max(cost.peak_mb, memory / 1e6)
        return cpu_s

    def keep_sampling() -> None:
        while not done.wait(sample_s):
            sample()

    cpu_before_s = sample()
    seen_before_s = sum(cpu_by_process.values())
    (sampler := threading.Thread(target=keep_sampling)).start()
    started_at = time.perf_counter()
    try:
        yield cost
        cost.wall_s = time.perf_counter() - started_at
    finally:
        done.set()
        sampler.join()
    # The kernel's sum is exact, but misses a process that nobody waited for. The samples have seen those.
    cost.cpu_s = max(sample() - cpu_before_s, sum(cpu_by_process.values()) - seen_before_s)
